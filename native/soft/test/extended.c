// Extended queue pairs and completion queues, timestamps, moderation, and resizing a shared queue.
#include <time.h>

#include "cases.h"

enum {
  BUILDERS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE,
  STAMPS = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
};

static struct ibv_qp *create_extended(struct side *side, enum ibv_qp_type type, uint64_t builders) {
  return ibv_create_qp_ex(side->context,
                          &(struct ibv_qp_init_attr_ex){
                              .send_cq = side->cq,
                              .recv_cq = side->cq,
                              .cap = {4, 4, 2, 2, 32},
                              .qp_type = type,
                              .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                              .pd = side->pd,
                              .send_ops_flags = builders});
}

// Replaces the pair's sender with an extended one.
static struct ibv_qp_ex *extend(struct pair *p, uint64_t builders) {
  CHECK(!ibv_destroy_qp(p->from) && !qp_move(&p->b, p->to, IBV_QPS_RESET));
  CHECK(p->from = create_extended(&p->a, IBV_QPT_RC, builders));
  qp_connect(&p->a, p->from, path_to(&p->b, p->to));
  qp_connect(&p->b, p->to, path_to(&p->a, p->from));
  struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->from);
  qp->wr_flags = IBV_SEND_SIGNALED;
  return qp;
}

static struct ibv_device_attr_ex attributes_of(struct side *side) {
  struct ibv_device_attr_ex attr;
  CHECK(!ibv_query_device_ex(side->context, NULL, &attr));
  return attr;
}

static struct ibv_cq_ex *create_cq(struct side *side, uint64_t fields) {
  return ibv_create_cq_ex(side->context,
                          &(struct ibv_cq_init_attr_ex){.cqe = 4, .wc_flags = fields});
}

static int moderate(struct ibv_cq *cq, uint16_t count, uint16_t micros) {
  return ibv_modify_cq(cq, &(struct ibv_modify_cq_attr){IBV_CQ_ATTR_MODERATE, {count, micros}});
}

static int resize(struct ibv_srq *srq, uint32_t depth) {
  return ibv_modify_srq(srq, &(struct ibv_srq_attr){.max_wr = depth}, IBV_SRQ_MAX_WR);
}

CASE(builders_send_lists_whole_and_copy_inline_data_at_once) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  CHECK(!ibv_qp_to_qp_ex(p.from));
  struct ibv_qp_ex *qp = extend(&p, BUILDERS);
  CHECK(qp->wr_send && !qp->wr_rdma_read && !qp->wr_atomic_write);
  strcpy((char *)p.a.memory, "abcdefghijklmnop");
  char text[] = "inline";
  CHECK(!post_receive(p.to, 1, sge_at(&p.b, 0, 50)) &&
        !post_receive(p.to, 2, sge_at(&p.b, 50, 50)));
  ibv_wr_start(qp);
  qp->wr_id = 7;
  ibv_wr_send(qp);
  ibv_wr_set_sge_list(qp, 2, (struct ibv_sge[]){sge_at(&p.a, 10, 2), sge_at(&p.a, 0, 6)});
  qp->wr_id = 8;
  ibv_wr_send_imm(qp, 99);
  ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){{text + 2, 4}, {text, 2}});
  memset(text, 0, sizeof text);
  CHECK(!p.b.memory[0] && !ibv_wr_complete(qp));
  CHECK(next_completion(p.a.cq).wr_id == 7 && next_completion(p.a.cq).wr_id == 8);
  CHECK(next_completion(p.b.cq).byte_len == 8 && next_completion(p.b.cq).imm_data == 99);
  CHECK(!strcmp((char *)p.b.memory, "klabcdef") && !strcmp((char *)p.b.memory + 50, "linein"));
  CHECK(!post(p.from, IBV_WR_RDMA_READ, sge_at(&p.a, 0, 8), (uintptr_t)p.b.memory, p.b.mr->rkey));
  CHECK(!next_completion(p.a.cq).status && p.a.memory[0] == 'k');
  pair_close(&p);
}

static void start_writes(struct pair *p, struct ibv_qp_ex *qp, int count) {
  ibv_wr_start(qp);
  for (int i = 0; i < count; i++) {
    ibv_wr_rdma_write(qp, p->b.mr->rkey, (uintptr_t)p->b.memory + i);
    ibv_wr_set_inline_data(qp, "x", 1);
  }
}

