// Queue pair attributes that follow from a connection, and queue pairs that an id owns.
#include "cm/cm.h"

enum { STREAM_RIGHTS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };

// An iWARP queue pair takes only its rights from the caller. Its connection supplies the rest.
static int stream_attributes(struct ibv_qp_attr *attr, int *mask) {
  int state = attr->qp_state;
  if (state < IBV_QPS_INIT || state > IBV_QPS_RTS) return EINVAL;
  *attr = (struct ibv_qp_attr){.qp_state = state, .port_num = 1, .qp_access_flags = STREAM_RIGHTS};
  *mask = IBV_QP_PORT | (state == IBV_QPS_RTS ? 0 : IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
  return 0;
}

struct ibv_ah_attr cm_path(const struct cm_id *id) {
  return (struct ibv_ah_attr){.grh = {.dgid = device_gid(id->remote.device, 1),
                                      .sgid_index = 1,
                                      .hop_limit = 64,
                                      .traffic_class = id->local.tos},
                              .is_global = 1,
                              .port_num = 1};
}

// Fills in what the move to attr->qp_state needs. Like the kernel, it grants remote rights only
// once a handshake has begun, so callers repeat INIT before RTR.
static int attributes(struct cm_id *id, struct ibv_qp_attr *attr, int *mask) {
  int state = attr->qp_state;
  bool begun = id->state >= CM_CONNECTING && id->state <= CM_CONNECTED;
  if (!id->rdma.verbs || (id->state > CM_CONNECTED && !id->local.udp)) return EINVAL;
  if (profile.iwarp) return stream_attributes(attr, mask);
  if (id->rdma.qp_type == IBV_QPT_UD) {
    *attr = (struct ibv_qp_attr){.qp_state = state, .port_num = 1, .qkey = RDMA_UDP_QKEY};
    *mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
    return 0;
  }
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
      attr->ah_attr = cm_path(id);
      attr->path_mtu = IBV_MTU_4096;
      attr->dest_qp_num = id->remote.qp_num;
      attr->rq_psn = id->remote.psn;
      attr->max_dest_rd_atomic = id->local.responder_resources;
      *mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
      return 0;
    case IBV_QPS_RTS:
      attr->sq_psn = id->local.psn;
      attr->timeout = id->local.ack_timeout;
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

static struct qp *named_qp(struct cm_id *id) {
  struct qp *qp = qps[id->local.qp_num % MAX_QP];
  return qp && qp->verbs.qp_num == id->local.qp_num ? qp : NULL;
}

// iWARP: the queue pair that uses the id's connection, unless it has failed or is gone.
struct qp *cm_stream_qp(struct cm_id *id) {
  struct qp *qp = named_qp(id);
  return qp && qp->stream == id->local.id ? qp : NULL;
}

// iWARP: reserves the queue pair that the connection's parameters name.
int cm_stream_claim(struct cm_id *id) {
  struct qp *qp = named_qp(id);
  if (!qp || qp->shared->device != id->local.device || qp->attr.qp_state >= IBV_QPS_RTS)
    return EINVAL;
  qp->stream = id->local.id;
  return 0;
}

bool cm_stream_start(struct cm_id *id) {
  enum { ABOUT_A_SECOND = 18 };  // Stands in for TCP's retransmission timer.
  struct qp *qp = cm_stream_qp(id);
  if (!qp) return false;
  qp_start_stream(qp, &(struct ibv_qp_attr){.qp_access_flags = STREAM_RIGHTS,
                                            .port_num = 1,
                                            .path_mtu = IBV_MTU_4096,
                                            .dest_qp_num = id->remote.qp_num,
                                            .timeout = ABOUT_A_SECOND,
                                            .retry_cnt = 3,
                                            .max_rd_atomic = id->local.initiator_depth,
                                            .max_dest_rd_atomic = id->local.responder_resources});
  return true;
}

// iWARP: the end of a connection flushes its queue pair, with no call from the application.
void cm_stream_stop(struct cm_id *id) {
  struct qp *qp = cm_stream_qp(id);
  if (!qp) return;
  qp->stream = 0;
  if (qp->attr.qp_state == IBV_QPS_RTS) qp_fail(qp);
}

// The domain that a device's ids share when rdma_create_qp is given none. NULL comes with errno.
static struct ibv_pd *default_domain(struct cm_id *id) {
  struct context *context = context_of(id->rdma.verbs);
  if (!context->default_domain && !(context->default_domain = ibv_alloc_pd(id->rdma.verbs)))
    return NULL;
  if (!id->uses_default_domain) context->default_domain_users++;
  id->uses_default_domain = true;
  return context->default_domain;
}

// For an id that is being destroyed. Its queue pair may outlive it, as rping's does.
void cm_qp_disown(struct cm_id *id) {
  if (id->rdma.qp) ((struct qp *)id->rdma.qp)->cm_reference = NULL;
  if (!id->uses_default_domain) return;
  struct context *context = context_of(id->rdma.verbs);
  if (!--context->default_domain_users && !ibv_dealloc_pd(context->default_domain)) {
    context->default_domain = NULL;
  }
}

// Creates a completion queue and its channel for the id, unless the caller has `given` one.
static int provide_cq(struct rdma_cm_id *id, struct ibv_cq **given, uint32_t entries,
                      struct ibv_comp_channel **channel, struct ibv_cq **cq) {
  if (*given || !entries) return 0;
  if (!(*channel = ibv_create_comp_channel(id->verbs))) return errno;
  return (*given = *cq = ibv_create_cq(id->verbs, entries, id, *channel, 0)) ? 0 : errno;
}

EXPORT void rdma_destroy_qp(struct rdma_cm_id *id) {
  LOCKED;
  if (id->qp) ibv_destroy_qp(id->qp);
  if (id->recv_cq) ibv_destroy_cq(id->recv_cq);
  if (id->send_cq) ibv_destroy_cq(id->send_cq);
  if (id->recv_cq_channel) ibv_destroy_comp_channel(id->recv_cq_channel);
  if (id->send_cq_channel) ibv_destroy_comp_channel(id->send_cq_channel);
  id->recv_cq = id->send_cq = NULL;
  id->recv_cq_channel = id->send_cq_channel = NULL;
}

// A UD queue pair needs no peer, so it is made ready to send at once.
static int prepare(struct cm_id *id) {
  struct ibv_qp *qp = id->rdma.qp;
  int error = move_to(id, IBV_QPS_INIT);
  if (error || qp->qp_type != IBV_QPT_UD) return error;
  error = ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTR}, IBV_QP_STATE);
  return error ? error
               : ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS},
                               IBV_QP_STATE | IBV_QP_SQ_PSN);
}

