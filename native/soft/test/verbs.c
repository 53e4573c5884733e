// Verbs within one process. The transcript covers the statuses of wrong requests.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include "cases.h"

CASE(objects_in_use_cannot_be_destroyed) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  CHECK(softverbs_objects() == 12);
  CHECK(ibv_dealloc_pd(p.a.pd) == EBUSY && ibv_destroy_cq(p.a.cq) == EBUSY);
  CHECK(ibv_destroy_comp_channel(p.a.channel) == EBUSY);
  pair_close(&p);
}

CASE(registration_checks_and_counts_pages) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 1);
  long page = sysconf(_SC_PAGESIZE), before = softverbs_pinned_bytes();
  char *memory = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(memory + 2 * page, page);
  CHECK(!ibv_reg_mr(s.pd, memory, page, IBV_ACCESS_LOCAL_WRITE) && errno == EFAULT);
  CHECK(!ibv_reg_mr(s.pd, memory, 2 * page + 1, 0) && errno == EFAULT);
  CHECK(!ibv_reg_mr(s.pd, memory, SIZE_MAX, 0) && errno == EINVAL);
  CHECK(!ibv_reg_mr(s.pd, s.memory, 8, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
  struct ibv_mr *first = ibv_reg_mr(s.pd, memory + page - 1, 2, 0),
                *second = ibv_reg_mr(s.pd, memory, 1, 0);
  CHECK(softverbs_pinned_bytes() == before + 3 * page);
  softverbs_set_pin_limit(before + 4 * page - 1);
  CHECK(!ibv_reg_mr(s.pd, memory, 1, 0) && errno == ENOMEM);
  CHECK(!ibv_dereg_mr(first) && !ibv_dereg_mr(second));
  CHECK(softverbs_peak_pinned_bytes() == before + 3 * page);
  side_close(&s);
}

CASE(transitions_need_their_exact_attributes) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  struct ibv_qp *qp = qp_create(&s, IBV_QPT_RC, 2, NULL);
  struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1};
  int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
  CHECK(post_receive(qp, 0, sge_at(&s, 0, 8)) == EINVAL);
  CHECK(qp_move(&s, qp, IBV_QPS_ERR) == EINVAL && qp_move(&s, qp, IBV_QPS_RTS) == EINVAL);
  CHECK(ibv_modify_qp(qp, &attr, mask & ~IBV_QP_PORT) == EINVAL);
  CHECK(ibv_modify_qp(qp, &attr, mask | IBV_QP_QKEY) == EINVAL);
  CHECK(!ibv_modify_qp(qp, &attr, mask) && !post_receive(qp, 0, sge_at(&s, 0, 8)));
  CHECK(post(qp, IBV_WR_SEND, sge_at(&s, 0, 8), 0, 0) == EINVAL);
  CHECK(!qp_move(&s, qp, IBV_QPS_RESET));  // Discards the receive.
  qp_connect(&s, qp, path_to(&s, qp));
  CHECK(!post_receive(qp, 7, sge_at(&s, 0, 8)) && !post(qp, IBV_WR_SEND, sge_at(&s, 8, 8), 0, 0));
  CHECK(next_completion(s.cq).wr_id == 7);
  CHECK(!ibv_destroy_qp(qp));
  CHECK(next_completion(s.cq).opcode == IBV_WC_SEND);
  side_close(&s);
}