CASE(a_batch_is_posted_whole_or_not_at_all) {
  for (int mlx5 = 0; mlx5 < 2; mlx5++) {
    CHECK(!softverbs_set_profile(mlx5 ? "mlx5" : "default"));
    struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
    struct ibv_qp_ex *qp = extend(&p, BUILDERS);
    start_writes(&p, qp, 5);
    CHECK(ibv_wr_complete(qp) == (mlx5 ? ENOMEM : ENOSPC));
    start_writes(&p, qp, 2);
    ibv_wr_set_inline_data(qp, p.a.memory, 1000);
    CHECK(ibv_wr_complete(qp) == (mlx5 ? ENOMEM : EINVAL));
    start_writes(&p, qp, 2);
    softverbs_fail_post(2, EIO);
    CHECK(ibv_wr_complete(qp) == EIO);
    start_writes(&p, qp, 2);
    ibv_wr_abort(qp);
    CHECK(!p.b.memory[0] && !ibv_poll_cq(p.a.cq, 1, &(struct ibv_wc){0}));
    start_writes(&p, qp, 2);
    CHECK(!ibv_wr_complete(qp));
    start_writes(&p, qp, 3);  // Two slots are left until the poll.
    CHECK(ibv_wr_complete(qp) && !strcmp((char *)p.b.memory, "xx"));
    pair_close(&p);
  }
}

CASE(an_atomic_write_needs_alignment_and_the_right_to_write) {
  static const struct {
    int offset, access;
    enum ibv_wc_status status;
  } tries[] = {{8, IBV_ACCESS_REMOTE_WRITE, IBV_WC_SUCCESS},
               {4, IBV_ACCESS_REMOTE_WRITE, IBV_WC_REM_INV_REQ_ERR},
               {8, IBV_ACCESS_REMOTE_ATOMIC, IBV_WC_REM_ACCESS_ERR}};
  for (size_t i = 0; i < COUNT(tries); i++) {
    struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
    struct ibv_qp_ex *qp = extend(&p, IBV_QP_EX_WITH_ATOMIC_WRITE);
    struct ibv_mr *mr =
        ibv_reg_mr(p.b.pd, p.b.memory, 64, IBV_ACCESS_LOCAL_WRITE | tries[i].access);
    char value[] = "12345678";
    ibv_wr_start(qp);
    ibv_wr_atomic_write(qp, mr->rkey, (uintptr_t)p.b.memory + tries[i].offset, value);
    value[0] = 0;
    CHECK(!ibv_wr_complete(qp));
    struct ibv_wc wc = next_completion(p.a.cq);
    CHECK(wc.status == tries[i].status && (wc.status || wc.opcode == IBV_WC_ATOMIC_WRITE));
    CHECK(!strcmp((char *)p.b.memory + 8, wc.status ? "" : "12345678") && !ibv_dereg_mr(mr));
    pair_close(&p);
  }
}

static uint64_t device_clock(struct side *side) {
  struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  CHECK(!ibv_query_rt_values_ex(side->context, &values));
  return values.raw_clock.tv_nsec;
}

CASE(timestamps_follow_the_clock_and_survive_a_resize) {
  for (int mlx5 = 0; mlx5 < 2; mlx5++) {
    CHECK(!softverbs_set_profile(mlx5 ? "mlx5" : "default"));
    struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
    struct ibv_cq_ex *cq = create_cq(&s, IBV_WC_EX_WITH_BYTE_LEN | STAMPS);
    CHECK(cq && !cq->read_qp_num && !ibv_destroy_cq(s.cq));
    s.cq = ibv_cq_ex_to_cq(cq);
    struct ibv_qp *qp = qp_create(&s, IBV_QPT_RC, 4, NULL);
    qp_connect(&s, qp, path_to(&s, qp));
    struct ibv_poll_cq_attr attr = {0};
    CHECK(ibv_start_poll(cq, &attr) == ENOENT);

    double start = seconds();
    uint64_t ticks[4] = {device_clock(&s)}, wall_start = time(NULL);
    for (int i = 1; i < 4; i++) {
      CHECK(!post(qp, IBV_WR_RDMA_WRITE, sge_at(&s, 0, i), (uintptr_t)s.memory + 8, s.mr->rkey));
      usleep(2000);
      ticks[i] = device_clock(&s);
    }
    double span = (ticks[3] - ticks[0]) / (attributes_of(&s).hca_core_clock * 1e3);
    CHECK(span >= 0.006 && span <= seconds() - start && !ibv_resize_cq(s.cq, 100));
    for (uint32_t i = 1; i < 4; i++) {
      CHECK(!(i == 1 ? ibv_start_poll(cq, &attr) : ibv_next_poll(cq)));
      uint64_t stamp = ibv_wc_read_completion_ts(cq);
      CHECK(!cq->status && ibv_wc_read_byte_len(cq) == i && ticks[i - 1] <= stamp &&
            stamp < ticks[i]);
      CHECK(ibv_wc_read_completion_wallclock_ns(cq) / 1000000000 - wall_start < 100);
    }
    CHECK(ibv_next_poll(cq) == ENOENT);
    ibv_end_poll(cq);
    CHECK(ibv_start_poll(cq, &attr) == ENOENT && !ibv_destroy_qp(qp));
    side_close(&s);
  }
}

