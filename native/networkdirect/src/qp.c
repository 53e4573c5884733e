/* IND2QueuePair: creation, and the methods that post. */
#include "link.h"

static HRESULT check_post(const struct qp *qp, ULONG flags, ULONG own_flags) {
  if (flags & ~(own_flags | ND_OP_FLAG_SILENT_SUCCESS | ND_OP_FLAG_READ_FENCE))
    return ND_INVALID_PARAMETER;
  if (!qp->connected && !mx) return ND_CONNECTION_INVALID;
  if (!qp->connected && !qp->failed)
    violation("QueuePair", "this provider does not check that it is connected");
  return qp->posted - qp->retired < qp->depth ? ND_SUCCESS : ND_NO_MORE_ENTRIES;
}

static struct work *next_work(struct qp *qp, ND2_REQUEST_TYPE type, void *context, ULONG flags) {
  struct work *work = &qp->work[qp->posted % qp->depth];
  work->type = type;
  work->context = context;
  work->flags = flags;
  work->count = work->length = 0;
  return work;
}

static HRESULT commit(struct qp *qp) {
  qp->posted++;
  qp_run(qp);
  links_run(false);
  return ND_SUCCESS;
}

static HRESULT post(void *self, ND2_REQUEST_TYPE type, void *context, const ND2_SGE *list,
                    ULONG count, UINT64 address, UINT32 token, ULONG flags) {
  METHOD(qp, qp, QP);
  bool is_read = type == Nd2RequestTypeRead, is_inline = flags & ND_OP_FLAG_INLINE;
  HRESULT result =
      check_post(qp, flags,
                 (is_read ? 0 : ND_OP_FLAG_INLINE) |
                     (type == Nd2RequestTypeSend ? ND_OP_FLAG_SEND_AND_SOLICIT_EVENT : 0));
  if (result != ND_SUCCESS) return result;
  if ((count > qp->max_sge && (mx || !is_inline)) || (is_read && count > MAX_READ_SGE))
    return ND_DATA_OVERRUN;
  struct work *work = next_work(qp, type, context, flags);
  for (ULONG i = 0; i < count; i++) {
    UINT64 end = (UINT64)work->length + list[i].BufferLength;
    if (is_inline && end > qp->max_inline)
      violation("QueuePair", "too much inline data, at which one provider follows a null pointer");
    if (end > MAX_TRANSFER) return ND_BUFFER_OVERFLOW;
    if (is_inline)
      memcpy(work->bytes + work->length, list[i].Buffer, list[i].BufferLength);
    else
      work->list[work->count++] = list[i];
    work->length = (ULONG)end;
  }
  work->address = address;
  work->token = token;
  return commit(qp);
}

static HRESULT Send(void *self, void *context, const ND2_SGE *list, ULONG count, ULONG flags) {
  return post(self, Nd2RequestTypeSend, context, list, count, 0, 0, flags);
}

static HRESULT Read(void *self, void *context, const ND2_SGE *list, ULONG count, UINT64 address,
                    UINT32 token, ULONG flags) {
  return post(self, Nd2RequestTypeRead, context, list, count, address, token, flags);
}

static HRESULT Write(void *self, void *context, const ND2_SGE *list, ULONG count, UINT64 address,
                     UINT32 token, ULONG flags) {
  return post(self, Nd2RequestTypeWrite, context, list, count, address, token, flags);
}

static HRESULT Bind(void *self, void *context, void *region, void *window, const void *buffer,
                    SIZE_T bytes, ULONG flags) {
  METHOD(qp, qp, QP);
  HRESULT result = check_post(qp, flags, ND_OP_FLAG_ALLOW_READ | ND_OP_FLAG_ALLOW_WRITE);
  if (result == ND_SUCCESS) result = window_bind(qp, window, region, (UINT64)buffer, bytes, flags);
  if (result != ND_SUCCESS) return result;
  next_work(qp, Nd2RequestTypeBind, context, flags);
  return commit(qp);
}

static HRESULT Invalidate(void *self, void *context, void *window, ULONG flags) {
  METHOD(qp, qp, QP);
  if (mx && flags & ND_OP_FLAG_SILENT_SUCCESS)
    violation(__func__, "this provider revokes a window only when the result is polled");
  HRESULT result = check_post(qp, flags, 0);
  if (result == ND_SUCCESS) result = window_invalidate(qp, window);
  if (result != ND_SUCCESS) return result;
  next_work(qp, Nd2RequestTypeInvalidate, context, flags);
  return commit(qp);
}