CASE(sends_wait_for_receives_in_order_and_fill_the_queue) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  for (char i = 1; i <= 5; i++) {
    struct ibv_sge sge = {(uintptr_t)&i, 1, 0};
    struct ibv_send_wr *bad, wr = {.sg_list = &sge,
                                   .num_sge = 1,
                                   .opcode = IBV_WR_SEND,
                                   .send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED};
    CHECK(ibv_post_send(p.from, &wr, &bad) == (i == 5 ? ENOMEM : 0));
  }
  // Only the service thread can retry while this one sleeps on the channel.
  ibv_req_notify_cq(p.b.cq, 0);
  for (int i = 0; i < 3; i++) CHECK(!post_receive(p.to, i, sge_at(&p.b, i, 1)));
  CHECK(readable(p.b.channel->fd, 30000));
  for (int i = 0; i < 3; i++) CHECK(!next_completion(p.a.cq).status);
  CHECK(!memcmp(p.b.memory, "\1\2\3", 4));
  qp_move(&p.a, p.from, IBV_QPS_ERR);
  CHECK(next_completion(p.a.cq).status == IBV_WC_WR_FLUSH_ERR);
  pair_close(&p);
}

CASE(arming_is_one_shot_and_can_ask_for_solicited) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  struct ibv_send_wr *bad, wr = {.opcode = IBV_WR_SEND};
  struct ibv_cq *cq;
  void *context;
  fcntl(p.b.channel->fd, F_SETFL, O_NONBLOCK);
  ibv_req_notify_cq(p.b.cq, 1);
  for (int i = 0; i < 3; i++) {
    wr.send_flags = i ? IBV_SEND_SOLICITED : 0;
    CHECK(!post_receive(p.to, i, sge_at(&p.b, 0, 8)) && !ibv_post_send(p.from, &wr, &bad));
    int result = ibv_get_cq_event(p.b.channel, &cq, &context);
    CHECK(i == 1 ? !result && cq == p.b.cq : result == -1 && errno == EAGAIN);
  }
  ibv_ack_cq_events(p.b.cq, 1);
  pair_close(&p);
}

CASE(completion_queues_overrun_and_resize) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 8);
  for (int i = 0; i < 8; i++) CHECK(!post_receive(p.to, i, sge_at(&p.b, 0, 8)));
  CHECK(!ibv_resize_cq(p.b.cq, 3) && p.b.cq->cqe == 3);
  qp_move(&p.b, p.to, IBV_QPS_ERR);
  CHECK(next_async_event(p.b.context) == IBV_EVENT_CQ_ERR);
  CHECK(ibv_resize_cq(p.b.cq, 2) == EINVAL && !ibv_resize_cq(p.b.cq, 1 << 20));
  for (uint64_t i = 0; i < 3; i++) CHECK(next_completion(p.b.cq).wr_id == i);
  pair_close(&p);
}

CASE(shared_receive_queue_raises_its_events) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 16);
  struct ibv_srq *srq = ibv_create_srq(s.pd, &(struct ibv_srq_init_attr){.attr = {3, 1, 0}});
  struct ibv_qp *qp = qp_create(&s, IBV_QPT_RC, 4, srq);
  qp_connect(&s, qp, path_to(&s, qp));
  for (int i = 0; i < 4; i++) CHECK(post_receive(qp, i, sge_at(&s, 0, 8)) == (i == 3 ? ENOMEM : 0));
  CHECK(!ibv_modify_srq(srq, &(struct ibv_srq_attr){.srq_limit = 2}, IBV_SRQ_LIMIT));
  CHECK(!post(qp, IBV_WR_SEND, sge_at(&s, 8, 8), 0, 0) && !readable(s.context->async_fd, 0));
  CHECK(!post(qp, IBV_WR_SEND, sge_at(&s, 8, 8), 0, 0));
  CHECK(next_async_event(s.context) == IBV_EVENT_SRQ_LIMIT_REACHED);
  qp_move(&s, qp, IBV_QPS_ERR);
  CHECK(next_async_event(s.context) == IBV_EVENT_QP_LAST_WQE_REACHED);
  CHECK(ibv_poll_cq(s.cq, 8, (struct ibv_wc[8]){0}) == 4);  // The third receive is not flushed.
  CHECK(ibv_destroy_srq(srq) == EBUSY && !ibv_destroy_qp(qp) && !ibv_destroy_srq(srq));
  side_close(&s);
}

