// The life of a shared receive queue. receive.c posts to it and takes from it.
#include "verbs/verbs.h"

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
  FALLIBLE(pd->context);
  if (refused) return null_with(refused);
  struct ibv_srq_attr *attr = &init->attr;
  if (!profile.has_srq) return null_with(EOPNOTSUPP);
  if (!attr->max_wr || attr->max_wr > profile.max_wr || attr->max_sge > profile.max_sge)
    return null_with(EINVAL);
  attr->max_sge = GREATER(attr->max_sge, 1);
  struct srq *srq = allocate_lines(sizeof *srq);
  if (!srq || rq_create(&srq->rq, pd, attr->max_wr, attr->max_sge)) {
    free(srq);
    return null_with(ENOMEM);
  }
  srq->verbs = (struct ibv_srq){.context = pd->context, .srq_context = init->srq_context, .pd = pd};
  ((struct domain *)pd)->users++;
  object_created(pd->context);
  return &srq->verbs;
}

// Moves the posted receives to a new ring. Initiators take from the old one without a lock, so it
// is emptied in one step, and those who find it empty are told to come back.
static int resize(struct srq *srq, uint32_t depth) {
  struct rq old = srq->rq, new;
  if (depth < old.posted - old.completed) return EINVAL;
  if (rq_create(&new, srq->verbs.pd, depth, old.max_sge)) return ENOMEM;
  new.shared->limit = old.shared->limit;
  old.shared->replaced = true;
  for (uint32_t at = atomic_exchange(&old.shared->head, old.posted); at != old.posted; at++) {
    struct receive *receive = receive_at(new.shared, new.posted);
    memcpy(receive, receive_at(old.shared, at), old.shared->stride);
    receive->sequence = ++new.posted;
  }
  new.completed = new.posted - (old.posted - old.completed);  // Some are taken but not complete.
  srq->rq = new;
  atomic_thread_fence(memory_order_seq_cst);
  for (int i = 0; i < MAX_QP; i++) {
    if (qps[i] && qps[i]->rq == &srq->rq) qps[i]->shared->rq_offset = new.offset;
  }
  lanes_quiesce();
  rq_destroy(&old);
  return 0;
}

// Like Soft-RoCE, a resize rounds up to one less than a power of two, which only a query tells.
EXPORT int ibv_modify_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attr, int mask) {
  FALLIBLE(verbs->context);
  if (refused) return refused;
  struct srq *srq = (struct srq *)verbs;
  uint32_t depth = srq->rq.depth;
  if (mask & IBV_SRQ_MAX_WR) {
    if (!(profile.flags & IBV_DEVICE_SRQ_RESIZE) || !attr->max_wr ||
        attr->max_wr > profile.max_wr || attr->max_wr < srq->rq.shared->limit)
      return EINVAL;
    depth = LESSER(power_of_two_from(attr->max_wr + 1) - 1, profile.max_wr);
  }
  if (mask & IBV_SRQ_LIMIT && attr->srq_limit > depth) return EINVAL;
  int error = depth == srq->rq.depth ? 0 : resize(srq, depth);
  if (!error && mask & IBV_SRQ_LIMIT) srq->rq.shared->limit = attr->srq_limit;
  return error;
}

EXPORT int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr) {
  FALLIBLE(srq->context);
  if (refused) return refused;
  struct rq *rq = &((struct srq *)srq)->rq;
  *attr = (struct ibv_srq_attr){rq->depth, rq->max_sge, rq->shared->limit};
  return 0;
}

EXPORT int ibv_destroy_srq(struct ibv_srq *verbs) {
  FALLIBLE(NULL);
  if (refused) return refused;
  struct srq *srq = (struct srq *)verbs;
  if (srq->users) return EBUSY;
  events_retire(&context_of(verbs->context)->events, &srq->unacked);
  rq_destroy(&srq->rq);
  ((struct domain *)verbs->pd)->users--;
  object_destroyed(verbs->context);
  free(srq);
  return 0;
}
