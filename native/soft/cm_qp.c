// Queue pair attributes that follow from a connection, and queue pairs that an id owns.
#include "cm.h"

// Fills in what the move to attr->qp_state needs. Like the kernel, it grants remote rights only
// once a handshake has begun, so callers repeat INIT before RTR.
static int attributes(struct cm_id *id, struct ibv_qp_attr *attr, int *mask) {
  int state = attr->qp_state;
  bool begun = id->state >= CM_CONNECTING && id->state <= CM_CONNECTED;
  if (!id->rdma.verbs || id->state > CM_CONNECTED) return EINVAL;
  if (state != IBV_QPS_INIT && (!begun || id->state == CM_CONNECTING)) return EINVAL;
  *attr = (struct ibv_qp_attr){.qp_state = state, .port_num = 1};
  switch (state) {
    case IBV_QPS_INIT:
      if (begun) attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
      if (begun && id->local.responder_resources)
        attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
      *mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
      return 0;
    case IBV_QPS_RTR:
      attr->ah_attr = (struct ibv_ah_attr){.grh = {.dgid = device_gid(id->remote.device, 1),
                                                   .sgid_index = 1,
                                                   .hop_limit = 64,
                                                   .traffic_class = id->local.tos},
                                           .is_global = 1,
                                           .port_num = 1};
      attr->path_mtu = IBV_MTU_4096;
      attr->dest_qp_num = id->remote.qp_num;
      attr->rq_psn = id->remote.psn;
      attr->max_dest_rd_atomic = id->local.responder_resources;
      *mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
      return 0;
    case IBV_QPS_RTS:
      attr->sq_psn = id->local.psn;
      attr->timeout = id->ack_timeout;
      attr->retry_cnt = id->local.retry_count;
      attr->rnr_retry = id->remote.rnr_retry_count;
      attr->max_rd_atomic = id->local.initiator_depth;
      *mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
              IBV_QP_MAX_QP_RD_ATOMIC;
      return 0;
    default:
      return EINVAL;
  }
}

EXPORT int rdma_init_qp_attr(struct rdma_cm_id *rdma, struct ibv_qp_attr *attr, int *mask) {
  FALLIBLE_ON(rdma);
  return minus_one_with(attributes(id, attr, mask));
}

static int move_to(struct cm_id *id, int state) {
  struct ibv_qp_attr attr = {.qp_state = state};
  int mask, error = attributes(id, &attr, &mask);
  return error ? error : ibv_modify_qp(id->rdma.qp, &attr, mask);
}

int cm_qp_connect(struct cm_id *id) {
  int error = 0;
  for (int state = IBV_QPS_INIT; !error && state <= IBV_QPS_RTS; state++)
    error = move_to(id, state);
  return error;
}

void cm_qp_fail(struct cm_id *id) {
  if (id->rdma.qp)
    ibv_modify_qp(id->rdma.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
}

// rping destroys its queue pair with ibv_destroy_qp, before or after the id.
void cm_qp_disown(struct cm_id *id) {
  if (id->rdma.qp) ((struct qp *)id->rdma.qp)->cm_reference = NULL;
}

EXPORT int rdma_create_qp(struct rdma_cm_id *rdma, struct ibv_pd *pd,
                          struct ibv_qp_init_attr *init) {
  FALLIBLE_ON(rdma);
  if (!pd || !init->send_cq || !init->recv_cq) return minus_one_with(EOPNOTSUPP);
  if (rdma->qp || pd->context != rdma->verbs) return minus_one_with(EINVAL);
  if (!(rdma->qp = ibv_create_qp(pd, init))) return -1;
  ((struct qp *)rdma->qp)->cm_reference = &rdma->qp;
  int error = move_to(id, IBV_QPS_INIT);
  if (error) ibv_destroy_qp(rdma->qp);
  if (!error) rdma->pd = pd;
  return minus_one_with(error);
}

EXPORT int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *init) {
  if (init->comp_mask != IBV_QP_INIT_ATTR_PD) return minus_one_with(EOPNOTSUPP);
  return rdma_create_qp(id, init->pd,
                        (struct ibv_qp_init_attr *)init);  // It starts with those fields.
}

EXPORT void rdma_destroy_qp(struct rdma_cm_id *id) {
  LOCKED;
  if (id->qp) ibv_destroy_qp(id->qp);
}