static void send_datagram(struct side *side, struct ibv_qp *qp, struct ibv_ah *ah,
                          uint32_t number) {
  struct ibv_sge sge = sge_at(side, 1000, 5);
  struct ibv_send_wr *bad,
      wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND, .wr.ud = {ah, number, QKEY}};
  CHECK(ah && !ibv_post_send(qp, &wr, &bad) && !ibv_destroy_ah(ah));
}

CASE(datagrams_can_be_answered_and_multicast) {
  struct pair p = pair_open(IBV_QPT_UD, 4096, 8);
  for (int index = 0; index < 2; index++) {
    struct ibv_ah_attr route = route_to(p.b.gid);
    ibv_query_gid(p.b.context, 1, route.grh.sgid_index = index, &route.grh.dgid);
    CHECK(!post_receive(p.to, 1, sge_at(&p.b, 0, 45)) &&
          !post_receive(p.from, 2, sge_at(&p.a, 0, 45)));
    send_datagram(&p.a, p.from, ibv_create_ah(p.a.pd, &route), p.to->qp_num);
    struct ibv_wc wc = next_completion(p.b.cq);
    CHECK(wc.byte_len == 45 && wc.src_qp == p.from->qp_num);
    send_datagram(&p.b, p.to, ibv_create_ah_from_wc(p.b.pd, &wc, (void *)p.b.memory, 1), wc.src_qp);
    CHECK(next_completion(p.a.cq).wr_id == 2);
  }
  union ibv_gid group = {.raw = {0xff, 0x12, [15] = 1}};
  struct ibv_ah_attr route = route_to(group);
  CHECK(ibv_attach_mcast(p.to, &p.a.gid, 0) == EINVAL && !ibv_attach_mcast(p.to, &group, 0));
  for (int attached = 1; attached >= 0; attached--) {
    CHECK(!post_receive(p.to, 3, sge_at(&p.b, 0, 45)));
    send_datagram(&p.a, p.from, ibv_create_ah(p.a.pd, &route), 0xffffff);
    CHECK(ibv_poll_cq(p.b.cq, 1, &(struct ibv_wc){0}) == attached);
    if (attached) CHECK(ibv_destroy_qp(p.to) == EBUSY && !ibv_detach_mcast(p.to, &group, 0));
  }
  pair_close(&p);
}

CASE(windows_keep_their_bounds_and_hold_their_region) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 8);
  struct ibv_mw *mw = ibv_alloc_mw(p.b.pd, IBV_MW_TYPE_2);
  uint32_t rkey = ibv_inc_rkey(mw->rkey);
  uint64_t start = (uintptr_t)p.b.memory;
  struct ibv_send_wr *bad,
      bind = {.opcode = IBV_WR_BIND_MW, .bind_mw = {mw, rkey, {p.b.mr, start, 64, REMOTE}}};
  CHECK(!ibv_post_send(p.to, &bind, &bad) && ibv_dereg_mr(p.b.mr) == EBUSY &&
        ibv_destroy_qp(p.to) == EBUSY);
  CHECK(!post_receive(p.to, 0, sge_at(&p.b, 0, 8)));
  CHECK(!ibv_post_send(
      p.from, &(struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = rkey},
      &bad));
  struct ibv_wc wc = next_completion(p.b.cq);
  CHECK(wc.wc_flags & IBV_WC_WITH_INV && wc.invalidated_rkey == rkey);
  mw->rkey = rkey;
  bind.bind_mw.rkey = rkey = ibv_inc_rkey(rkey);
  CHECK(!ibv_post_send(p.to, &bind, &bad));
  CHECK(!post(p.from, IBV_WR_RDMA_WRITE, sge_at(&p.a, 0, 8), start + 56, rkey) &&
        !next_completion(p.a.cq).status);
  CHECK(!post(p.from, IBV_WR_RDMA_WRITE, sge_at(&p.a, 0, 8), start + 57, rkey));
  CHECK(next_completion(p.a.cq).status == IBV_WC_REM_ACCESS_ERR);
  CHECK(next_async_event(p.b.context) == IBV_EVENT_QP_ACCESS_ERR && !ibv_dealloc_mw(mw));
  pair_close(&p);
}

