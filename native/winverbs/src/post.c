/* Queue pairs: the methods that post work. */
#include "standin.h"

static bool is_well_formed(const struct qp *qp, const WV_SEND_REQUEST *request) {
  static const WV_OPCODE last_opcode[] = {
      [WvQpTypeRc] = WvFetchAdd, [WvQpTypeUc] = WvRdmaWrite, [WvQpTypeUd] = WvSend};
  DWORD allowed = WV_SEND_FENCE | WV_SEND_SIGNALED | WV_SEND_SOLICITED;
  if (request->Opcode <= WvRdmaWrite) allowed |= WV_SEND_IMMEDIATE | WV_SEND_INLINE;
  return request->Opcode <= last_opcode[qp->attributes.QpType] && !(request->Flags & ~allowed);
}

static WV_NETWORK_ROUTE route_of(const struct qp *qp, ULONG_PTR key) {
  EACH (address_handle, handle, ADDRESS_HANDLE) {
    if (handle->key == key && handle->base.parent->parent == &qp->domain->device->base)
      return handle->vector.Route;
  }
  violation("PostSend", "AhKey is not the key of a live address handle on this device");
}

static HRESULT enqueue(struct qp *qp, const WV_SEND_REQUEST *request) {
  const WV_QP_ATTRIBUTES *limits = &qp->attributes;
  if (limits->QpState < WvQpStateRts || !is_well_formed(qp, request)) return WV_INVALID_PARAMETER;
  if (qp->posted - qp->retired >= limits->SendDepth || request->nSge > limits->SendSge)
    return WV_INSUFFICIENT_RESOURCES;
  struct send *send = &qp->sends[qp->posted % limits->SendDepth];
  send->request = *request;
  send->length = 0;
  for (UINT32 i = 0; i < request->nSge; i++) {
    const WV_SGE *piece = &request->pSgl[i];
    if (!(request->Flags & WV_SEND_INLINE))
      send->list[i] = *piece;
    else if (send->length + piece->Length > limits->MaxInlineSend)
      return WV_INVALID_PARAMETER;
    else if (piece->Length)
      memcpy(send->bytes + send->length, piece->pAddress, piece->Length);
    send->length += piece->Length;
  }
  if (limits->QpType == WvQpTypeUd) send->route = route_of(qp, request->Wr.Datagram.AhKey);
  qp->posted++;
  qp->ever_posted = true;
  return WV_SUCCESS;
}

static HRESULT PostSend(void *self, WV_SEND_REQUEST *request, WV_SEND_REQUEST **failed) {
  METHOD(qp, qp, QP);
  HRESULT result = WV_SUCCESS;
  while (request && (result = enqueue(qp, request)) == WV_SUCCESS) request = request->pNext;
  if (request && failed) *failed = request;
  qp_run(qp);
  return result;
}

static HRESULT PostReceive(void *self, UINT64 id, WV_SGE *list, SIZE_T count) {
  METHOD(qp, qp, QP);
  if (qp->srq || qp->attributes.QpState == WvQpStateReset) return WV_INVALID_PARAMETER;
  HRESULT result = receive_queue_add(&qp->receives, id, list, count);
  qp->ever_posted |= result == WV_SUCCESS;
  if (qp->attributes.QpState == WvQpStateError)
    qp_run(qp);
  else if (qp->receives.waiting == 1)
    retry_stalled();
  return result;
}

static HRESULT post_one(void *self, WV_OPCODE opcode, UINT64 id, WV_SGE *list, SIZE_T count,
                        DWORD flags, WV_SEND_REQUEST request) {
  request.Opcode = opcode;
  request.WrId = id;
  request.pSgl = list;
  request.nSge = (UINT32)min(count, MAX_SGE + 1);
  request.Flags = flags;
  return PostSend(self, &request, NULL);
}

static HRESULT Send(void *self, UINT64 id, WV_SGE *list, SIZE_T count, DWORD flags,
                    NET32 immediate) {
  return post_one(self, WvSend, id, list, count, flags,
                  (WV_SEND_REQUEST){.ImmediateData = immediate});
}

static HRESULT Read(void *self, UINT64 id, WV_SGE *list, SIZE_T count, DWORD flags, NET64 address,
                    NET32 rkey) {
  return post_one(self, WvRdmaRead, id, list, count, flags,
                  (WV_SEND_REQUEST){.Wr.Rdma = {address, rkey}});
}

static HRESULT Write(void *self, UINT64 id, WV_SGE *list, SIZE_T count, DWORD flags,
                     NET32 immediate, NET64 address, NET32 rkey) {
  return post_one(self, WvRdmaWrite, id, list, count, flags,
                  (WV_SEND_REQUEST){.ImmediateData = immediate, .Wr.Rdma = {address, rkey}});
}

static HRESULT CompareExchange(void *self, UINT64 id, WV_SGE *piece, DWORD flags, NET64 compare,
                               NET64 exchange, NET64 address, NET32 rkey) {
  return post_one(self, WvCompareExchange, id, piece, 1, flags,
                  (WV_SEND_REQUEST){.Wr.CompareExchange = {address, rkey, compare, exchange}});
}

static HRESULT FetchAdd(void *self, UINT64 id, WV_SGE *piece, DWORD flags, NET64 value,
                        NET64 address, NET32 rkey) {
  return post_one(self, WvFetchAdd, id, piece, 1, flags,
                  (WV_SEND_REQUEST){.Wr.FetchAdd = {address, rkey, value, 0}});
}

static HRESULT BindMemoryWindow(void *self, void *window, UINT64 id, UINT32 lkey, DWORD access,
                                DWORD flags, void *buffer, SIZE_T length, NET32 *rkey) {
  (void)self, (void)window, (void)id, (void)lkey, (void)access, (void)flags, (void)buffer,
      (void)length, (void)rkey;
  return E_NOTIMPL;
}

static HRESULT SendDatagram(void *self, UINT64 id, ULONG_PTR key, WV_SGE *piece, DWORD flags,
                            NET32 qpn, NET32 qkey) {
  return post_one(self, WvSend, id, piece, 1, flags,
                  (WV_SEND_REQUEST){.Wr.Datagram = {key, qpn, qkey}});
}

static HRESULT SendDatagramMessage(void *self, WV_SEND_DATAGRAM *send) {
  return post_one(
      self, WvSend, send->WrId, send->pSgl, send->nSge, send->Flags,
      (WV_SEND_REQUEST){.ImmediateData = send->ImmediateData,
                        .Wr.Datagram = {send->AhKey, send->DestinationQpn, send->DestinationQkey}});
}

#define QUEUE_PAIR_METHODS                                                \
  OVERLAPPED_METHODS, .Query = QueryQueuePair, .Modify = ModifyQueuePair, \
                      .PostReceive = PostReceive, .PostSend = PostSend

const IWVQueuePair plain_qp_methods = {QUEUE_PAIR_METHODS};

const IWVConnectQueuePair connect_qp_methods = {
    QUEUE_PAIR_METHODS,
    .Send = Send,
    .Read = Read,
    .Write = Write,
    .CompareExchange = CompareExchange,
    .FetchAdd = FetchAdd,
    .BindMemoryWindow = BindMemoryWindow,
};

const IWVDatagramQueuePair datagram_qp_methods = {
    QUEUE_PAIR_METHODS,
    .Send = SendDatagram,
    .SendMessage = SendDatagramMessage,
    .AttachMulticast = AttachMulticast,
    .DetachMulticast = DetachMulticast,
};
