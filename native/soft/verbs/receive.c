// Receive queues, shared or not, and the target's handling of what initiators report.
#include "verbs/verbs.h"

static size_t rq_bytes(uint32_t entries, uint32_t stride) {
  return sizeof(struct shared_rq) + (size_t)entries * stride;
}

int rq_create(struct rq *rq, struct ibv_pd *pd, uint32_t depth, uint32_t max_sge) {
  // Whole cache lines, so that posting one entry does not disturb the reader of another.
  uint32_t stride = (sizeof(struct receive) + max_sge * sizeof(struct ibv_sge) + 63) & ~63u;
  uint32_t entries = power_of_two_from(depth);
  int64_t offset = heap_allocate(rq_bytes(entries, stride));
  if (offset < 0) return ENOMEM;
  *rq = (struct rq){
      .shared = rq_at(self.segment, offset), .offset = offset, .depth = depth, .max_sge = max_sge};
  rq->shared->mask = entries - 1;
  rq->shared->stride = stride;
  rq->shared->domain = pd->handle;
  return 0;
}

void rq_destroy(struct rq *rq) {
  heap_free(rq->offset, rq_bytes(rq->shared->mask + 1, rq->shared->stride));
}

// Copies the oldest receive, and removes it if `take`. Any process may call this, with no lock.
bool rq_read(struct shared_rq *rq, struct taken_receive *out, bool take) {
  for (;;) {
    uint32_t head = ACQUIRE(rq->head);
    struct receive *receive = receive_at(rq, head);
    if (ACQUIRE(receive->sequence) != head + 1) {
      if (ACQUIRE(rq->head) == head) return false;
      continue;
    }
    uint32_t count = receive->count;
    out->wr_id = receive->wr_id;
    out->count = LESSER(count, MAX_SGE);
    out->capacity = 0;
    for (uint32_t i = 0; i < out->count; i++) {
      out->sge[i] = receive->sge[i];
      out->capacity += out->sge[i].length;
    }
    if (atomic_compare_exchange_strong(&rq->head, &head, head + take)) return true;
  }
}

static int post(struct rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  for (; wr; wr = wr->next) {
    int error = injected_post_error();
    if (!error && (uint32_t)wr->num_sge > rq->max_sge) error = EINVAL;
    if (!error && UNLIKELY(rq->posted - rq->completed >= rq->depth)) {
      lanes_drain();
      if (rq->posted - rq->completed >= rq->depth) error = ENOMEM;
    }
    if (UNLIKELY(error)) {
      *bad = wr;
      return post_error(error);
    }
    struct receive *receive = receive_at(rq->shared, rq->posted);
    receive->wr_id = wr->wr_id;
    receive->count = wr->num_sge;
    for (int i = 0; i < wr->num_sge; i++) receive->sge[i] = wr->sg_list[i];
    RELEASE(receive->sequence, ++rq->posted);
  }
  return 0;
}

int receive_post(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  struct qp *qp = (struct qp *)verbs;
  int error = 0;
  device_enter();
  // A datagram that came before this receive must not find it.
  if (verbs->qp_type == IBV_QPT_UD) lanes_drain();
  if (UNLIKELY(verbs->srq || (qp->attr.qp_state == IBV_QPS_RESET && !profile.iwarp) ||
               refuses_posts(qp))) {
    *bad = wr;
    error = post_error(EINVAL);
  } else {
    error = post(qp->rq, wr, bad);
    if (UNLIKELY(qp->attr.qp_state == IBV_QPS_ERR)) qp_fail(qp);
  }
  device_leave();
  return error;
}

int receive_post_shared(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  device_enter();
  if (lanes_pending()) lanes_drain();
  int error = post(&((struct srq *)srq)->rq, wr, bad);
  device_leave();
  return error;
}

