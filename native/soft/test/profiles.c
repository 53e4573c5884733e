// The habits of the providers that the device imitates. connections.c has those of iWARP.
#include "cases.h"

static struct ibv_device_attr attributes_of(struct side *side) {
  struct ibv_device_attr attr;
  CHECK(!ibv_query_device(side->context, &attr));
  return attr;
}

CASE(a_profile_changes_only_while_nothing_is_open) {
  CHECK(softverbs_set_profile("mlx4") == EINVAL);
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  CHECK(softverbs_set_profile("mlx5") == EBUSY && attributes_of(&s).vendor_id == 0x02736f);
  side_close(&s);
}

CASE(mlx5_copies_small_results_inside_the_poll) {
  CHECK(!softverbs_set_profile("mlx5"));
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  CHECK(attributes_of(&p.a).vendor_id == 0x02c9);
  for (uint32_t length = 32; length <= 33; length++) {
    memset(p.a.memory, 0, 4096);
    memset(p.a.memory, length, length);
    CHECK(!post_receive(p.to, 1, sge_at(&p.b, 0, 100)));
    CHECK(!post(p.from, IBV_WR_SEND, sge_at(&p.a, 0, length), 0, 0));
    CHECK(!next_completion(p.a.cq).status && (p.b.memory[0] == length) == (length > 32));
    CHECK(next_completion(p.b.cq).byte_len == length && p.b.memory[length - 1] == length);
    CHECK(!post(p.from, IBV_WR_RDMA_READ, sge_at(&p.a, 100, length), (uintptr_t)p.b.memory,
                p.b.mr->rkey));
    CHECK((p.a.memory[100] == length) == (length > 32));
    CHECK(!next_completion(p.a.cq).status && p.a.memory[99 + length] == length);
  }
  pair_close(&p);
}

CASE(mlx5_grants_more_and_cleans_the_queue) {
  CHECK(!softverbs_set_profile("mlx5"));
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  struct ibv_qp_init_attr init = {
      .send_cq = p.a.cq, .recv_cq = p.a.cq, .cap = {3, 3, 1, 1, 64}, .qp_type = IBV_QPT_RC};
  struct ibv_qp *other = ibv_create_qp(p.a.pd, &init);
  CHECK(other && init.cap.max_inline_data == 124 && init.cap.max_send_wr == 4);
  qp_connect(&p.a, other, path_to(&p.a, other));
  for (int i = 0; i < 2; i++) {
    CHECK(!post(p.from, IBV_WR_RDMA_READ, sge_at(&p.a, 0, 8), (uintptr_t)p.b.memory, p.b.mr->rkey));
    CHECK(!post(other, IBV_WR_RDMA_READ, sge_at(&p.a, 0, 8), (uintptr_t)p.a.memory, p.a.mr->rkey));
  }
  CHECK(!ibv_destroy_qp(other) && next_completion(p.a.cq).qp_num == p.from->qp_num);
  CHECK(!qp_move(&p.a, p.from, IBV_QPS_RESET) && !ibv_poll_cq(p.a.cq, 1, &(struct ibv_wc){0}));
  pair_close(&p);
}

CASE(mlx5_loses_shared_receives_unless_the_close_waits) {
  CHECK(!softverbs_set_profile("mlx5"));
  struct side a = side_open(RTLD_DEFAULT, "soft0", 4096, 8),
              b = side_open(RTLD_DEFAULT, "soft1", 4096, 8);
  struct ibv_srq *srq = ibv_create_srq(b.pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}});
  for (int waits = 0; waits < 2; waits++) {
    struct ibv_qp *from = qp_create(&a, IBV_QPT_RC, 4, NULL),
                  *to = qp_create(&b, IBV_QPT_RC, 4, srq);
    qp_connect(&a, from, path_to(&b, to));
    qp_connect(&b, to, path_to(&a, from));
    for (int i = 0; i < 2; i++)
      CHECK(!post_receive(to, i, sge_at(&b, 0, 8)) &&
            !post(from, IBV_WR_SEND, sge_at(&a, 0, 8), 0, 0));
    CHECK(!qp_move(&b, to, IBV_QPS_ERR));
    if (waits) {
      CHECK(next_async_event(b.context) == IBV_EVENT_QP_LAST_WQE_REACHED);
      struct ibv_wc wc[3];
      CHECK(ibv_poll_cq(b.cq, 3, wc) == 2 && wc[0].wr_id == 0 && wc[1].wr_id == 1);
    }
    CHECK(!ibv_destroy_qp(from) && !ibv_destroy_qp(to) &&
          !poll_within(b.cq, &(struct ibv_wc){0}, 0.02));
  }
  CHECK(!ibv_destroy_srq(srq));
  side_close(&a);
  side_close(&b);
}

CASE(mana_lacks_queries_atomics_and_inline_data) {
  CHECK(!softverbs_set_profile("mana"));
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  struct ibv_device_attr attr = attributes_of(&p.a);
  CHECK(attr.vendor_id == 0x1414 && !attr.atomic_cap && !attr.max_srq && !attr.max_ah &&
        !attr.max_mw);
  CHECK(ibv_query_qp(p.from, &(struct ibv_qp_attr){0}, IBV_QP_STATE,
                     &(struct ibv_qp_init_attr){0}) == EOPNOTSUPP);
  CHECK(!ibv_create_srq(p.a.pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}}) &&
        errno == EOPNOTSUPP);
  CHECK(post(p.from, IBV_WR_ATOMIC_FETCH_AND_ADD, sge_at(&p.a, 0, 8), (uintptr_t)p.b.memory,
             p.b.mr->rkey) == EINVAL);
  struct ibv_sge keyless = {(uintptr_t)p.a.memory, 8, 0};
  struct ibv_send_wr *bad,
      wr = {
          .sg_list = &keyless, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE};
  CHECK(!ibv_post_send(p.from, &wr, &bad) && next_completion(p.a.cq).status == IBV_WC_LOC_PROT_ERR);
  CHECK(!qp_move(&p.a, p.from, IBV_QPS_ERR) &&
        post_receive(p.from, 1, sge_at(&p.a, 0, 8)) == EINVAL);
  pair_close(&p);
}