CASE(two_hundred_thousand_regions) {
  static struct ibv_mr *regions[200000];
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 1);
  for (size_t i = 0; i < COUNT(regions); i++)
    CHECK(regions[i] = ibv_reg_mr(s.pd, s.memory, 8, EVERYTHING));
  CHECK(softverbs_pinned_bytes() == (long long)(COUNT(regions) + 1) * sysconf(_SC_PAGESIZE));
  for (size_t i = 0; i < COUNT(regions); i++) CHECK(!ibv_dereg_mr(regions[i]));
  side_close(&s);
}

CASE(four_thousand_queue_pairs_share_a_queue) {
  static struct ibv_qp *qps[4096];
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, COUNT(qps));
  for (size_t i = 0; i < COUNT(qps); i++) qps[i] = qp_create(&s, IBV_QPT_RC, i ? 16 : 16384, NULL);
  for (size_t i = 0; i < COUNT(qps); i++) qp_connect(&s, qps[i], path_to(&s, qps[i ^ 1]));
  for (size_t i = 0; i < COUNT(qps); i++)
    CHECK(!post(qps[i], IBV_WR_ATOMIC_FETCH_AND_ADD, sge_at(&s, 8, 8), (uintptr_t)s.memory,
                s.mr->rkey));
  for (size_t i = 0; i < COUNT(qps); i++)
    CHECK(next_completion(s.cq).qp_num == qps[i]->qp_num && !ibv_destroy_qp(qps[i]));
  CHECK(*(uint64_t *)s.memory == COUNT(qps));
  side_close(&s);
}

static void *open_use_and_close(void *unused) {
  for (int round = 0; round < 100; round++) {
    struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
    for (int i = 0; i < 50; i++) {
      p.a.memory[0] = i;
      CHECK(!post_receive(p.to, i, sge_at(&p.b, 0, 8)) &&
            !post(p.from, IBV_WR_SEND, sge_at(&p.a, 0, 8), 0, 0));
      CHECK(!next_completion(p.a.cq).status && !next_completion(p.b.cq).status &&
            p.b.memory[0] == i);
    }
    pair_close(&p);
  }
  return unused;
}

CASE(threads_open_and_close_at_once) {
  pthread_t threads[3];
  for (size_t i = 0; i < COUNT(threads); i++)
    CHECK(!pthread_create(&threads[i], NULL, open_use_and_close, NULL));
  for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
}

CASE(instant_mode_completes_at_once_and_copies_nothing) {
  setenv("SOFTVERBS_INSTANT", "1", 1);
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  struct ibv_send_wr *bad;
  struct ibv_wc wc[2];
  p.a.memory[0] = 1;
  for (uint64_t i = 0; i < 100; i++) {
    CHECK(!ibv_post_send(p.from, &(struct ibv_send_wr){.opcode = IBV_WR_SEND}, &bad));
    CHECK(
        !post(p.from, IBV_WR_RDMA_WRITE, sge_at(&p.a, 0, 8), (uintptr_t)p.b.memory, p.b.mr->rkey));
    CHECK(ibv_poll_cq(p.a.cq, 2, wc) == 1 && !wc->status && wc->opcode == IBV_WC_RDMA_WRITE &&
          wc->qp_num == p.from->qp_num);
    CHECK(!post_receive(p.to, i, sge_at(&p.b, 0, 9)) && ibv_poll_cq(p.b.cq, 2, wc) == 1);
    CHECK(wc->wr_id == i && wc->opcode == IBV_WC_RECV && wc->byte_len == 9 && !p.b.memory[0]);
  }
  pair_close(&p);
}
