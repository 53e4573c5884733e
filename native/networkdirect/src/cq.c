/* IND2CompletionQueue. */
#include "link.h"

struct entry {
  ND2_RESULT result;
  struct qp *qp; /* NULL once it is released */
  bool is_receive;
  UINT64 retires;
};

struct cq {
  struct object base;
  struct entry *ring;
  ULONG size;
  UINT64 added, taken;
  /* How many results there had been at the last event, and at the last one that was solicited. */
  UINT64 notified, solicited;
  ULONG armed; /* ND_CQ_NOTIFY_ERRORS when not armed */
  bool overrun;
};

/* Adapters round up, and Microsoft's programs rely on that. */
static ULONG size_for(ULONG depth) {
  return 2u << (31 - __builtin_clz(depth));
}

static HRESULT overrun_status(void) {
  return mx ? ND_DATA_OVERRUN : ND_BUFFER_OVERFLOW;
}

/* Says whether a result that is still queued, and has ended no Notify, satisfies the armed one. */
static bool fires(struct cq *cq) {
  UINT64 last = cq->armed == ND_CQ_NOTIFY_ANY ? cq->added : cq->solicited;
  if (cq->armed == ND_CQ_NOTIFY_ERRORS || last <= max(cq->taken, cq->notified)) return false;
  cq->armed = ND_CQ_NOTIFY_ERRORS;
  cq->notified = cq->added;
  requests_finish(cq, NOTIFY, ND_SUCCESS);
  return true;
}

void cq_add(struct cq *cq, struct qp *qp, ND2_RESULT result, bool solicited) {
  if (cq->overrun || cq->added - cq->taken == cq->size) {
    cq->overrun = true;
    requests_finish(cq, ANY_WAIT, overrun_status());
    return;
  }
  bool is_receive = result.RequestType == Nd2RequestTypeReceive;
  result.QueuePairContext = qp->context;
  cq->ring[cq->added++ % cq->size] = (struct entry){result, qp, is_receive, qp->completed};
  if (solicited || result.Status != ND_SUCCESS) cq->solicited = cq->added;
  fires(cq);
}

static void free_slots(const struct entry *entry) {
  if (entry->is_receive)
    receives_of(entry->qp)->unpolled--;
  else
    entry->qp->retired = entry->retires;
}

/* The results of a released queue pair stay. */
void cq_detach(struct cq *cq, struct qp *qp) {
  for (UINT64 at = cq->taken; at < cq->added; at++) {
    struct entry *entry = &cq->ring[at % cq->size];
    if (entry->qp != qp) continue;
    free_slots(entry);
    entry->qp = NULL;
  }
}

static ULONG GetResults(void *self, ND2_RESULT *results, ULONG wanted) {
  METHOD(cq, cq, CQ);
  if (cq->taken == cq->added) links_run(false);
  ULONG count = 0;
  while (count < wanted && cq->taken < cq->added) {
    const struct entry *entry = &cq->ring[cq->taken++ % cq->size];
    results[count++] = entry->result;
    if (entry->qp) free_slots(entry);
  }
  return count;
}

static HRESULT Notify(void *self, ULONG type, OVERLAPPED *overlapped) {
  METHOD(cq, cq, CQ);
  check_overlapped(overlapped, __func__);
  VERB("CompletionQueue.Notify", cq);
  if (type > ND_CQ_NOTIFY_SOLICITED) return ND_INVALID_PARAMETER;
  if (cq->overrun) return overrun_status();
  if (type != ND_CQ_NOTIFY_ERRORS && cq->armed != ND_CQ_NOTIFY_ANY) cq->armed = type;
  if (type != ND_CQ_NOTIFY_ERRORS && fires(cq)) return ND_SUCCESS;
  request_begin(cq, type == ND_CQ_NOTIFY_ERRORS ? NOTIFY_ERROR : NOTIFY, overlapped);
  return ND_PENDING;
}

static HRESULT Resize(void *self, ULONG depth) {
  METHOD(cq, cq, CQ);
  if (mx) return E_NOTIMPL;
  VERB("CompletionQueue.Resize", cq);
  if (!depth || depth > MAX_CQ_DEPTH) return ND_INVALID_PARAMETER;
  if (depth < cq->added - cq->taken) return ND_BUFFER_OVERFLOW;
  ULONG size = size_for(depth);
  struct entry *ring = allocate(size, sizeof *ring);
  for (UINT64 at = cq->taken; at < cq->added; at++) ring[at % size] = cq->ring[at % cq->size];
  free(cq->ring);
  cq->ring = ring;
  cq->size = size;
  return ND_SUCCESS;
}

static void destroy(void *self) {
  free(((struct cq *)self)->ring);
}

HRESULT CreateCompletionQueue(void *self, REFIID iid, HANDLE file, ULONG depth, USHORT group,
                              KAFFINITY affinity, void **out) {
  static const IND2CompletionQueue methods = {
      OVERLAPPED_METHODS, .GetNotifyAffinity = GetNotifyAffinity, .Resize = Resize,
      .Notify = Notify, .GetResults = GetResults};
  static const struct class class = {
      CQ, sizeof(struct cq), &methods, &IID_IND2CompletionQueue, true, destroy};
  (void)group, (void)affinity;
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateCompletionQueue", adapter);
  if (!depth || depth > MAX_CQ_DEPTH) return INVALID_ARGUMENT(3);
  HRESULT result = instance_new(&class, adapter, iid, file, out);
  if (result != ND_SUCCESS) return result;
  struct cq *cq = *out;
  cq->size = size_for(depth);
  cq->ring = allocate(cq->size, sizeof *cq->ring);
  return ND_SUCCESS;
}
