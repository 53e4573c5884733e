// Work that a NIC finishes some time after the call that caused it. Only profiles use this.
#include "verbs/verbs.h"

// A read whose data has been fetched, but is not in the caller's buffer yet.
struct pending_read {
  struct pending_read *next;
  struct ibv_send_wr wr;
  struct ibv_sge sge;
  int status;
  char data[];
};

struct late_receive {
  struct late_receive *next;
  struct completion completion;
};

#define SHORT_DELAY (20 * MICROSECOND)
#define LONG_DELAY (5 * MILLISECOND)

static struct link delayed_qps = EMPTY_LIST(delayed_qps);

void delayed_reset(void) {
  list_init(&delayed_qps);
}

static void schedule(struct qp *qp) {
  if (!list_empty(&qp->delayed)) return;
  list_append(&delayed_qps, &qp->delayed);
  qp->delayed_since = now();
  node_retry_at(qp->delayed_since + SHORT_DELAY);
}

static void finish_oldest_read(struct qp *qp, bool report) {
  struct pending_read *read = qp->first_read;
  qp->first_read = read->next;
  qp->pending_reads--;
  int status = read->status;
  if (report && !status) {
    struct span from, to;
    span_of(&from, read->data, read->sge.length);
    span_resolve(&to, self.segment, qp->shared->domain, &read->sge, 1, IBV_ACCESS_REMOTE_WRITE,
                 read->sge.length);
    if (to.whole < read->sge.length || !span_copy(&to, &from, to.whole))
      status = IBV_WC_LOC_PROT_ERR;
  }
  if (report) send_report(qp, &read->wr, read->sge.length, status, NULL);
  free(read);
}

void reads_finish(struct qp *qp, bool report) {
  while (qp->first_read) finish_oldest_read(qp, report);
}

// Whether a pending read has failed, so that the peer takes nothing more from this connection.
bool reads_failed(const struct qp *qp) {
  return qp->first_read && qp->last_read->status;
}

// iWARP: fetches the data now and places it later, so that later sends and writes complete first.
// Returns PENDING, a completion status, or why the request must wait.
int read_start(struct qp *qp, struct request *request) {
  if (qp->pending_reads >= qp->attr.max_rd_atomic) finish_oldest_read(qp, true);
  if (qp->attr.qp_state != IBV_QPS_RTS) return IBV_WC_WR_FLUSH_ERR;
  struct pending_read *read = malloc(sizeof *read + request->length);
  if (!read) return CONGESTED;
  *read = (struct pending_read){.wr = *request->wr};
  if (request->wr->num_sge) read->sge = request->wr->sg_list[0];
  span_of(&request->local, read->data, request->length);
  int result = read->status = reads_failed(qp) ? IBV_WC_WR_FLUSH_ERR : responder_visit(qp, request);
  if (result < 0) {
    free(read);
    return result;
  }
  *(qp->first_read ? &qp->last_read->next : &qp->first_read) = read;
  qp->last_read = read;
  qp->pending_reads++;
  schedule(qp);
  return PENDING;
}

static bool hold_receive(struct qp *qp, const struct completion *completion) {
  struct late_receive *late = completion->wc.opcode & IBV_WC_RECV ? malloc(sizeof *late) : NULL;
  if (!late) return false;
  *late = (struct late_receive){qp->late_receives, *completion};
  qp->late_receives = late;
  return true;
}

// mlx5: a failed queue pair completes the shared receives that it took only by the time of
// IBV_EVENT_QP_LAST_WQE_REACHED. Those that nobody has polled yet stand in for them.
void drain_start(struct qp *qp) {
  cq_remove(qp->verbs.recv_cq, qp, hold_receive);
  qp->draining = true;
  schedule(qp);
}

static void finish_drain(struct qp *qp, bool report) {
  for (struct late_receive *late; (late = qp->late_receives); free(late)) {
    qp->late_receives = late->next;
    if (report) {
      cq_push(qp->verbs.recv_cq, &late->completion, true);
    } else {
      completion_discard(&late->completion);
    }
  }
  if (report && qp->draining) qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
  qp->draining = false;
}

void delayed_discard(struct qp *qp) {
  reads_finish(qp, false);
  finish_drain(qp, false);
  list_remove(&qp->delayed);
}

// Reads wait until the completions that overtook them have been polled, but not for long.
void delayed_run(uint64_t time) {
  EACH (at, &delayed_qps) {
    struct qp *qp = OWNER(at, struct qp, delayed);
    struct cq *cq = (struct cq *)qp->verbs.send_cq;
    bool waits_long = qp->draining || cq->head != cq->tail;
    if (time < qp->delayed_since + (waits_long ? LONG_DELAY : SHORT_DELAY)) {
      node_retry_at(time + SHORT_DELAY);
      continue;
    }
    list_remove(&qp->delayed);
    reads_finish(qp, true);
    finish_drain(qp, true);
  }
}