void receive_complete(struct qp *qp, struct completion *completion, bool solicited) {
  struct rq *rq = qp->rq;
  rq->completed++;
  completion->wc.qp_num = qp->verbs.qp_num;
  cq_push(qp->verbs.recv_cq, completion, solicited);
  struct srq *srq = (struct srq *)qp->verbs.srq;
  if (srq && rq->posted - rq->completed < rq->shared->limit) {
    rq->shared->limit = 0;
    events_raise(&context_of(srq->verbs.context)->events, IBV_EVENT_SRQ_LIMIT_REACHED, srq,
                 &srq->unacked);
  }
}

static void flush_one(struct qp *qp, uint64_t wr_id, bool report) {
  struct completion flushed = {
      .wc = {.wr_id = wr_id, .status = IBV_WC_WR_FLUSH_ERR, .opcode = IBV_WC_RECV}};
  if (report) {
    receive_complete(qp, &flushed, false);
  } else {
    qp->rq->completed++;
  }
}

// The queue pair is closed and the lanes are quiet. This includes any receive that an initiator
// took and did not live to report.
void receives_flush(struct qp *qp, bool report) {
  struct rq *rq = qp->rq;
  qp->shared->epoch++;
  if (qp->verbs.srq) {
    if (atomic_exchange(&qp->shared->claimed, false))
      flush_one(qp, qp->shared->claimed_wr_id, report);
    return;
  }
  rq->shared->head = rq->posted;
  while (rq->completed != rq->posted)
    flush_one(qp, receive_at(rq->shared, rq->completed)->wr_id, report);
}

// Copies a message that came in its record to the buffer, or leaves that to the poll.
static void place(struct qp *qp, const struct record *record, const char *data,
                  struct completion *done) {
  struct scatter *scatter =
      UNLIKELY(record->carried <= qp->shared->scatter_bytes) ? malloc(sizeof *scatter) : NULL;
  if (!scatter) {
    memcpy((void *)record->address, data, record->carried);
    return;
  }
  scatter->sender = NULL;
  span_of(&scatter->target, (void *)record->address, record->carried);
  memcpy(scatter->data, data, record->carried);
  done->scatter = scatter;
  done->scattered = true;
}

static void deliver_receive(struct qp *qp, const struct record *record, const char *data) {
  // Soft-RoCE sets the header flag on every receive, though only a datagram has a header.
  struct completion done = {.wc = {.wr_id = record->wr_id,
                                   .status = record->code,
                                   .opcode = IBV_WC_RECV,
                                   .byte_len = record->length,
                                   .src_qp = qp->attr.dest_qp_num,
                                   .wc_flags = IBV_WC_GRH}};
  // Deregistration drains the lanes first, so the region is still there. The exception is the
  // record of an initiator that was stopped across it, whose visit was revoked.
  if (record->carried && !record->placed) {
    struct key *key = key_at(self.segment, record->lkey);
    if (key->kind == KEY_REGION && key->value == record->lkey) {
      place(qp, record, data, &done);
    } else {
      done.wc.status = IBV_WC_LOC_PROT_ERR;
    }
  }
  if (UNLIKELY(done.wc.status)) {
    qp_fail(qp);
  } else if (record->opcode != IBV_WR_SEND) {
    bool invalidates = record->opcode == IBV_WR_SEND_WITH_INV;
    if (invalidates) window_invalidate(record->immediate);
    if (record->opcode == IBV_WR_RDMA_WRITE_WITH_IMM) done.wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
    done.wc.wc_flags |= invalidates ? IBV_WC_WITH_INV : IBV_WC_WITH_IMM;
    done.wc.imm_data = record->immediate;
  }
  receive_complete(qp, &done, record->solicited);
}

void record_deliver(const struct record *record, const char *data) {
  if (UNLIKELY(record->kind == RECORD_CM)) {
    cm_deliver(data);
    return;
  }
  struct qp *qp = qps[record->qp];
  if (!qp || RELAXED(qp->shared->epoch) != record->epoch || context_of(qp->verbs.context)->dead)
    return;
  if (record->kind == RECORD_RECEIVE) {
    deliver_receive(qp, record, data);
  } else if (record->kind == RECORD_DATAGRAM) {
    datagram_deliver(qp, record, data);
  } else {
    qp_raise(qp, record->code);
    qp_fail(qp);
  }
}
