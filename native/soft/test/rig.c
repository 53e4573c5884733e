#include "rig.h"

#include <sched.h>
#include <time.h>

void *load(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) fprintf(stderr, "%s\n", dlerror());
  CHECK(library);
  return library;
}

double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

struct side side_open(void *library, const char *device, size_t bytes, int completions) {
  struct side side = {.library = library, .memory = aligned_alloc(4096, bytes)};
  struct ibv_device **list = FROM(library, ibv_get_device_list)(NULL);
  for (int i = 0; list && list[i]; i++) {
    if (!strcmp(list[i]->name, device)) side.context = FROM(library, ibv_open_device)(list[i]);
  }
  CHECK(side.context && side.memory);
  FROM(library, ibv_free_device_list)(list);
  memset(side.memory, 0, bytes);
  // GID 1 is the IPv4 address. A port that is not RoCE has only GID 0.
  CHECK(!FROM(library, ibv_query_gid)(
      side.context, 1, side.context->device->transport_type == IBV_TRANSPORT_IB, &side.gid));
  CHECK(side.pd = FROM(library, ibv_alloc_pd)(side.context));
  CHECK(side.channel = FROM(library, ibv_create_comp_channel)(side.context));
  CHECK(side.cq = FROM(library, ibv_create_cq)(side.context, completions, NULL, side.channel, 0));
  CHECK(side.mr = FROM(library, ibv_reg_mr)(side.pd, side.memory, bytes, EVERYTHING));
  return side;
}

void side_close(struct side *side) {
  CHECK(!side->mr || !FROM(side->library, ibv_dereg_mr)(side->mr));
  CHECK(!FROM(side->library, ibv_destroy_cq)(side->cq));
  CHECK(!FROM(side->library, ibv_destroy_comp_channel)(side->channel));
  CHECK(!FROM(side->library, ibv_dealloc_pd)(side->pd));
  CHECK(!FROM(side->library, ibv_close_device)(side->context));
  free(side->memory);
}

struct ibv_qp *qp_create(struct side *side, enum ibv_qp_type type, int depth, struct ibv_srq *srq) {
  struct ibv_qp_init_attr init = {.send_cq = side->cq,
                                  .recv_cq = side->cq,
                                  .srq = srq,
                                  .cap = {depth, depth, 3, 3, 64},
                                  .qp_type = type};
  struct ibv_qp *qp = FROM(side->library, ibv_create_qp)(side->pd, &init);
  CHECK(qp);
  return qp;
}

struct path path_to(const struct side *side, const struct ibv_qp *qp) {
  return (struct path){qp->qp_num, side->gid, REMOTE, IBV_MTU_1024, 14, 7};
}

struct ibv_ah_attr route_to(union ibv_gid gid) {
  return (struct ibv_ah_attr){
      .grh = {.dgid = gid, .sgid_index = 1, .hop_limit = 1}, .is_global = 1, .port_num = 1};
}

// Soft-RoCE takes a retry count of 7 to mean for ever.
void qp_connect(struct side *side, struct ibv_qp *qp, struct path path) {
  struct ibv_qp_attr attr = {.path_mtu = path.mtu,
                             .qkey = QKEY,
                             .dest_qp_num = path.qp_num,
                             .qp_access_flags = path.access,
                             .ah_attr = route_to(path.gid),
                             .max_rd_atomic = 4,
                             .max_dest_rd_atomic = 4,
                             .min_rnr_timer = 1,
                             .port_num = 1,
                             .timeout = path.timeout,
                             .retry_cnt = 3,
                             .rnr_retry = path.rnr_retry};
  bool rc = qp->qp_type == IBV_QPT_RC, ud = qp->qp_type == IBV_QPT_UD;
  int masks[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS),
                 (ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
                     (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0),
                 IBV_QP_SQ_PSN | (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                           IBV_QP_MAX_QP_RD_ATOMIC
                                     : 0)};
  for (int i = 0; i < 3; i++) {
    attr.qp_state = IBV_QPS_INIT + i;
    CHECK(!FROM(side->library, ibv_modify_qp)(qp, &attr, IBV_QP_STATE | masks[i]));
  }
}

int qp_move(struct side *side, struct ibv_qp *qp, enum ibv_qp_state state) {
  return FROM(side->library, ibv_modify_qp)(qp, &(struct ibv_qp_attr){.qp_state = state},
                                            IBV_QP_STATE);
}

enum ibv_qp_state qp_state(struct side *side, struct ibv_qp *qp) {
  struct ibv_qp_attr attr;
  CHECK(!FROM(side->library, ibv_query_qp)(qp, &attr, IBV_QP_STATE, &(struct ibv_qp_init_attr){0}));
  return attr.qp_state;
}

struct ibv_sge sge_at(const struct side *side, size_t offset, uint32_t length) {
  return (struct ibv_sge){(uintptr_t)side->memory + offset, length, side->mr->lkey};
}

int post_receive(struct ibv_qp *qp, uint64_t id, struct ibv_sge sge) {
  struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1}, *bad;
  return qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad);
}

int post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct ibv_sge sge, uint64_t address,
         uint32_t rkey) {
  struct ibv_send_wr *bad, wr = {.sg_list = &sge,
                                 .num_sge = 1,
                                 .opcode = opcode,
                                 .send_flags = IBV_SEND_SIGNALED,
                                 .wr.rdma = {address, rkey}};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
    wr.wr.atomic.compare_add = 1;
    wr.wr.atomic.rkey = rkey;
  }
  return ibv_post_send(qp, &wr, &bad);
}

bool poll_within(struct ibv_cq *cq, struct ibv_wc *wc, double limit) {
  if (ibv_poll_cq(cq, 1, wc)) return true;
  for (double end = seconds() + limit; seconds() < end; sched_yield()) {
    if (ibv_poll_cq(cq, 1, wc)) return true;
  }
  return ibv_poll_cq(cq, 1, wc);
}

struct ibv_wc next_completion(struct ibv_cq *cq) {
  struct ibv_wc wc;
  CHECK(poll_within(cq, &wc, 30));
  return wc;
}
