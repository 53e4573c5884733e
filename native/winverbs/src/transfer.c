/* Carries out posted requests: the adapter's work at both ends of the wire. */
#include "standin.h"

enum { RETRY_FOREVER = 7 };

struct pieces {
  const WV_SGE *list;
  UINT32 count;
};

static UINT64 length_of(struct pieces pieces) {
  UINT64 length = 0;
  for (UINT32 i = 0; i < pieces.count; i++) length += pieces.list[i].Length;
  return length;
}

/* Checks the pieces that hold the first `length` bytes. */
static bool is_registered(const struct domain *domain, struct pieces pieces, UINT64 length,
                          DWORD access) {
  for (const WV_SGE *piece = pieces.list; length; piece++) {
    UINT64 used = min(piece->Length, length);
    if (used &&
        !region_allows(domain, LOCAL_KEY, piece->Lkey, (UINT64)piece->pAddress, used, access))
      return false;
    length -= used;
  }
  return true;
}

/* The caller has checked that `to` has room. */
static void copy(struct pieces to, UINT64 offset, struct pieces from) {
  const WV_SGE *target = to.list;
  for (UINT32 i = 0; i < from.count; i++) {
    for (UINT64 done = 0; done < from.list[i].Length;) {
      while (offset >= target->Length) offset -= target++->Length;
      UINT64 step = min(from.list[i].Length - done, target->Length - offset);
      memmove((char *)target->pAddress + offset, (char *)from.list[i].pAddress + done, step);
      done += step;
      offset += step;
    }
  }
}

static bool hears(const struct qp *sender, const struct qp *peer) {
  const WV_QP_ATTRIBUTES *attributes = &peer->attributes;
  return attributes->QpType == sender->attributes.QpType && attributes->QpState >= WvQpStateRtr &&
         attributes->QpState != WvQpStateError && !sender->domain->device->adapter->down &&
         !peer->domain->device->adapter->down && !peer->domain->device->removed;
}

static bool is_at(const struct qp *qp, const WV_GID *gid, NET32 number) {
  return qp->attributes.Qpn == number && adapter_with(gid) == qp->domain->device->adapter;
}

/* RC needs a way back for the acknowledgement, and both ends must agree on the sequence number. */
static struct qp *connected_peer(const struct qp *qp) {
  const WV_QP_ATTRIBUTES *ours = &qp->attributes;
  EACH (qp, peer, QP) {
    const WV_QP_ATTRIBUTES *theirs = &peer->attributes;
    if (!is_at(peer, &ours->AddressVector.Route.DGid, ours->DestinationQpn) || !hears(qp, peer))
      continue;
    if (ours->QpType == WvQpTypeUc ||
        (is_at(qp, &theirs->AddressVector.Route.DGid, theirs->DestinationQpn) &&
         theirs->ReceivePsn == ours->SendPsn))
      return peer;
  }
  return NULL;
}

/* Uses up one of the peer's receives, which must exist. `header` is a datagram's GRH. */
static WV_WC_STATUS deliver(const struct qp *qp, struct qp *peer, const struct send *send,
                            struct pieces data, UINT8 *header) {
  const struct receive *receive = receive_take(peer);
  const WV_SEND_REQUEST *request = &send->request;
  UINT32 offset = header ? GRH : 0;
  /* mlx4 reports a write with immediate data as WvReceive too. */
  WV_COMPLETION completion = {.WrId = receive->id,
                              .Opcode = WvReceive,
                              .Length = (UINT32)send->length + offset,
                              .Flags = header ? WV_WC_GRH_VALID : 0,
                              .SourceQpn = qp->attributes.Qpn};
  if (request->Flags & WV_SEND_IMMEDIATE) {
    completion.Flags |= WV_WC_IMMEDIATE;
    completion.ImmediateData = request->ImmediateData;
  }
  if (request->Opcode == WvSend) {
    struct pieces room = {receive->list, receive->count};
    const struct domain *domain =
        peer->srq ? (struct domain *)peer->srq->base.parent : peer->domain;
    if (completion.Length > length_of(room)) {
      completion.Status = WvWcLocalLengthError;
    } else if (!is_registered(domain, room, completion.Length, WV_ACCESS_LOCAL_WRITE)) {
      completion.Status = WvWcLocalProtectionError;
    } else {
      copy(room, 0, (struct pieces){&(WV_SGE){header, offset, 0}, 1});
      copy(room, offset, data);
    }
  }
  cq_add(peer->receive_cq, peer, completion, request->Flags & WV_SEND_SOLICITED);
  if (completion.Status == WvWcSuccess) return WvWcSuccess;
  return completion.Status == WvWcLocalLengthError ? WvWcRemoteInvalidRequest : WvWcRemoteOpError;
}

static bool peers_to_flush;

/* The flush comes after the request's completion, since the peer may be the sender itself. */
static void mark_failed(struct qp *qp) {
  qp->attributes.QpState = WvQpStateError;
  peers_to_flush = true;
}

