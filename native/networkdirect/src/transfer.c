/* Carries out posted requests: the adapter's work at both ends of a link. */
#include "link.h"

/* How long requests are sent again to a queue pair that has stopped. */
enum { RETRY_MILLISECONDS = 300, MEANINGLESS_LENGTH = 0x0BADBEEF };

#define READ_SINK (ND_MR_FLAG_ALLOW_LOCAL_WRITE | ND_MR_FLAG_RDMA_READ_SINK)

/* Copies between bytes and a part of a list: into the list if `flags` asks for a right, and else
 * out of it. */
static bool copy(const struct qp *qp, const ND2_SGE *list, ULONG offset, void *bytes, ULONG length,
                 ULONG flags) {
  for (char *at = bytes; length; list++) {
    if (offset >= list->BufferLength) {
      offset -= list->BufferLength;
      continue;
    }
    if (!allows_local(qp, list, flags)) return false;
    ULONG step = min(length, list->BufferLength - offset);
    char *memory = (char *)list->Buffer + offset;
    memcpy(flags ? memory : at, flags ? at : memory, step);
    at += step;
    length -= step;
    offset = 0;
  }
  return true;
}

static struct work *work_at(const struct qp *qp, UINT64 number) {
  return &qp->work[number % qp->depth];
}

static void complete_work(struct qp *qp, HRESULT status) {
  const struct work *work = work_at(qp, qp->completed++);
  qp->read_bytes = 0;
  if (status != ND_SUCCESS || !(work->flags & ND_OP_FLAG_SILENT_SUCCESS))
    cq_add(qp->initiator_cq, qp,
           (ND2_RESULT){status, MEANINGLESS_LENGTH, NULL, work->context, work->type}, false);
}

static void complete_receive(struct qp *qp, HRESULT status, ULONG length, bool solicited) {
  qp->is_filling = false;
  cq_add(qp->receive_cq, qp,
         (ND2_RESULT){status, length, NULL, qp->filling.context, Nd2RequestTypeReceive}, solicited);
}

void qp_fail(struct qp *qp) {
  if (!qp->failed && qp->connector && qp->connector->link) {
    qp->connector->link->ours->stopped = true;
    link_signal(qp->connector->link);
  }
  qp->failed = true;
  if (adapter_of(qp)->removed) return; /* nothing is left to write results */
  while (qp->completed < qp->posted) complete_work(qp, ND_CANCELED);
  while (qp->is_filling || (!qp->srq && receive_take(qp, &qp->filling)))
    complete_receive(qp, ND_CANCELED, MEANINGLESS_LENGTH, false);
}

static void fail_work(struct qp *qp, HRESULT status) {
  complete_work(qp, status);
  qp_fail(qp);
}

/* The steps of the responder return ND_PENDING to be tried again, or else the requester's status.
 */
static HRESULT serve_send(struct qp *qp, const struct frame *frame) {
  if (!qp->is_filling && !(qp->is_filling = receive_take(qp, &qp->filling)))
    return qp->srq && !mx ? ND_PENDING : ND_IO_TIMEOUT;
  UINT64 room = 0;
  for (ULONG i = 0; i < qp->filling.count; i++) room += qp->filling.list[i].BufferLength;
  if (frame->total > room) {
    complete_receive(qp, mx ? ND_DATA_OVERRUN : ND_BUFFER_OVERFLOW, MEANINGLESS_LENGTH, false);
    return mx ? ND_REQUEST_ABORTED : ND_REMOTE_ERROR;
  }
  if (!copy(qp, qp->filling.list, frame->offset, (void *)(frame + 1), frame->length,
            ND_MR_FLAG_ALLOW_LOCAL_WRITE)) {
    complete_receive(qp, ND_ACCESS_VIOLATION, MEANINGLESS_LENGTH, false);
    return mx ? ND_DATA_ERROR : ND_REMOTE_ERROR;
  }
  if (frame->offset + frame->length == frame->total)
    complete_receive(qp, ND_SUCCESS, frame->total,
                     frame->flags & ND_OP_FLAG_SEND_AND_SOLICIT_EVENT);
  return ND_SUCCESS;
}

static HRESULT serve_read(struct qp *qp, struct ring *answers, const struct frame *frame,
                          bool *moved) {
  while (qp->served_bytes < frame->total) {
    struct frame *answer = ring_reserve(answers, frame->total - qp->served_bytes);
    if (!answer) return ND_PENDING;
    memcpy(answer + 1, (char *)frame->address + qp->served_bytes, answer->length);
    qp->served_bytes += answer->length;
    ring_commit(answers, answer);
    *moved = true;
  }
  qp->served_bytes = 0;
  return ND_SUCCESS;
}

/* The adapter claims in-order DMA, so a program may watch the last byte. memcpy keeps no order. */
static void store_last_byte_last(char *target, const char *bytes, ULONG length) {
  memcpy(target, bytes, length - 1);
  __atomic_store_n(target + length - 1, bytes[length - 1], __ATOMIC_SEQ_CST);
}

