/* Queue pairs: creation, states and multicast groups. */
#include "standin.h"

static void destroy(void *self) {
  struct qp *qp = self;
  cq_forget(qp->send_cq, qp);
  cq_forget(qp->receive_cq, qp);
  free(qp->sends);
  free(qp->receives.ring);
  drop(qp->send_cq);
  drop(qp->receive_cq);
  drop(qp->srq);
}

/* The low byte is never 0, so a number in the wrong byte order never fits in 24 bits. */
static UINT32 next_number(void) {
  static UINT32 number = 0x48;
  do number = (number + 1) & MAX_24_BITS;
  while (!(number & 0xFF) || number == MAX_24_BITS);
  return number;
}

static HRESULT create_qp(struct domain *domain, const WV_QP_CREATE *create, const void *methods,
                         const GUID *iid, void **out) {
  const char *call = "CreateQueuePair";
  struct cq *send_cq = object_of(create->pSendCq, CQ, call),
            *receive_cq = object_of(create->pReceiveCq, CQ, call);
  struct srq *srq =
      create->pSharedReceiveQueue ? object_of(create->pSharedReceiveQueue, SRQ, call) : NULL;
  struct object *device = &domain->device->base;
  if (send_cq->base.parent != device || receive_cq->base.parent != device ||
      (srq && srq->base.parent->parent != device) || create->SendDepth > MAX_WR ||
      create->SendSge > MAX_SGE || create->MaxInlineSend > MAX_INLINE ||
      (!srq && (create->ReceiveDepth > MAX_WR || create->ReceiveSge > MAX_SGE)) ||
      create->QpFlags & ~(WV_QP_SIGNAL_SENDS | WV_QP_MEMORY_MANAGEMENT))
    return VERB_FAILED;
  struct qp *qp = object_new(sizeof *qp, QP, methods, iid, domain, destroy);
  qp->plain = (struct face){&plain_qp_methods, &qp->base};
  qp->domain = domain;
  qp->send_cq = hold(send_cq);
  qp->receive_cq = hold(receive_cq);
  qp->srq = hold(srq);
  qp->context = create->Context;
  qp->attributes = (WV_QP_ATTRIBUTES){
      .pPd = domain,
      .pSendCq = send_cq,
      .pReceiveCq = receive_cq,
      .pSharedReceiveQueue = srq,
      .SendDepth = create->SendDepth,
      .SendSge = max(create->SendSge, 1),
      .ReceiveDepth = srq ? 0 : create->ReceiveDepth,
      .ReceiveSge = srq ? 0 : max(create->ReceiveSge, 1),
      .MaxInlineSend = create->MaxInlineSend,
      .QpType = create->QpType,
      .ApmState = WvApmMigrated,
      .Qpn = swap32(next_number()),
      .QpFlags = create->QpFlags,
  };
  qp->sends = allocate(create->SendDepth, sizeof *qp->sends);
  receive_queue_init(&qp->receives, qp->attributes.ReceiveDepth, qp->attributes.ReceiveSge);
  *out = qp;
  return WV_SUCCESS;
}

HRESULT CreateConnectQueuePair(void *self, WV_QP_CREATE *create, void **out) {
  METHOD(domain, domain, DOMAIN);
  VERB("ProtectionDomain.CreateConnectQueuePair", domain->device);
  if (create->QpType != WvQpTypeRc && create->QpType != WvQpTypeUc) return VERB_FAILED;
  return create_qp(domain, create, &connect_qp_methods, &IID_IWVConnectQueuePair, out);
}

HRESULT CreateDatagramQueuePair(void *self, WV_QP_CREATE *create, void **out) {
  METHOD(domain, domain, DOMAIN);
  VERB("ProtectionDomain.CreateDatagramQueuePair", domain->device);
  if (create->QpType != WvQpTypeUd) return VERB_FAILED;
  return create_qp(domain, create, &datagram_qp_methods, &IID_IWVDatagramQueuePair, out);
}

static bool fits_24_bits(NET32 value) {
  return swap32(value) <= MAX_24_BITS;
}

static bool to_init(WV_QP_ATTRIBUTES *next, const WV_QP_ATTRIBUTES *wanted) {
  next->AddressVector.PortNumber = wanted->AddressVector.PortNumber;
  next->AccessFlags = wanted->AccessFlags;
  next->Qkey = wanted->Qkey;
  return next->QpState <= WvQpStateInit && wanted->AddressVector.PortNumber == 1 &&
         !wanted->PkeyIndex;
}

static bool to_rtr(const struct device *device, WV_QP_ATTRIBUTES *next,
                   const WV_QP_ATTRIBUTES *wanted, DWORD options) {
  if (next->QpState != WvQpStateInit || options & WV_QP_ATTR_CAPABILITIES) return false;
  if (next->QpType == WvQpTypeUd) return true;
  UINT32 mtu = wanted->PathMtu;
  next->PathMtu = min(mtu, device->adapter->mtu); /* on RoCE, mlx4 lowers it without a word */
  next->ReceivePsn = wanted->ReceivePsn;
  next->DestinationQpn = wanted->DestinationQpn;
  next->AddressVector = wanted->AddressVector;
  next->ResponderResources = wanted->ResponderResources;
  next->RnrNakTimeout = wanted->RnrNakTimeout;
  return mtu >= 256 && mtu <= 4096 && !(mtu & (mtu - 1)) && fits_24_bits(next->ReceivePsn) &&
         fits_24_bits(next->DestinationQpn) && vector_is_valid(device, &next->AddressVector) &&
         next->ResponderResources <= MAX_READS;
}

