// The queue pair state machine: which attributes each transition needs and allows.
#include "verbs/verbs.h"

enum {
  PSN_MASK = 0xffffff,
  PLACE = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
  PATH = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
  RETRIES = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
  RESPONSES = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
  EARLY = IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX,
  RUNNING = IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE,
  DRAINED = EARLY | IBV_QP_AV | IBV_QP_PATH_MIG_STATE,
};

#define INITIAL \
  { PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_QKEY }
#define WHILE_RUNNING \
  { RUNNING | IBV_QP_MIN_RNR_TIMER, RUNNING, IBV_QP_CUR_STATE | IBV_QP_QKEY }

// The masks are for RC, UC and UD, in that order.
static const struct transition {
  int from, to, required[3], optional[3];
} transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, INITIAL, {0}},
    {IBV_QPS_INIT, IBV_QPS_INIT, {0}, INITIAL},
    {IBV_QPS_INIT,
     IBV_QPS_RTR,
     {PATH | RESPONSES, PATH, 0},
     {EARLY, EARLY, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {IBV_QPS_RTR,
     IBV_QPS_RTS,
     {IBV_QP_SQ_PSN | RETRIES, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN},
     WHILE_RUNNING},
    {IBV_QPS_RTS, IBV_QPS_RTS, {0}, WHILE_RUNNING},
    {IBV_QPS_RTS,
     IBV_QPS_SQD,
     {0},
     {IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_EN_SQD_ASYNC_NOTIFY}},
    {IBV_QPS_SQD, IBV_QPS_RTS, {0}, WHILE_RUNNING},
    {IBV_QPS_SQD,
     IBV_QPS_SQD,
     {0},
     {DRAINED | IBV_QP_PORT | RETRIES | RESPONSES, DRAINED, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
};

static bool allowed(int type, int from, int to, int mask) {
  mask &= ~IBV_QP_STATE;
  if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)) return !mask;
  for (const struct transition *it = transitions; it < transitions + COUNT(transitions); it++) {
    int required = it->required[type - IBV_QPT_RC], optional = it->optional[type - IBV_QPT_RC];
    if (it->from == from && it->to == to) return (mask & ~optional) == required;
  }
  return false;
}

static int check_values(const struct ibv_qp_attr *attr, int mask) {
  if ((mask & IBV_QP_PORT && attr->port_num != 1) ||
      (mask & IBV_QP_PKEY_INDEX && attr->pkey_index) ||
      (mask & IBV_QP_PATH_MTU && (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096)) ||
      (mask & IBV_QP_TIMEOUT && attr->timeout > 31) ||
      (mask & IBV_QP_DEST_QPN && attr->dest_qp_num > PSN_MASK) ||
      (mask & IBV_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > profile.max_rd_atomic) ||
      (mask & IBV_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > profile.max_rd_atomic)) {
    return EINVAL;
  }
  if (mask & IBV_QP_ALT_PATH) return EOPNOTSUPP;
  int error = mask & IBV_QP_AV ? address_check(&attr->ah_attr) : 0;
  // An absent peer shows later, as it would on a network. One that a sandbox bars shows now.
  if (!error && mask & IBV_QP_DEST_QPN && !peer_at(attr->dest_qp_num >> QP_BITS) && errno != ESRCH)
    error = errno;
  return error;
}

static void store(struct qp *qp, const struct ibv_qp_attr *attr, int mask) {
  struct ibv_qp_attr *own = &qp->attr;
  if (mask & IBV_QP_ACCESS_FLAGS) own->qp_access_flags = attr->qp_access_flags;
  if (mask & IBV_QP_PORT) own->port_num = attr->port_num;
  if (mask & IBV_QP_QKEY) own->qkey = attr->qkey;
  if (mask & IBV_QP_PATH_MTU) own->path_mtu = attr->path_mtu;
  if (mask & IBV_QP_TIMEOUT) own->timeout = attr->timeout;
  if (mask & IBV_QP_RETRY_CNT) own->retry_cnt = attr->retry_cnt;
  if (mask & IBV_QP_RNR_RETRY) own->rnr_retry = attr->rnr_retry;
  if (mask & IBV_QP_RQ_PSN) own->rq_psn = attr->rq_psn & PSN_MASK;
  if (mask & IBV_QP_SQ_PSN) own->sq_psn = attr->sq_psn & PSN_MASK;
  if (mask & IBV_QP_MAX_QP_RD_ATOMIC) own->max_rd_atomic = attr->max_rd_atomic;
  if (mask & IBV_QP_MAX_DEST_RD_ATOMIC) own->max_dest_rd_atomic = attr->max_dest_rd_atomic;
  if (mask & IBV_QP_MIN_RNR_TIMER) own->min_rnr_timer = attr->min_rnr_timer;
  if (mask & IBV_QP_PATH_MIG_STATE) own->path_mig_state = attr->path_mig_state;
  if (mask & IBV_QP_DEST_QPN) own->dest_qp_num = attr->dest_qp_num;
  if (mask & IBV_QP_AV) {
    own->ah_attr = attr->ah_attr;
    qp->dest_device =
        attr->ah_attr.is_global ? device_with_gid(&attr->ah_attr.grh.dgid) : ANY_DEVICE;
  }
  struct shared_qp *shared = qp->shared;
  shared->access = own->qp_access_flags;
  shared->dest_qp_num = own->dest_qp_num;
  shared->rq_psn = own->rq_psn;
  shared->min_rnr_timer = own->min_rnr_timer;
  shared->max_dest_rd_atomic = own->max_dest_rd_atomic;
}

// iWARP: the connection manager hands the queue pair its connection, which makes it ready to send.
void qp_start_stream(struct qp *qp, const struct ibv_qp_attr *attr) {
  store(qp, attr, IBV_QP_ACCESS_FLAGS | IBV_QP_PORT | PATH | RETRIES | RESPONSES | IBV_QP_SQ_PSN);
  qp->attr.qp_state = IBV_QPS_RTS;
  qp_open(qp);
  faults_start_clock();
}

// iWARP has no path to set, and only qp_start_stream leads to RTS. SQD closes the connection.
static int modify_stream(struct qp *qp, const struct ibv_qp_attr *attr, int mask) {
  int from = qp->attr.qp_state, to = mask & IBV_QP_STATE ? attr->qp_state : from;
  if (to == IBV_QPS_RESET) {
    if (from != to) qp_clear(qp);
  } else if (to == IBV_QPS_ERR || to == IBV_QPS_SQD) {
    qp_fail(qp);
  } else if (to == from || (from < IBV_QPS_RTS && (unsigned)to < IBV_QPS_RTS)) {
    qp->attr.qp_state = to;
  } else {
    return EINVAL;
  }
  store(qp, attr, mask & IBV_QP_ACCESS_FLAGS);
  if (mask & IBV_QP_STATE) qp->verbs.state = to;
  return 0;
}

EXPORT int ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask) {
  FALLIBLE(verbs->context);
  if (refused) return refused;
  struct qp *qp = (struct qp *)verbs;
  if (profile.iwarp) return modify_stream(qp, attr, mask);
  int from = qp->attr.qp_state, to = mask & IBV_QP_STATE ? attr->qp_state : from;
  if (!allowed(verbs->qp_type, from, to, mask) ||
      (mask & IBV_QP_CUR_STATE && attr->cur_qp_state != from))
    return EINVAL;
  int error = check_values(attr, mask);
  if (error) return error;
  store(qp, attr, mask);
  verbs->state = qp->attr.qp_state = to;
  switch (to) {
    case IBV_QPS_RESET:
      qp_clear(qp);
      break;
    case IBV_QPS_RTR:
      qp_open(qp);
      break;
    case IBV_QPS_RTS:
      faults_start_clock();
      sends_resume(qp);
      break;
    case IBV_QPS_SQD:
      if (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify)
        qp_raise(qp, IBV_EVENT_SQ_DRAINED);
      break;
    case IBV_QPS_ERR:
      qp_fail(qp);
      break;
  }
  return 0;
}