static void write_once(struct pair *p) {
  CHECK(!post(p->from, IBV_WR_RDMA_WRITE, sge_at(&p->a, 0, 8), (uintptr_t)p->b.memory,
              p->b.mr->rkey));
  CHECK(!next_completion(p->a.cq).status);
}

static void take_event(struct side *side) {
  struct ibv_cq *cq;
  CHECK(!ibv_get_cq_event(side->channel, &cq, &(void *){0}));
  ibv_ack_cq_events(cq, 1);
}

CASE(a_moderated_event_waits_for_the_count_or_the_period) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  int fd = p.a.channel->fd;
  CHECK(!moderate(p.a.cq, 3, 60000));
  for (int count = 1; count <= 3; count++) {
    CHECK(!ibv_req_notify_cq(p.a.cq, 0));
    double start = seconds();
    for (int i = 0; i < count; i++) write_once(&p);
    CHECK(count == 3 ? readable(fd, 0) : readable(fd, 30000) && seconds() - start >= 0.06);
    take_event(&p.a);
  }
  CHECK(!moderate(p.a.cq, 0, 0) && !ibv_req_notify_cq(p.a.cq, 0));
  write_once(&p);
  CHECK(readable(fd, 0) && !moderate(p.a.cq, 3, 60000) && !ibv_req_notify_cq(p.a.cq, 0));
  write_once(&p);  // The queue is destroyed while its event waits.
  pair_close(&p);
}

enum { MESSAGES = 20000 };

static struct ibv_qp *connect_through(int socket, struct side *side, struct ibv_srq *srq) {
  struct ibv_qp *qp = qp_create(side, IBV_QPT_RC, 4, srq);
  struct path own = path_to(side, qp), other;
  own.rnr_retry = 0;
  tell(socket, &own, sizeof own);
  hear(socket, &other, sizeof other);
  qp_connect(side, qp, other);
  meet(socket);
  return qp;
}

static void send_many(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft1", 4096, 8);
  struct ibv_qp *qp = connect_through(socket, &s, NULL);
  for (int i = 0; i < MESSAGES; i++) {
    if (i % 1000 == 0) meet(socket);
    CHECK(!post(qp, IBV_WR_SEND, sge_at(&s, 0, 8), 0, 0) && !next_completion(s.cq).status);
  }
  meet(socket);
  CHECK(!ibv_destroy_qp(qp));
  side_close(&s);
}

// The sender has no RNR retries, so it fails if it ever finds the queue empty.
CASE(a_shared_queue_keeps_its_receives_when_resized_under_traffic) {
  struct child child = spawn(send_many);
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 2000);
  struct ibv_srq *srq = ibv_create_srq(s.pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}});
  struct ibv_qp *qp = connect_through(child.socket, &s, srq);
  struct ibv_srq_attr attr;
  CHECK(!resize(srq, 1000) && !ibv_query_srq(srq, &attr) && attr.max_wr == 1023);
  for (uint64_t i = 0; i < MESSAGES; i++) {
    if (i % 1000 == 0) {
      for (int j = 0; j < 1000; j++) CHECK(!post_receive(qp, i + j, sge_at(&s, 0, 8)));
      CHECK(resize(srq, 500) == EINVAL && resize(srq, 0) == EINVAL);
      meet(child.socket);
    }
    if (i % 20 == 0) CHECK(!resize(srq, i % 40 ? 1000 : 2000));
    struct ibv_wc wc = next_completion(s.cq);
    CHECK(!wc.status && wc.wr_id == i);
  }
  meet(child.socket);
  join(child);
  CHECK(!resize(srq, 1) && !post_receive(qp, 0, sge_at(&s, 0, 8)));
  CHECK(post_receive(qp, 0, sge_at(&s, 0, 8)) == ENOMEM);
  CHECK(!ibv_destroy_qp(qp) && !ibv_destroy_srq(srq));
  side_close(&s);
}