static HRESULT serve_frame(struct qp *qp, struct link *link, const struct frame *frame,
                           bool *moved) {
  bool is_read = frame->type == Nd2RequestTypeRead;
  if (frame->type == Nd2RequestTypeSend) return serve_send(qp, frame);
  if (is_read && !qp->inbound) return mx ? ND_REQUEST_ABORTED : ND_REMOTE_ERROR;
  if (!allows_remote(qp, frame->token, frame->address, frame->total,
                     is_read ? ND_MR_FLAG_ALLOW_REMOTE_READ : ND_MR_FLAG_ALLOW_REMOTE_WRITE))
    return mx ? ND_ACCESS_VIOLATION : ND_REMOTE_ERROR;
  if (is_read) return serve_read(qp, &link->ours->answers, frame, moved);
  if (frame->length)
    store_last_byte_last((char *)frame->address + frame->offset, (const char *)(frame + 1),
                         frame->length);
  return ND_SUCCESS;
}

static void serve(struct qp *qp, struct link *link, bool *moved) {
  for (const struct frame *frame;
       !link->ours->refusal && (frame = ring_peek(&link->theirs->requests));) {
    HRESULT status = serve_frame(qp, link, frame, moved);
    if (status == ND_PENDING) return;
    *moved = true;
    if (status != ND_SUCCESS) {
      link->ours->refusal = status;
      if (status != ND_IO_TIMEOUT) qp_fail(qp); /* a missing receive fails only the sender */
      return;
    }
    if (frame->type == Nd2RequestTypeRead || frame->offset + frame->length == frame->total)
      link->ours->served++;
    ring_consume(&link->theirs->requests, frame);
  }
}

/* False if the read still lacks bytes, or has failed. */
static bool take_answers(struct qp *qp, struct ring *answers, const struct work *work,
                         bool *moved) {
  for (const struct frame *frame; qp->read_bytes < work->length && (frame = ring_peek(answers));) {
    if (!copy(qp, work->list, qp->read_bytes, (void *)(frame + 1), frame->length, READ_SINK)) {
      fail_work(qp, ND_ACCESS_VIOLATION);
      return false;
    }
    qp->read_bytes += frame->length;
    ring_consume(answers, frame);
    *moved = true;
  }
  return qp->read_bytes == work->length;
}

/* The peer counts a request as served before it sets a refusal or stops, so those are read first.
 */
static void collect(struct qp *qp, struct link *link, bool *moved) {
  bool stopped = link->theirs->stopped;
  HRESULT refusal = link->theirs->refusal;
  UINT64 served = link->theirs->served;
  while (qp->completed < qp->sent) {
    const struct work *work = work_at(qp, qp->completed);
    if ((work->type == Nd2RequestTypeRead &&
         !take_answers(qp, &link->theirs->answers, work, moved)) ||
        qp->completed >= served)
      break;
    complete_work(qp, ND_SUCCESS);
  }
  if (qp->completed == qp->posted || qp->completed < served) return;
  if (stopped && !qp->give_up_at) qp->give_up_at = GetTickCount64() + RETRY_MILLISECONDS;
  if (refusal)
    fail_work(qp, refusal);
  else if (stopped && GetTickCount64() >= qp->give_up_at)
    fail_work(qp, ND_IO_TIMEOUT);
}

/* A bind or an invalidation travels as an empty frame, which keeps its result in order. */
static HRESULT transmit_part(struct qp *qp, struct ring *ring, const struct work *work) {
  bool is_read = work->type == Nd2RequestTypeRead;
  if (is_read && !qp->outbound) return ND_INVALID_DEVICE_REQUEST;
  struct frame *frame = ring_reserve(ring, is_read ? 0 : work->length - qp->sent_bytes);
  if (!frame) return ND_PENDING;
  *frame = (struct frame){work->address, work->type,     work->flags,  work->token,
                          work->length,  qp->sent_bytes, frame->length};
  if (work->flags & ND_OP_FLAG_INLINE)
    memcpy(frame + 1, work->bytes + qp->sent_bytes, frame->length);
  else if (!copy(qp, work->list, qp->sent_bytes, frame + 1, frame->length, 0))
    return ND_ACCESS_VIOLATION;
  qp->sent_bytes += frame->length;
  if (is_read || qp->sent_bytes == work->length) {
    qp->sent_bytes = 0;
    qp->sent++;
  }
  ring_commit(ring, frame);
  return ND_SUCCESS;
}

static void transmit(struct qp *qp, struct link *link, bool *moved) {
  while (!qp->failed && qp->sent < qp->posted) {
    const struct work *work = work_at(qp, qp->sent);
    bool is_oldest = qp->sent == qp->completed;
    if (work->flags & ND_OP_FLAG_READ_FENCE && !is_oldest) return;
    HRESULT status = transmit_part(qp, &link->ours->requests, work);
    if (status != ND_SUCCESS) {
      if (status != ND_PENDING && is_oldest) fail_work(qp, status);
      return;
    }
    *moved = true;
  }
}

void qp_run(struct qp *qp) {
  if (qp->failed) qp_fail(qp);
  if (qp->failed || !qp->connected || !qp->connector || adapter_of(qp)->removed) return;
  struct link *link = qp->connector->link;
  bool moved = false;
  collect(qp, link, &moved);
  if (!qp->failed) serve(qp, link, &moved);
  transmit(qp, link, &moved);
  if (moved) link_signal(link);
}
