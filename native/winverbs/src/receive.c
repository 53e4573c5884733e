/* Receive queues, and IWVSharedReceiveQueue. */
#include "standin.h"

void receive_queue_init(struct receive_queue *queue, SIZE_T depth, SIZE_T max_sge) {
  *queue = (struct receive_queue){
      .ring = allocate(depth, sizeof *queue->ring), .depth = depth, .max_sge = max_sge};
}

HRESULT receive_queue_add(struct receive_queue *queue, UINT64 id, const WV_SGE *list,
                          SIZE_T count) {
  if (count > queue->max_sge || queue->waiting + queue->unpolled >= queue->depth)
    return WV_INSUFFICIENT_RESOURCES;
  struct receive *receive = &queue->ring[(queue->head + queue->waiting++) % queue->depth];
  receive->id = id;
  receive->count = (UINT32)count;
  for (SIZE_T i = 0; i < count; i++) receive->list[i] = list[i];
  return WV_SUCCESS;
}

struct receive_queue *receives_of(struct qp *qp) {
  return qp->srq ? &qp->srq->queue : &qp->receives;
}

/* NULL if none waits. The result is good until the lock is released. */
const struct receive *receive_take(struct qp *qp) {
  struct receive_queue *queue = receives_of(qp);
  if (!queue->waiting) return NULL;
  const struct receive *receive = &queue->ring[queue->head];
  queue->head = (queue->head + 1) % queue->depth;
  queue->waiting--;
  if (qp->srq && queue->waiting < qp->srq->limit) {
    qp->srq->limit = 0;
    requests_finish(qp->srq, SRQ_LIMIT, NT_SRQ_LIMIT);
  }
  return receive;
}

static struct device *device_of(const struct srq *srq) {
  return ((struct domain *)srq->base.parent)->device;
}

static HRESULT Query(void *self, SIZE_T *depth, SIZE_T *max_sge, SIZE_T *limit) {
  METHOD(srq, srq, SRQ);
  VERB("SharedReceiveQueue.Query", device_of(srq));
  *depth = srq->queue.depth;
  *max_sge = srq->queue.max_sge;
  *limit = srq->limit;
  return WV_SUCCESS;
}

/* The driver always asks for a resize too, which both adapters refuse. */
static HRESULT Modify(void *self, SIZE_T depth, SIZE_T limit) {
  METHOD(srq, srq, SRQ);
  VERB("SharedReceiveQueue.Modify", device_of(srq));
  (void)depth, (void)limit;
  return VERB_FAILED;
}

static HRESULT PostReceive(void *self, UINT64 id, WV_SGE *list, SIZE_T count) {
  METHOD(srq, srq, SRQ);
  HRESULT result = receive_queue_add(&srq->queue, id, list, count);
  if (srq->queue.waiting == 1) retry_stalled();
  return result;
}

static HRESULT Notify(void *self, OVERLAPPED *overlapped) {
  METHOD(srq, srq, SRQ);
  FALLIBLE("SharedReceiveQueue.Notify", from_kernel(WV_NO_MEMORY));
  return request_return(request_begin(srq, SRQ_LIMIT, overlapped));
}

static const IWVSharedReceiveQueue methods = {
    OVERLAPPED_METHODS,         .Query = Query,   .Modify = Modify,
    .PostReceive = PostReceive, .Notify = Notify,
};

static void destroy(void *self) {
  free(((struct srq *)self)->queue.ring);
}

HRESULT CreateSharedReceiveQueue(void *self, SIZE_T depth, SIZE_T max_sge, SIZE_T limit,
                                 void **out) {
  METHOD(domain, domain, DOMAIN);
  VERB("ProtectionDomain.CreateSharedReceiveQueue", domain->device);
  if (!depth || depth > MAX_WR || max_sge > MAX_SGE || limit > depth) return VERB_FAILED;
  struct srq *srq =
      object_new(sizeof *srq, SRQ, &methods, &IID_IWVSharedReceiveQueue, domain, destroy);
  receive_queue_init(&srq->queue, depth, max(max_sge, 1));
  srq->limit = limit;
  *out = srq;
  return WV_SUCCESS;
}
