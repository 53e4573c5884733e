/* IWVCompletionQueue. */
#include "standin.h"

enum { POLL_ERROR = -2 };

static struct entry *entry_at(struct cq *cq, SIZE_T index) {
  return &cq->ring[(cq->head + index) % cq->size];
}

static void free_slots(const struct entry *entry) {
  if (entry->completion.Opcode == WvReceive)
    receives_of(entry->qp)->unpolled--;
  else
    entry->qp->retired = entry->retires;
}

void cq_add(struct cq *cq, struct qp *qp, WV_COMPLETION completion, bool solicited) {
  if (cq->overrun || cq->count == cq->size) {
    cq->overrun = true;
    requests_finish(cq, ANY_WAIT, NT_CQ_ERROR);
    return;
  }
  completion.QpContext = qp->context;
  *entry_at(cq, cq->count++) = (struct entry){completion, qp, qp->executed};
  if (completion.Opcode == WvReceive) receives_of(qp)->unpolled++;
  if (cq->armed == WvCqNextCompletion ||
      (cq->armed == WvCqSolicited && (solicited || completion.Status != WvWcSuccess))) {
    cq->armed = WvCqError;
    requests_finish(cq, CQ_EVENT, WV_SUCCESS);
  }
}

/* mlx4 discards the completions of a queue pair that is destroyed. */
void cq_forget(struct cq *cq, struct qp *qp) {
  SIZE_T kept = 0;
  for (SIZE_T i = 0; i < cq->count; i++) {
    struct entry *entry = entry_at(cq, i);
    if (entry->qp == qp)
      free_slots(entry);
    else
      *entry_at(cq, kept++) = *entry;
  }
  cq->count = kept;
}

static SIZE_T Poll(void *self, WV_COMPLETION *out, SIZE_T wanted) {
  METHOD(cq, cq, CQ);
  if (cq->overrun && !cq->count) return (SIZE_T)POLL_ERROR;
  SIZE_T count = min(wanted, cq->count);
  for (SIZE_T i = 0; i < count; i++) {
    out[i] = entry_at(cq, i)->completion;
    free_slots(entry_at(cq, i));
  }
  cq->head = (cq->head + count) % cq->size;
  cq->count -= count;
  return count;
}

static HRESULT Resize(void *self, SIZE_T *entries) {
  METHOD(cq, cq, CQ);
  VERB("CompletionQueue.Resize", (struct device *)cq->base.parent);
  (void)entries;
  return VERB_FAILED; /* neither adapter's driver implements it */
}

/* Completions that are already queued raise no event. */
static HRESULT Notify(void *self, WV_CQ_NOTIFY_TYPE type, OVERLAPPED *overlapped) {
  METHOD(cq, cq, CQ);
  FALLIBLE("CompletionQueue.Notify", from_kernel(WV_NO_MEMORY));
  if (is_removed(cq)) return WV_NOT_FOUND;
  if (type > WvCqSolicited) return WV_INVALID_PARAMETER;
  struct request *request =
      request_begin(cq, type == WvCqError ? CQ_FAILURE : CQ_EVENT, overlapped);
  if (cq->overrun)
    request_finish(request, NT_CQ_ERROR);
  else if (type != WvCqError && cq->armed != WvCqNextCompletion)
    cq->armed = type;
  return request_return(request);
}

static HRESULT Peek(void *self, SIZE_T *entries) {
  (void)self, (void)entries;
  violation(__func__, "the real library calls a null pointer");
}

static HRESULT BatchNotify(void *self, SIZE_T entries, OVERLAPPED *overlapped) {
  (void)self, (void)entries, (void)overlapped;
  violation(__func__, "the real library calls a null pointer");
}

static const IWVCompletionQueue methods = {
    OVERLAPPED_METHODS, .Resize = Resize,           .Peek = Peek,
    .Notify = Notify,   .BatchNotify = BatchNotify, .Poll = Poll,
};

static void destroy(void *self) {
  free(((struct cq *)self)->ring);
}

struct cq *cq_new(struct device *device, SIZE_T size) {
  struct cq *cq = object_new(sizeof *cq, CQ, &methods, &IID_IWVCompletionQueue, device, destroy);
  cq->ring = allocate(size, sizeof *cq->ring);
  cq->size = size;
  return cq;
}