static HRESULT Receive(void *self, void *context, const ND2_SGE *list, ULONG count) {
  METHOD(qp, qp, QP);
  if (qp->srq) return ND_INVALID_DEVICE_REQUEST;
  HRESULT result = receive_queue_add(&qp->receives, context, list, count);
  if (qp->failed) qp_fail(qp);
  return result;
}

static HRESULT Flush(void *self) {
  METHOD(qp, qp, QP);
  FALLIBLE("QueuePair.Flush", ND_INSUFFICIENT_RESOURCES);
  qp_fail(qp);
  links_run(false);
  return ND_SUCCESS;
}

static void destroy(void *self) {
  struct qp *qp = self;
  if (qp->connector) {
    struct connector *connector = qp->connector;
    connector_leave(connector);
    connector->qp = NULL;
  }
  cq_detach(qp->receive_cq, qp);
  cq_detach(qp->initiator_cq, qp);
  free(qp->work);
  free(qp->receives.ring);
  drop(qp->receive_cq);
  drop(qp->initiator_cq);
  drop(qp->srq);
}

static bool is_of(struct adapter *adapter, void *pointer, enum kind kind) {
  return adapter_of(object_of(pointer, kind, "CreateQueuePair")) == adapter;
}

/* `wanted` holds the arguments. */
static HRESULT create(struct adapter *adapter, REFIID iid, struct qp wanted, void **out) {
  static const IND2QueuePair methods = {
      UNKNOWN_METHODS, .Flush = Flush,           .Send = Send, .Receive = Receive,
      .Bind = Bind,    .Invalidate = Invalidate, .Read = Read, .Write = Write};
  static const struct class class = {QP,     sizeof(struct qp), &methods, &IID_IND2QueuePair, false,
                                     destroy};
  if (!is_of(adapter, wanted.receive_cq, CQ)) return INVALID_ARGUMENT(2);
  if (!is_of(adapter, wanted.initiator_cq, CQ)) return INVALID_ARGUMENT(3);
  if (wanted.depth > MAX_DEPTH) return INVALID_ARGUMENT(6);
  if (wanted.max_sge > MAX_INITIATOR_SGE) return INVALID_ARGUMENT(wanted.srq ? 7 : 8);
  if (wanted.max_inline > MAX_INLINE) return INVALID_ARGUMENT(wanted.srq ? 8 : 9);
  HRESULT result = instance_new(&class, adapter, iid, NULL, out);
  if (result != ND_SUCCESS) return result;
  struct qp *qp = *out;
  wanted.base = qp->base;
  *qp = wanted;
  hold(qp->receive_cq);
  hold(qp->initiator_cq);
  hold(qp->srq);
  qp->work = allocate(qp->depth, sizeof *qp->work);
  return ND_SUCCESS;
}

HRESULT CreateQueuePair(void *self, REFIID iid, void *receive_cq, void *initiator_cq, void *context,
                        ULONG receive_depth, ULONG initiator_depth, ULONG receive_sges,
                        ULONG initiator_sges, ULONG inline_bytes, void **out) {
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateQueuePair", adapter);
  if (receive_depth > MAX_DEPTH) return INVALID_ARGUMENT(5);
  if (receive_sges > MAX_RECEIVE_SGE) return INVALID_ARGUMENT(7);
  struct qp wanted = {.receive_cq = receive_cq,
                      .initiator_cq = initiator_cq,
                      .context = context,
                      .depth = initiator_depth,
                      .max_sge = initiator_sges,
                      .max_inline = inline_bytes};
  HRESULT result = create(adapter, iid, wanted, out);
  if (result == ND_SUCCESS)
    receive_queue_init(&((struct qp *)*out)->receives, receive_depth, receive_sges);
  return result;
}

HRESULT CreateQueuePairWithSrq(void *self, REFIID iid, void *receive_cq, void *initiator_cq,
                               void *shared, void *context, ULONG initiator_depth,
                               ULONG initiator_sges, ULONG inline_bytes, void **out) {
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateQueuePairWithSrq", adapter);
  if (!is_of(adapter, shared, SRQ)) return INVALID_ARGUMENT(4);
  struct qp wanted = {.receive_cq = receive_cq,
                      .initiator_cq = initiator_cq,
                      .srq = shared,
                      .context = context,
                      .depth = initiator_depth,
                      .max_sge = initiator_sges,
                      .max_inline = inline_bytes};
  return create(adapter, iid, wanted, out);
}