static void send_datagram(const struct qp *qp, const struct send *send, struct pieces data) {
  enum { NEXT_HEADER_IBA = 0x1B };
  const WV_NETWORK_ROUTE *route = &send->route;
  struct {
    NET32 version_class_flow;
    NET16 length;
    UINT8 next_header, hop_limit;
    WV_GID source, destination;
  } header = {swap32(6u << 28 | route->TrafficClass << 20) | route->FlowLabel,
              swap16((UINT16)send->length),
              NEXT_HEADER_IBA,
              route->HopLimit,
              route->SGid,
              route->DGid};
  _Static_assert(sizeof header == GRH, "GRH");
  NET32 number = send->request.Wr.Datagram.DestinationQpn,
        qkey = send->request.Wr.Datagram.DestinationQkey;
  if (swap32(qkey) >> 31) qkey = qp->attributes.Qkey;
  EACH (qp, peer, QP) {
    bool addressed = swap32(number) == MAX_24_BITS ? qp_group_index(peer, &route->DGid) >= 0
                                                   : is_at(peer, &route->DGid, number);
    if (addressed && hears(qp, peer) && peer->attributes.Qkey == qkey &&
        receives_of(peer)->waiting &&
        deliver(qp, peer, send, data, (UINT8 *)&header) != WvWcSuccess)
      mark_failed(peer);
  }
}

static UINT64 apply_atomic(const WV_SEND_REQUEST *request, UINT64 *target) {
  if (request->Opcode == WvFetchAdd)
    return __sync_fetch_and_add(target, swap64(request->Wr.FetchAdd.Add));
  return __sync_val_compare_and_swap(target, swap64(request->Wr.CompareExchange.Compare),
                                     swap64(request->Wr.CompareExchange.Exchange));
}

static WV_WC_STATUS access_remote(struct qp *peer, const struct send *send, struct pieces local) {
  const WV_SEND_REQUEST *request = &send->request;
  bool write = request->Opcode == WvRdmaWrite, atomic = request->Opcode > WvRdmaRead;
  DWORD access = write    ? WV_ACCESS_REMOTE_WRITE
                 : atomic ? WV_ACCESS_REMOTE_ATOMIC
                          : WV_ACCESS_REMOTE_READ;
  UINT64 address = swap64(request->Wr.Rdma.RemoteAddress);
  if ((peer->attributes.AccessFlags & access) != access ||
      (!write && !peer->attributes.ResponderResources))
    return WvWcRemoteInvalidRequest;
  if (send->length && !region_allows(peer->domain, REMOTE_KEY, swap32(request->Wr.Rdma.Rkey),
                                     address, send->length, access))
    return WvWcRemoteAccessError;
  if (atomic && address % sizeof(UINT64)) return WvWcRemoteInvalidRequest;
  UINT64 before = atomic ? apply_atomic(request, (UINT64 *)address) : 0;
  struct pieces remote = {&(WV_SGE){atomic ? &before : (void *)address, (UINT32)send->length, 0},
                          1};
  if (write)
    copy(remote, 0, local);
  else
    copy(local, 0, remote);
  return WvWcSuccess;
}

/* The RNR timer's codes alternate between 2 and 3 times a power of two; code 0 is the longest. */
static UINT64 rnr_microseconds(UINT8 code) {
  return code == 1 ? 10 : (code % 2 ? 15ull : 10ull) << (code ? code / 2 : 16);
}

/* Starts or continues a wait of `patience` microseconds. True while the request should wait. */
static bool keeps_waiting(struct qp *qp, enum stall reason, bool forever, UINT64 patience) {
  UINT64 now = microseconds();
  if (qp->stall != reason) {
    qp->stall = reason;
    qp->give_up_at = forever ? ~0ull : now + patience;
    worker_wake();
  }
  return now < qp->give_up_at;
}

static WV_WC_STATUS check_locally(const struct qp *qp, const struct send *send,
                                  struct pieces local) {
  const WV_SEND_REQUEST *request = &send->request;
  bool fetches = request->Opcode >= WvRdmaRead;
  if (send->length >
          (qp->attributes.QpType == WvQpTypeUd ? qp->domain->device->adapter->mtu : MAX_MESSAGE) ||
      (request->Opcode > WvRdmaRead && send->length != sizeof(UINT64)))
    return WvWcLocalLengthError;
  if (!(request->Flags & WV_SEND_INLINE) &&
      !is_registered(qp->domain, local, send->length, fetches ? WV_ACCESS_LOCAL_WRITE : 0))
    return WvWcLocalProtectionError;
  return fetches && !qp->attributes.InitiatorDepth ? WvWcLocalOpError : WvWcSuccess;
}

static void advance(NET32 *psn) {
  *psn = swap32((swap32(*psn) + 1) & MAX_24_BITS);
}