// Each letter stands for a feature that both the capabilities and the call show.
static void features_of(struct side *s, char *out) {
  struct ibv_device_attr_ex attr = attributes_of(s);
  struct ibv_qp *qp = create_extended(s, IBV_QPT_RC, BUILDERS);
  if (qp && !ibv_destroy_qp(qp)) *out++ = 'q';
  qp = create_extended(s, IBV_QPT_RC, IBV_QP_EX_WITH_ATOMIC_WRITE);
  CHECK(!!qp == (attr.device_cap_flags_ex >> 40 & 1) && (qp || errno == EOPNOTSUPP));
  if (qp && !ibv_destroy_qp(qp)) *out++ = 'w';
  struct ibv_cq_ex *cq = create_cq(s, IBV_WC_STANDARD_FLAGS);
  if (cq && !ibv_destroy_cq(ibv_cq_ex_to_cq(cq))) *out++ = 'c';
  cq = create_cq(s, STAMPS);
  CHECK(!cq == !attr.hca_core_clock && !cq == !attr.completion_timestamp_mask);
  if (cq && !ibv_destroy_cq(ibv_cq_ex_to_cq(cq))) *out++ = 't';
  CHECK(moderate(s->cq, 2, 2) == (attr.cq_mod_caps.max_cq_count ? 0 : EOPNOTSUPP));
  if (attr.cq_mod_caps.max_cq_count) *out++ = 'm';
  struct ibv_mr *mr = ibv_reg_mr(s->pd, s->memory, 8, IBV_ACCESS_ON_DEMAND);
  CHECK(!mr == !attr.odp_caps.general_caps);
  if (mr && !ibv_dereg_mr(mr)) *out++ = 'o';
  if (!ibv_reg_dmabuf_mr(s->pd, 0, 8, 0, -1, 0) && errno == EBADF) *out++ = 'd';
  struct ibv_srq *srq = ibv_create_srq(s->pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}});
  bool resizes = srq && !resize(srq, 100);
  CHECK(resizes == !!(attr.orig_attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE));
  CHECK(!srq || !ibv_destroy_srq(srq));
  if (resizes) *out++ = 'r';
}

CASE(each_profile_has_only_the_extended_verbs_of_its_provider) {
  static const char *const expected[][2] = {
      {"default", "qwctmodr"}, {"mlx5", "qctmod"}, {"iwarp", ""}, {"mana", ""}, {"efa", "cd"}};
  for (size_t i = 0; i < COUNT(expected); i++) {
    CHECK(!softverbs_set_profile(expected[i][0]));
    struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
    char found[16] = "";
    features_of(&s, found);
    CHECK(!strcmp(found, expected[i][1]));
    side_close(&s);
  }
}

CASE(efa_has_datagrams_only) {
  CHECK(!softverbs_set_profile("efa"));
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  CHECK(!create_extended(&s, IBV_QPT_RC, 0) && errno == EOPNOTSUPP);
  struct ibv_qp *qp = create_extended(&s, IBV_QPT_UD, IBV_QP_EX_WITH_SEND);
  qp_connect(&s, qp, path_to(&s, qp));
  struct ibv_ah *ah =
      ibv_create_ah(s.pd, &(struct ibv_ah_attr){.grh.dgid = s.gid, .is_global = 1, .port_num = 1});
  CHECK(ah && !post_receive(qp, 1, sge_at(&s, 0, 100)));
  struct ibv_qp_ex *extended = ibv_qp_to_qp_ex(qp);
  ibv_wr_start(extended);
  ibv_wr_send(extended);
  ibv_wr_set_inline_data(extended, "hi", 2);
  ibv_wr_set_ud_addr(extended, ah, qp->qp_num, QKEY);
  CHECK(!ibv_wr_complete(extended) && next_completion(s.cq).byte_len == 42);
  CHECK(!strcmp((char *)s.memory + 40, "hi") && !ibv_destroy_qp(qp) && !ibv_destroy_ah(ah));
  side_close(&s);
}