static bool to_rts(WV_QP_ATTRIBUTES *next, const WV_QP_ATTRIBUTES *wanted, DWORD options) {
  if (options & WV_QP_ATTR_RNR_NAK_TIMEOUT) next->RnrNakTimeout = wanted->RnrNakTimeout;
  /* From any other state mlx4 adds the send PSN, which only the move from Rtr may carry. */
  if (next->QpState != WvQpStateRtr) return next->QpState == WvQpStateRts;
  next->SendPsn = wanted->SendPsn;
  next->LocalAckTimeout = wanted->LocalAckTimeout;
  next->SequenceErrorRetryCount = wanted->SequenceErrorRetryCount;
  next->RnrRetryCount = wanted->RnrRetryCount;
  next->InitiatorDepth = wanted->InitiatorDepth;
  return fits_24_bits(next->SendPsn) && next->LocalAckTimeout < 32 &&
         next->SequenceErrorRetryCount < 8 && next->RnrRetryCount < 8 &&
         next->InitiatorDepth <= MAX_READS;
}

/* QpState decides which fields are read; the options matter only for the optional ones. */
bool qp_modify(struct qp *qp, const WV_QP_ATTRIBUTES *wanted, DWORD options) {
  WV_QP_ATTRIBUTES next = qp->attributes;
  WV_QP_STATE target = min(wanted->QpState, WvQpStateError);
  if (next.QpState == WvQpStateReset && target != WvQpStateInit) return true; /* and does nothing */
  if (next.QpState == WvQpStateReset && qp->ever_posted)
    violation("Modify", "a reset does not rewind the rings, so old requests would run again");
  if (qp->domain->device->failed && target != WvQpStateError) return false;
  bool valid = true;
  switch (target) {
    case WvQpStateInit:
      valid = to_init(&next, wanted);
      break;
    case WvQpStateRtr:
      valid = to_rtr(qp->domain->device, &next, wanted, options);
      break;
    case WvQpStateRts:
      valid = to_rts(&next, wanted, options);
      break;
    case WvQpStateSqd:
      valid = next.QpState == WvQpStateRts;
      break;
    case WvQpStateSqError:
      valid = false;
      break;
    default:
      break;
  }
  if (target == WvQpStateRtr || target == WvQpStateRts) {
    if (options & WV_QP_ATTR_ACCESS_FLAGS) next.AccessFlags = wanted->AccessFlags;
    if (options & WV_QP_ATTR_QKEY) next.Qkey = wanted->Qkey;
    if (options & WV_QP_ATTR_ALTERNATE_AV) {
      /* The driver reads neither the alternate path's own timeout nor its P_Key index. */
      next.AlternateAddressVector = wanted->AlternateAddressVector;
      next.AlternateLocalAckTimeout = wanted->LocalAckTimeout;
      next.AlternatePkeyIndex = next.PkeyIndex;
    }
  }
  if (!valid || !access_is_valid(next.AccessFlags) || next.RnrNakTimeout > 31) return false;
  next.QpState = target;
  qp->attributes = next;
  if (target == WvQpStateReset) qp->stall = RUNNING; /* old completions stay in their queues */
  qp_run(qp);
  retry_stalled();
  return true;
}

HRESULT ModifyQueuePair(void *self, WV_QP_ATTRIBUTES *wanted, DWORD options,
                        OVERLAPPED *overlapped) {
  METHOD(qp, qp, QP);
  if (is_removed(qp)) return WV_NOT_FOUND;
  bool done = !injected("QueuePair.Modify") && qp_modify(qp, wanted, options);
  return finish_later(qp, overlapped, done ? WV_SUCCESS : WV_UNSUCCESSFUL);
}

HRESULT QueryQueuePair(void *self, WV_QP_ATTRIBUTES *out) {
  METHOD(qp, qp, QP);
  VERB("QueuePair.Query", qp->domain->device);
  *out = qp->attributes;
  /* The driver knows no name for the state of a send queue that is still draining. */
  if (out->QpState == WvQpStateSqd && qp->executed < qp->posted) out->QpState = WvQpStateError;
  out->CurrentQpState = out->QpState;
  out->AccessFlags &= ~WV_ACCESS_LOCAL_WRITE;
  out->RnrNakTimeout = 0; /* as in the real library */
  return WV_SUCCESS;
}

/* Returns the RNR timer, which Query does not. */
EXPORT INT64 WvStandInRnrTimer(void *self) {
  METHOD(qp, qp, QP);
  return qp->attributes.RnrNakTimeout;
}

int qp_group_index(const struct qp *qp, const WV_GID *gid) {
  for (int i = 0; i < qp->group_count; i++)
    if (same_gid(&qp->groups[i], gid)) return i;
  return -1;
}

HRESULT AttachMulticast(void *self, WV_GID *gid, NET16 lid, OVERLAPPED *overlapped) {
  (void)lid; /* RoCE has none */
  METHOD(qp, qp, QP);
  VERB("QueuePair.AttachMulticast", qp->domain->device);
  if (qp_group_index(qp, gid) < 0) {
    if (!is_multicast(gid) || qp->group_count == MAX_GROUPS)
      return finish_later(qp, overlapped, WV_UNSUCCESSFUL);
    qp->groups[qp->group_count++] = *gid;
  }
  return finish_later(qp, overlapped, WV_SUCCESS);
}

HRESULT DetachMulticast(void *self, WV_GID *gid, NET16 lid, OVERLAPPED *overlapped) {
  (void)lid;
  METHOD(qp, qp, QP);
  if (is_removed(qp)) return WV_NOT_FOUND;
  FALLIBLE("QueuePair.DetachMulticast", VERB_FAILED);
  int index = qp_group_index(qp, gid);
  if (index >= 0) qp->groups[index] = qp->groups[--qp->group_count];
  return finish_later(qp, overlapped, index >= 0 ? WV_SUCCESS : NT_NOT_FOUND);
}