/* False if the request must be tried again later. */
static bool attempt(struct qp *qp, struct send *send, WV_WC_STATUS *status) {
  WV_QP_ATTRIBUTES *ours = &qp->attributes;
  const WV_SEND_REQUEST *request = &send->request;
  WV_SGE copied = {send->bytes, (UINT32)send->length, 0};
  struct pieces local = request->Flags & WV_SEND_INLINE
                            ? (struct pieces){&copied, 1}
                            : (struct pieces){send->list, request->nSge};
  if ((*status = check_locally(qp, send, local)) != WvWcSuccess) return true;
  if (ours->QpType == WvQpTypeUd) {
    send_datagram(qp, send, local);
    return true;
  }
  struct qp *peer = connected_peer(qp);
  bool needs_receive = request->Opcode == WvSend || request->Flags & WV_SEND_IMMEDIATE;
  bool reliable = ours->QpType == WvQpTypeRc;
  if (!peer || (needs_receive && !receives_of(peer)->waiting)) {
    if (!reliable) return true;
    *status = peer ? WvWcRnrRetryError : WvWcTimeoutRetryError;
    if (peer)
      return !keeps_waiting(qp, NO_RECEIVE, ours->RnrRetryCount == RETRY_FOREVER,
                            ours->RnrRetryCount * rnr_microseconds(peer->attributes.RnrNakTimeout));
    return !keeps_waiting(
        qp, NO_ANSWER, !ours->LocalAckTimeout,
        (4096ull << ours->LocalAckTimeout) / 1000 * (ours->SequenceErrorRetryCount + 1));
  }
  /* Every packet but a message's last must have exactly the receiver's MTU. */
  UINT32 their_mtu = peer->attributes.PathMtu;
  WV_WC_STATUS answer = ours->PathMtu != their_mtu && send->length > min(ours->PathMtu, their_mtu)
                            ? WvWcRemoteInvalidRequest
                        : request->Opcode == WvSend ? WvWcSuccess
                                                    : access_remote(peer, send, local);
  if (answer == WvWcSuccess && needs_receive) answer = deliver(qp, peer, send, local, NULL);
  /* UC drops a bad write in silence, and its sender never learns of any failure. */
  if (answer != WvWcSuccess && (reliable || request->Opcode == WvSend)) mark_failed(peer);
  if (reliable) *status = answer;
  advance(&ours->SendPsn);
  advance(&peer->attributes.ReceivePsn);
  return true;
}

static struct send *oldest(struct qp *qp) {
  return &qp->sends[qp->executed % qp->attributes.SendDepth];
}

static void complete_oldest(struct qp *qp, WV_WC_STATUS status) {
  const struct send *send = oldest(qp);
  const WV_SEND_REQUEST *request = &send->request;
  qp->executed++;
  if (status == WvWcSuccess && !(request->Flags & WV_SEND_SIGNALED) &&
      !(qp->attributes.QpFlags & WV_QP_SIGNAL_SENDS))
    return;
  UINT32 length = status == WvWcSuccess && request->Opcode >= WvRdmaRead ? (UINT32)send->length : 0;
  cq_add(qp->send_cq, qp,
         (WV_COMPLETION){
             .WrId = request->WrId, .Opcode = request->Opcode, .Length = length, .Status = status},
         false);
}

void qp_fail(struct qp *qp) {
  qp->attributes.QpState = WvQpStateError;
  qp->stall = RUNNING;
  while (qp->executed < qp->posted) complete_oldest(qp, WvWcFlushed);
  for (const struct receive *receive; !qp->srq && (receive = receive_take(qp));)
    cq_add(qp->receive_cq, qp,
           (WV_COMPLETION){.WrId = receive->id, .Opcode = WvReceive, .Status = WvWcFlushed}, false);
}

void qp_run(struct qp *qp) {
  WV_WC_STATUS status;
  if (qp->domain->device->removed) {
    qp->stall = RUNNING;
    return;
  }
  while (qp->attributes.QpState == WvQpStateRts && qp->executed < qp->posted &&
         attempt(qp, oldest(qp), &status)) {
    qp->stall = RUNNING;
    complete_oldest(qp, status);
    if (status != WvWcSuccess)
      qp->attributes.QpState =
          qp->attributes.QpType == WvQpTypeRc ? WvQpStateError : WvQpStateSqError;
  }
  while (qp->attributes.QpState == WvQpStateSqError && qp->executed < qp->posted)
    complete_oldest(qp, WvWcFlushed);
  if (qp->attributes.QpState == WvQpStateError) qp_fail(qp);
  if (!peers_to_flush) return;
  peers_to_flush = false;
  EACH (qp, peer, QP) {
    if (peer->attributes.QpState == WvQpStateError) qp_fail(peer);
  }
}

/* True if some request still waits. */
bool retry_stalled(void) {
  bool waiting = false;
  EACH (qp, qp, QP) {
    if (qp->stall != RUNNING) qp_run(qp);
    waiting |= qp->stall != RUNNING;
  }
  return waiting;
}
