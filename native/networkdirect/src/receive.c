/* Receive queues, and IND2SharedReceiveQueue. */
#include "link.h"

void receive_queue_init(struct receive_queue *queue, ULONG depth, ULONG max_sge) {
  *queue = (struct receive_queue){
      .ring = allocate(depth, sizeof *queue->ring), .depth = depth, .max_sge = max_sge};
}

HRESULT receive_queue_add(struct receive_queue *queue, void *context, const ND2_SGE *list,
                          ULONG count) {
  if (count > queue->max_sge) return ND_DATA_OVERRUN;
  if (queue->waiting + queue->unpolled >= queue->depth) return ND_NO_MORE_ENTRIES;
  struct receive *receive = &queue->ring[(queue->head + queue->waiting++) % queue->depth];
  receive->context = context;
  receive->count = count;
  for (ULONG i = 0; i < count; i++) receive->list[i] = list[i];
  return ND_SUCCESS;
}

struct receive_queue *receives_of(struct qp *qp) {
  return qp->srq ? &qp->srq->queue : &qp->receives;
}

static bool is_low(const struct srq *srq) {
  return srq->queue.waiting < srq->threshold;
}

bool receive_take(struct qp *qp, struct receive *out) {
  struct receive_queue *queue = receives_of(qp);
  if (!queue->waiting) return false;
  *out = queue->ring[queue->head];
  queue->head = (queue->head + 1) % queue->depth;
  queue->waiting--;
  queue->unpolled++;
  if (qp->srq && is_low(qp->srq)) requests_finish(qp->srq, NOTIFY, ND_SUCCESS);
  return true;
}

/* A 0 leaves that value as it is. */
static HRESULT Modify(void *self, ULONG depth, ULONG threshold) {
  METHOD(srq, srq, SRQ);
  if (mx) return E_NOTIMPL;
  VERB("SharedReceiveQueue.Modify", srq);
  struct receive_queue *queue = &srq->queue;
  if (depth > MAX_DEPTH) return INVALID_ARGUMENT(1);
  if (depth && depth < queue->waiting + queue->unpolled) return ND_BUFFER_OVERFLOW;
  if (threshold > (depth ? depth : queue->depth)) return INVALID_ARGUMENT(2);
  if (depth) {
    struct receive *ring = allocate(depth, sizeof *ring);
    for (ULONG i = 0; i < queue->waiting; i++)
      ring[i] = queue->ring[(queue->head + i) % queue->depth];
    free(queue->ring);
    queue->ring = ring;
    queue->depth = depth;
    queue->head = 0;
  }
  if (threshold) srq->threshold = threshold;
  return ND_SUCCESS;
}

static HRESULT Notify(void *self, OVERLAPPED *overlapped) {
  METHOD(srq, srq, SRQ);
  check_overlapped(overlapped, __func__);
  VERB("SharedReceiveQueue.Notify", srq);
  if (is_low(srq)) return ND_SUCCESS;
  request_begin(srq, NOTIFY, overlapped);
  return ND_PENDING;
}

static HRESULT Receive(void *self, void *context, const ND2_SGE *list, ULONG count) {
  METHOD(srq, srq, SRQ);
  HRESULT result = receive_queue_add(&srq->queue, context, list, count);
  if (srq->queue.waiting == 1) {
    EACH (qp, qp, QP) {
      if (qp->srq == srq) qp_run(qp); /* a send may have been waiting for it */
    }
    links_run(false);
  }
  return result;
}

static void destroy(void *self) {
  free(((struct srq *)self)->queue.ring);
}

HRESULT CreateSharedReceiveQueue(void *self, REFIID iid, HANDLE file, ULONG depth, ULONG sges,
                                 ULONG threshold, USHORT group, KAFFINITY affinity, void **out) {
  static const IND2SharedReceiveQueue methods = {
      OVERLAPPED_METHODS, .GetNotifyAffinity = GetNotifyAffinity, .Modify = Modify,
      .Notify = Notify, .Receive = Receive};
  static const struct class class = {
      SRQ, sizeof(struct srq), &methods, &IID_IND2SharedReceiveQueue, true, destroy};
  (void)group, (void)affinity;
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateSharedReceiveQueue", adapter);
  if (!depth || depth > MAX_DEPTH) return INVALID_ARGUMENT(3);
  if (sges > MAX_RECEIVE_SGE) return INVALID_ARGUMENT(4);
  if (threshold > depth) return INVALID_ARGUMENT(5);
  HRESULT result = instance_new(&class, adapter, iid, file, out);
  if (result != ND_SUCCESS) return result;
  struct srq *srq = *out;
  receive_queue_init(&srq->queue, depth, sges);
  srq->threshold = threshold;
  return ND_SUCCESS;
}
