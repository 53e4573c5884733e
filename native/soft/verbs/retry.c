// When a request that had to wait is tried again, by pollers and by the service thread, and when
// its retry budget has run out.
#include "verbs/counters.h"
#include "verbs/verbs.h"

static struct link stalled_qps = EMPTY_LIST(stalled_qps);

void stalled_work_reset(void) {
  list_init(&stalled_qps);
}

// The InfiniBand encoding: 0 is 655 ms, 1 is 10 us, and from 2 on every second step doubles.
static uint64_t rnr_delay(unsigned code) {
  code = code % 32 ? code % 32 : 32;
  return code == 1 ? 10 * MICROSECOND : (code % 2 ? 30 : 20) * MICROSECOND << (code / 2 - 1);
}

static uint64_t patience(struct qp *qp, const struct request *request, int cause) {
  const struct ibv_qp_attr *attr = &qp->attr;
  if (cause == HELD) return UINT64_MAX;
  if (cause == NOT_READY)
    return attr->rnr_retry >= 7 ? UINT64_MAX : attr->rnr_retry * rnr_delay(request->rnr_timer);
  if (qp->verbs.qp_type != IBV_QPT_RC) return SECOND;
  uint64_t timeout =
      attr->timeout ? (UINT64_C(4096) << attr->timeout) * (attr->retry_cnt + 1) : UINT64_MAX;
  // A full lane means that the target gets no processor time, which a NIC would not need.
  return cause == CONGESTED ? GREATER(timeout, 5 * SECOND) : timeout;
}

// Plans the next attempt and returns `cause`, or gives up and returns a completion status.
int send_stall(struct qp *qp, const struct request *request, int cause) {
  uint64_t time = now();
  if (qp->stall_cause != cause) qp->stalled_since = time;
  qp->stall_cause = cause;
  uint64_t waited = time - qp->stalled_since;
  struct counters *port = &port_counters[qp->shared->device];
  port->not_ready += cause == NOT_READY;
  port->unanswered += cause == NO_ANSWER;
  if (waited >= patience(qp, request, cause)) {
    if (qp->verbs.qp_type != IBV_QPT_RC) return IBV_WC_SUCCESS;  // Lost on the way.
    ++*(cause == NOT_READY ? &port->not_ready_exceeded : &port->unanswered_exceeded);
    return cause == NOT_READY ? IBV_WC_RNR_RETRY_EXC_ERR : IBV_WC_RETRY_EXC_ERR;
  }
  qp->retry_time = time + LESSER(2 * MICROSECOND + waited / 4, 10 * MILLISECOND);
  if (list_empty(&qp->stalled)) list_append(&stalled_qps, &qp->stalled);
  node_retry_at(qp->retry_time);
  return cause;
}

void stalled_work_retry(void) {
  uint64_t time = now();
  next_retry = 0;
  EACH (at, &stalled_qps) {
    struct qp *qp = OWNER(at, struct qp, stalled);
    if (time >= qp->retry_time) {
      sends_resume(qp);
    } else {
      node_retry_at(qp->retry_time);
    }
  }
  delayed_run(time);
  moderation_run(time);
  cm_retry();
}