static int create_qp(struct cm_id *id, struct ibv_qp_init_attr_ex *init) {
  struct rdma_cm_id *rdma = &id->rdma;
  struct ibv_qp_init_attr_ex full = *init;
  if (!(full.comp_mask & IBV_QP_INIT_ATTR_PD)) full.pd = NULL;
  full.comp_mask |= IBV_QP_INIT_ATTR_PD;
  if (rdma->qp || !rdma->verbs || (full.pd && full.pd->context != rdma->verbs)) return EINVAL;
  if (!full.pd && !(full.pd = default_domain(id))) return errno;
  int error =
      provide_cq(rdma, &full.recv_cq, full.cap.max_recv_wr, &rdma->recv_cq_channel, &rdma->recv_cq);
  if (!error)
    error = provide_cq(rdma, &full.send_cq, full.cap.max_send_wr, &rdma->send_cq_channel,
                       &rdma->send_cq);
  if (!error && !(rdma->qp = ibv_create_qp_ex(rdma->verbs, &full))) error = errno;
  if (!error) {
    ((struct qp *)rdma->qp)->cm_reference = &rdma->qp;
    error = prepare(id);
  }
  if (error) {
    rdma_destroy_qp(rdma);
    return error;
  }
  *init = full;
  rdma->pd = full.pd;
  return 0;
}

EXPORT int rdma_create_qp(struct rdma_cm_id *rdma, struct ibv_pd *pd,
                          struct ibv_qp_init_attr *init) {
  FALLIBLE_ON(rdma);
  // The extended struct starts with the plain one's fields.
  size_t common = offsetof(struct ibv_qp_init_attr_ex, comp_mask);
  struct ibv_qp_init_attr_ex extended = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};
  memcpy(&extended, init, common);
  int error = create_qp(id, &extended);
  memcpy(init, &extended, common);
  return minus_one_with(error);
}

EXPORT int rdma_create_qp_ex(struct rdma_cm_id *rdma, struct ibv_qp_init_attr_ex *init) {
  FALLIBLE_ON(rdma);
  return minus_one_with(create_qp(id, init));
}
