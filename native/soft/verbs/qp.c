// The life of a queue pair: creation, failure, reset and destruction.
#include "verbs/verbs.h"

struct qp *qps[MAX_QP];

bool streams_broken;

// Takes the indexes in turn, so that a number is reused as late as possible.
static int free_index(void) {
  static unsigned last;
  for (int i = 0; i < MAX_QP; i++) {
    last = (last + 1) % MAX_QP;
    if (!qps[last]) return last;
  }
  return -1;
}

static int check_creation(struct ibv_pd *pd, const struct ibv_qp_init_attr *init) {
  const struct ibv_qp_cap *cap = &init->cap;
  if (init->qp_type < IBV_QPT_RC || init->qp_type > IBV_QPT_UD ||
      !(profile.qp_types >> init->qp_type & 1))
    return EOPNOTSUPP;
  if (!init->send_cq || init->send_cq->context != pd->context || !init->recv_cq ||
      init->recv_cq->context != pd->context || (init->srq && init->srq->context != pd->context)) {
    return EINVAL;
  }
  if (cap->max_send_wr > profile.max_wr || cap->max_send_sge > profile.max_sge ||
      cap->max_inline_data > profile.max_inline)
    return EINVAL;
  return !init->srq && (cap->max_recv_wr > profile.max_wr || cap->max_recv_sge > profile.max_sge)
             ? EINVAL
             : 0;
}

static void count_use(struct ibv_qp *qp, int change) {
  ((struct domain *)qp->pd)->users += change;
  ((struct cq *)qp->send_cq)->users += change;
  ((struct cq *)qp->recv_cq)->users += change;
  struct srq *srq = (struct srq *)qp->srq;
  if (!srq) return;
  srq->users += change;
  if (change > 0) srq->newest_user = (struct qp *)qp;
  if (change < 0 && srq->newest_user == (struct qp *)qp) srq->newest_user = NULL;
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init) {
  FALLIBLE(pd->context);
  int error = refused ? refused : check_creation(pd, init);
  if (error) return null_with(error);
  struct ibv_qp_cap *cap = &init->cap;
  profile.grant(cap);
  int index = free_index();
  struct qp *qp = index < 0 ? NULL : allocate_lines(sizeof *qp);
  if (!qp || (!init->srq && rq_create(&qp->own_rq, pd, cap->max_recv_wr, cap->max_recv_sge))) {
    free(qp);
    return null_with(ENOMEM);
  }
  if (init->srq) cap->max_recv_wr = cap->max_recv_sge = 0;
  qp->verbs = (struct ibv_qp){
      .context = pd->context,
      .qp_context = init->qp_context,
      .pd = pd,
      .send_cq = init->send_cq,
      .recv_cq = init->recv_cq,
      .srq = init->srq,
      .handle = index,
      .qp_num = self.segment->slot << QP_BITS | index,
      .qp_type = init->qp_type,
  };
  qp->attr.cap = *cap;
  qp->attr.path_mtu = IBV_MTU_256;
  qp->signal_all = init->sq_sig_all;
  qp->rq = init->srq ? &((struct srq *)init->srq)->rq : &qp->own_rq;
  list_init(&qp->stalled);
  list_init(&qp->failing);
  list_init(&qp->delayed);

  struct shared_qp *shared = qp->shared = &self.segment->qps[index];
  shared->type = init->qp_type;
  shared->device = context_of(pd->context)->device;
  shared->uses_srq = init->srq;
  shared->scatter_bytes = profile.scatter_bytes;
  shared->stamps = ((struct cq *)init->recv_cq)->stamps;
  shared->domain = pd->handle;
  shared->cq = init->recv_cq->handle;
  shared->rq_offset = qp->rq->offset;
  qps[index] = qp;
  count_use(&qp->verbs, 1);
  object_created(pd->context);
  return &qp->verbs;
}

void qp_raise(struct qp *qp, int type) {
  events_raise(&context_of(qp->verbs.context)->events, type, qp, &qp->unacked);
}

// Starts to answer requests, for which a peer in another process needs access to this one.
void qp_open(struct qp *qp) {
  if (qp->verbs.qp_type != IBV_QPT_UD)
    qp->admitted_nonce = tracer_admit(qp->attr.dest_qp_num >> QP_BITS);
  qp->shared->open = true;
}

void qp_release_peer(struct qp *qp) {
  tracer_release(qp->attr.dest_qp_num >> QP_BITS, qp->admitted_nonce);
  qp->admitted_nonce = 0;
}

static void break_stream(struct qp *qp) {
  if (!qp->stream) return;
  qp->stream = 0;
  streams_broken = true;
  node_retry_at(now());
}

// Moves to the error state at once. The flush follows before the lock is released.
void qp_fail(struct qp *qp) {
  qp->attr.qp_state = IBV_QPS_ERR;
  qp->shared->open = false;
  break_stream(qp);
  if (list_empty(&qp->failing)) list_append(&failing_qps, &qp->failing);
}

void qps_settle(void) {
  while (!list_empty(&failing_qps)) {
    struct qp *qp = OWNER(failing_qps.next, struct qp, failing);
    if (!qp->flushed) lanes_quiesce();
    list_remove(&qp->failing);
    qp_release_peer(qp);
    if (context_of(qp->verbs.context)->dead) continue;
    reads_finish(qp, true);
    sends_flush(qp, true);
    receives_flush(qp, true);
    if (qp->verbs.srq && !qp->flushed) {
      if (profile.drains_srq_late) {
        drain_start(qp);
      } else {
        qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
      }
    }
    qp->flushed = true;
  }
}

// Discards all outstanding work without completions. Afterwards no process is using the queue pair.
void qp_clear(struct qp *qp) {
  qp->shared->open = false;
  lanes_quiesce();
  list_remove(&qp->failing);
  qp_release_peer(qp);
  sends_flush(qp, false);
  receives_flush(qp, false);
  delayed_discard(qp);
  break_stream(qp);
  cq_forget(qp);
  qp->sends_retired = qp->sends_done = qp->sends_posted;
  qp->flushed = false;
  qp->dest_nonce = 0;
  qp->attr.qp_state = IBV_QPS_RESET;
}

EXPORT int ibv_destroy_qp(struct ibv_qp *verbs) {
  FALLIBLE(NULL);
  if (refused) return refused;
  struct qp *qp = (struct qp *)verbs;
  if ((qp->windows && !context_of(verbs->context)->dead) || !groups_release(qp)) return EBUSY;
  qp_clear(qp);
  qps[verbs->handle] = NULL;
  if (qp->cm_reference) *qp->cm_reference = NULL;
  events_retire(&context_of(verbs->context)->events, &qp->unacked);
  if (!verbs->srq) rq_destroy(&qp->own_rq);
  count_use(verbs, -1);
  object_destroyed(verbs->context);
  free(qp->batch);
  free(qp);
  return 0;
}

EXPORT int ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask,
                        struct ibv_qp_init_attr *init) {
  FALLIBLE(verbs->context);
  if (refused) return refused;
  if (!profile.has_query_qp) return EOPNOTSUPP;
  struct qp *qp = (struct qp *)verbs;
  *attr = qp->attr;
  attr->cur_qp_state = attr->qp_state;
  if (mask & IBV_QP_STATE) verbs->state = attr->qp_state;
  *init = (struct ibv_qp_init_attr){verbs->qp_context, verbs->send_cq, verbs->recv_cq, verbs->srq,
                                    attr->cap,         verbs->qp_type, qp->signal_all};
  return 0;
}
