/* IWVConnectEndpoint: the connection manager. Its ports exist only inside this process. */
#include "endpoint.h"

enum { FIRST_FREE_PORT = 49152, ACK_TIMEOUT = 16, DISCONNECT_MICROSECONDS = 250000 };

static bool time_out_next_connect, hold_replies;
static UINT64 last_ticket;

#define WRONG_STATE from_kernel(WV_NOT_SUPPORTED)

/* Both families keep the port at the same offset. */
static NET16 port_of(const struct endpoint *endpoint) {
  return endpoint->attributes.LocalAddress.Sin.sin_port;
}

static WV_SOCKADDR copy_of(const SOCKADDR *address) {
  WV_SOCKADDR copy = {.Sin6 = {0}};
  memcpy(&copy, address, address->sa_family == AF_INET ? sizeof copy.Sin : sizeof copy.Sin6);
  return copy;
}

/* The IPv6 wildcard covers both families. */
static bool covers(const struct endpoint *endpoint, int family, const WV_GID *gid) {
  if (!is_wildcard(&endpoint->local)) return same_gid(&endpoint->local, gid);
  return family == AF_INET || endpoint->attributes.LocalAddress.Sa.sa_family == AF_INET6;
}

static bool port_is_taken(NET16 port, const WV_GID *gid) {
  EACH (endpoint, other, ENDPOINT) {
    if (other->owns_port && port_of(other) == port &&
        (is_wildcard(gid) || is_wildcard(&other->local) || same_gid(gid, &other->local)))
      return true;
  }
  return false;
}

/* The wire has no length field, so the receiver always sees 56 bytes. */
static void receive_param(struct endpoint *endpoint, const WV_CONNECT_PARAM *sent) {
  WV_CONNECT_PARAM *param = &endpoint->attributes.Param;
  *param = (WV_CONNECT_PARAM){.DataLength = PRIVATE_DATA,
                              .ResponderResources = sent->InitiatorDepth,
                              .InitiatorDepth = sent->ResponderResources,
                              .RetryCount = sent->RetryCount,
                              .RnrRetryCount = sent->RnrRetryCount};
  memcpy(param->Data, sent->Data, sent->DataLength);
}

static void refuse(struct endpoint *endpoint) {
  endpoint->state = CLOSED;
  endpoint->listener = NULL;
  requests_finish(endpoint, HANDSHAKE, WV_CONNECTION_REFUSED);
}

/* Ends this side's part in whatever it is doing, and tells those who wait for it. */
static void leave(struct endpoint *endpoint) {
  struct endpoint *peer = endpoint->peer;
  if (peer) {
    peer->peer = endpoint->peer = NULL;
    peer->peer_left = true;
    if (peer->state == CONNECTING || peer->state == ACCEPTING) refuse(peer);
    requests_finish(peer, PEER_DISCONNECT, WV_SUCCESS);
    requests_finish(peer, DISCONNECT_REPLY, WV_SUCCESS);
  }
  if (endpoint->state == OFFERED && endpoint->offer) request_finish(endpoint->offer, WV_CANCELLED);
  EACH (endpoint, other, ENDPOINT) {
    if (other->listener != endpoint) continue;
    if (other->state == OFFERED)
      other->state = FRESH;
    else
      refuse(other);
    other->listener = NULL;
  }
  endpoint->listener = NULL;
  endpoint->state = CLOSED;
}

void endpoint_cancel(void *self) {
  struct endpoint *endpoint = self;
  if (endpoint->state == CONNECTING || endpoint->state == ACCEPTING) leave(endpoint);
  EACH (endpoint, other, ENDPOINT) {
    if (other->listener == endpoint && other->state == OFFERED) {
      other->state = FRESH;
      other->listener = NULL;
    }
  }
}

/* A GetRequest that Windows cancels leaves its endpoint first in the listener's list. */
void endpoint_lose_request(const struct request *request) {
  EACH (endpoint, endpoint, ENDPOINT) {
    if (endpoint->state != OFFERED || endpoint->offer != request) continue;
    endpoint->offer = NULL;
    ((struct endpoint *)request->owner)->deaf = true;
  }
}

void endpoints_lose(const struct adapter *adapter) {
  EACH (endpoint, endpoint, ENDPOINT) {
    if (adapter_with(&endpoint->local) == adapter)
      requests_finish(endpoint, ANY_WAIT, WV_DEVICE_REMOVED);
  }
  EACH (endpoint, endpoint, ENDPOINT) {
    if (adapter_with(&endpoint->local) == adapter) leave(endpoint);
  }
}

static struct endpoint *first_at(const struct endpoint *listener, enum state state) {
  struct endpoint *first = NULL;
  EACH (endpoint, other, ENDPOINT) {
    if (other->listener == listener && other->state == state &&
        (!first || other->ticket < first->ticket))
      first = other;
  }
  return first;
}

static void match(struct endpoint *listener) {
  struct endpoint *active = first_at(listener, CONNECTING), *passive = first_at(listener, OFFERED);
  if (!active || !passive || listener->deaf) return;
  active->listener = passive->listener = NULL;
  active->peer = passive;
  passive->peer = active;
  passive->state = REQUESTED;
  passive->local = active->remote;
  passive->remote = active->local;
  passive->attributes.LocalAddress = active->attributes.PeerAddress;
  passive->attributes.LocalAddress.Sin.sin_port = 0; /* the driver fills in the IP address only */
  passive->attributes.PeerAddress = active->attributes.LocalAddress;
  passive->attributes.Device = device_address(adapter_with(&passive->local));
  receive_param(passive, &active->sent);
  request_finish(passive->offer, WV_SUCCESS);
}

static HRESULT BindAddress(void *self, SOCKADDR *address) {
  static UINT16 last_port;
  METHOD(endpoint, endpoint, ENDPOINT);
  FALLIBLE("ConnectEndpoint.BindAddress", from_kernel(WV_NO_MEMORY));
  if (endpoint->state != FRESH) return WRONG_STATE;
  WV_GID gid;
  if (!gid_of(address, &gid) || (!is_wildcard(&gid) && !adapter_with(&gid))) return WV_NOT_FOUND;
  WV_SOCKADDR local = copy_of(address);
  for (int tried = FIRST_FREE_PORT; !local.Sin.sin_port && tried <= 0xFFFF; tried++) {
    NET16 port = swap16(FIRST_FREE_PORT | ++last_port);
    if (!port_is_taken(port, &gid)) local.Sin.sin_port = port;
  }
  if (!local.Sin.sin_port || port_is_taken(local.Sin.sin_port, &gid))
    return WV_ADDRESS_ALREADY_EXISTS;
  endpoint->attributes.LocalAddress = local;
  if (adapter_with(&gid)) endpoint->attributes.Device = device_address(adapter_with(&gid));
  endpoint->local = gid;
  endpoint->owns_port = true;
  endpoint->state = BOUND;
  return WV_SUCCESS;
}

static HRESULT Modify(void *self, DWORD option, void *data, SIZE_T length) {
  METHOD(endpoint, endpoint, ENDPOINT);
  FALLIBLE("ConnectEndpoint.Modify", from_kernel(WV_NO_MEMORY));
  IBAT_PATH given;
  if (option != WV_EP_OPTION_ROUTE || !data || length != sizeof given)
    return from_kernel(WV_INVALID_PARAMETER);
  if (endpoint->state != BOUND) return WRONG_STATE;
  memcpy(&given, data, sizeof given);
  IBAT_PATH expected = path_between(&endpoint->local, &given.DGid);
  if (!adapter_with(&given.SGid) || !adapter_with(&given.DGid) ||
      memcmp(&given, &expected, sizeof given))
    return from_kernel(WV_INVALID_PARAMETER);
  endpoint->remote = given.DGid;
  endpoint->has_route = true;
  return WV_SUCCESS;
}

static HRESULT Listen(void *self, SIZE_T backlog) {
  (void)backlog; /* a real peer repeats a request that finds no room, so here every request waits */
  METHOD(endpoint, endpoint, ENDPOINT);
  FALLIBLE("ConnectEndpoint.Listen", from_kernel(WV_NO_MEMORY));
  if (endpoint->state != BOUND) return WRONG_STATE;
  endpoint->state = LISTENING;
  return WV_SUCCESS;
}

static HRESULT GetRequest(void *self, void *fresh, OVERLAPPED *overlapped) {
  METHOD(endpoint, listener, ENDPOINT);
  struct endpoint *passive = object_of(fresh, ENDPOINT, __func__);
  FALLIBLE("ConnectEndpoint.GetRequest", from_kernel(WV_NO_MEMORY));
  if (passive->base.parent != listener->base.parent) return WV_NOT_FOUND;
  if (listener->state != LISTENING || passive->state != FRESH) return WRONG_STATE;
  passive->state = OFFERED;
  passive->listener = listener;
  passive->ticket = ++last_ticket;
  passive->offer = request_begin(listener, CONNECT_REQUEST, overlapped);
  match(listener);
  return request_return(passive->offer);
}

static void check_length(const WV_CONNECT_PARAM *param, const char *call) {
  if (!param || param->DataLength > PRIVATE_DATA)
    violation(call, "the real library copies DataLength bytes unchecked; the limit is 56");
}

static struct qp *qp_argument(void *pointer, const char *call) {
  struct qp *qp = object_of(pointer, QP, call);
  if (qp != pointer) violation(call, "needs the pointer that CreateConnectQueuePair gave");
  return qp;
}

static HRESULT check_offer(const struct endpoint *endpoint, const struct qp *qp,
                           const WV_CONNECT_PARAM *param) {
  const struct device *device = qp->domain->device;
  if (device->base.parent != endpoint->base.parent) return WV_NOT_FOUND;
  if (qp->attributes.QpType != WvQpTypeRc || qp->attributes.QpState != WvQpStateInit ||
      device->adapter != adapter_with(&endpoint->local) || param->InitiatorDepth > MAX_READS ||
      param->ResponderResources > MAX_READS)
    return VERB_FAILED;
  return WV_SUCCESS;
}

static HRESULT Connect(void *self, void *pointer, SOCKADDR *address, WV_CONNECT_PARAM *param,
                       OVERLAPPED *overlapped) {
  METHOD(endpoint, endpoint, ENDPOINT);
  check_length(param, __func__);
  struct qp *qp = qp_argument(pointer, __func__);
  if (endpoint->qp) violation(__func__, "a second call on one endpoint leaks a queue pair");
  endpoint->qp = hold(qp); /* even if the call fails */
  FALLIBLE("ConnectEndpoint.Connect", from_kernel(WV_NO_MEMORY));
  if (endpoint->state != BOUND || !endpoint->has_route) return WRONG_STATE;
  WV_GID gid;
  if (!gid_of(address, &gid) || !same_gid(&gid, &endpoint->remote)) return WV_INVALID_ADDRESS;
  HRESULT result = check_offer(endpoint, qp, param);
  if (result != WV_SUCCESS) return result;
  endpoint->sent = *param;
  endpoint->attributes.PeerAddress = copy_of(address);
  struct request *request = request_begin(endpoint, HANDSHAKE, overlapped);
  if (time_out_next_connect || qp->domain->device->adapter->down || adapter_with(&gid)->down) {
    time_out_next_connect = false;
    endpoint->state = CLOSED;
    request_finish(request, WV_TIMEOUT);
    return request_return(request);
  }
  endpoint->state = CONNECTING;
  endpoint->ticket = ++last_ticket;
  EACH (endpoint, other, ENDPOINT) {
    if (other->state == LISTENING &&
        port_of(other) == endpoint->attributes.PeerAddress.Sin.sin_port &&
        covers(other, address->sa_family, &gid))
      endpoint->listener = other;
  }
  if (endpoint->listener)
    match(endpoint->listener);
  else
    refuse(endpoint);
  return request_return(request);
}

/* Moves the queue pair to Rts, with the connection manager's rights in place of its own, and the
 * RNR timer code 0. Each side starts its sequence at its own number. */
static bool establish(struct endpoint *endpoint, const WV_CONNECT_PARAM *depths, UINT8 retries) {
  NET32 theirs = endpoint->peer->qp->attributes.Qpn;
  WV_QP_ATTRIBUTES wanted = {
      .QpState = WvQpStateRtr,
      .DestinationQpn = theirs,
      .ReceivePsn = theirs,
      .SendPsn = endpoint->qp->attributes.Qpn,
      .AddressVector =
          {.Route = {.Valid = 1, .HopLimit = 64, .SGid = endpoint->local, .DGid = endpoint->remote},
           .PortNumber = 1},
      .PathMtu = min(adapter_with(&endpoint->local)->mtu, adapter_with(&endpoint->remote)->mtu),
      .AccessFlags =
          WV_ACCESS_REMOTE_WRITE |
          (depths->ResponderResources ? WV_ACCESS_REMOTE_READ | WV_ACCESS_REMOTE_ATOMIC : 0),
      .ResponderResources = depths->ResponderResources,
      .InitiatorDepth = depths->InitiatorDepth,
      .LocalAckTimeout = ACK_TIMEOUT,
      .SequenceErrorRetryCount = retries & 7,
      .RnrRetryCount = endpoint->attributes.Param.RnrRetryCount & 7,
  };
  if (!qp_modify(endpoint->qp, &wanted, WV_QP_ATTR_ACCESS_FLAGS)) return false;
  wanted.QpState = WvQpStateRts;
  return qp_modify(endpoint->qp, &wanted, 0);
}

static HRESULT accept_reply(struct endpoint *endpoint, OVERLAPPED *overlapped) {
  struct endpoint *passive = endpoint->peer;
  /* As in the real library, a failed transition goes unreported. */
  establish(endpoint, &endpoint->attributes.Param, endpoint->sent.RetryCount);
  endpoint->state = passive->state = CONNECTED;
  requests_finish(passive, HANDSHAKE, WV_SUCCESS);
  return finish_later(endpoint, overlapped, WV_SUCCESS);
}

static HRESULT Accept(void *self, void *pointer, WV_CONNECT_PARAM *param, OVERLAPPED *overlapped) {
  METHOD(endpoint, endpoint, ENDPOINT);
  check_length(param, __func__);
  if (!endpoint->qp)
    endpoint->qp = hold(qp_argument(pointer, __func__));
  else if (pointer && pointer != endpoint->qp)
    violation(__func__, "the endpoint already has another queue pair");
  FALLIBLE("ConnectEndpoint.Accept", from_kernel(WV_NO_MEMORY));
  if (endpoint->state != REQUESTED && endpoint->state != REPLIED) return WRONG_STATE;
  if (!endpoint->peer) {
    /* No event tells of a withdrawn request. The queue pair stays in Init. */
    HRESULT status = endpoint->state == REQUESTED ? NT_NOT_CONNECTED : WV_CONNECTION_REFUSED;
    endpoint->state = CLOSED;
    return finish_later(endpoint, overlapped, status);
  }
  if (endpoint->state == REPLIED) return accept_reply(endpoint, overlapped);
  HRESULT result = check_offer(endpoint, endpoint->qp, param);
  if (result != WV_SUCCESS) return result;
  if (!establish(endpoint, param, endpoint->attributes.Param.RetryCount)) return VERB_FAILED;
  endpoint->state = ACCEPTING;
  endpoint->peer->state = REPLIED;
  receive_param(endpoint->peer, param);
  if (!hold_replies) requests_finish(endpoint->peer, HANDSHAKE, WV_SUCCESS);
  return request_return(request_begin(endpoint, HANDSHAKE, overlapped));
}

static HRESULT Reject(void *self, void *data, SIZE_T length) {
  METHOD(endpoint, endpoint, ENDPOINT);
  FALLIBLE("ConnectEndpoint.Reject", from_kernel(WV_NO_MEMORY));
  if (length > PRIVATE_DATA || (length && !data)) return WV_INVALID_PARAMETER;
  if (endpoint->state != REQUESTED && endpoint->state != REPLIED) return WRONG_STATE;
  WV_CONNECT_PARAM param = {.DataLength = length};
  if (length) memcpy(param.Data, data, length);
  if (endpoint->peer) receive_param(endpoint->peer, &param);
  leave(endpoint);
  return WV_SUCCESS;
}

/* The first side to disconnect waits for the other to do the same, or times out. */
static HRESULT Disconnect(void *self, OVERLAPPED *overlapped) {
  METHOD(endpoint, endpoint, ENDPOINT);
  if (!endpoint->qp)
    violation(__func__, "before Connect or Accept, the real library follows a null pointer");
  FALLIBLE("ConnectEndpoint.Disconnect", from_kernel(WV_NO_MEMORY));
  if (endpoint->state != CONNECTED) return from_kernel(NT_NOT_CONNECTED);
  qp_fail(endpoint->qp);
  if (endpoint->peer_left) {
    leave(endpoint);
    return finish_later(endpoint, overlapped, WV_SUCCESS);
  }
  endpoint->state = CLOSED;
  endpoint->peer->peer_left = true;
  requests_finish(endpoint->peer, PEER_DISCONNECT, WV_SUCCESS);
  struct request *request = request_begin(endpoint, DISCONNECT_REPLY, overlapped);
  request->deadline = microseconds() + DISCONNECT_MICROSECONDS;
  return request_return(request);
}

static HRESULT NotifyDisconnect(void *self, OVERLAPPED *overlapped) {
  METHOD(endpoint, endpoint, ENDPOINT);
  FALLIBLE("ConnectEndpoint.NotifyDisconnect", from_kernel(WV_NO_MEMORY));
  if (endpoint->state != CONNECTED && endpoint->state != ACCEPTING && endpoint->state != REPLIED)
    return WRONG_STATE;
  if (endpoint->peer_left) return finish_later(endpoint, overlapped, WV_SUCCESS);
  return request_return(request_begin(endpoint, PEER_DISCONNECT, overlapped));
}

static HRESULT Query(void *self, WV_CONNECT_ATTRIBUTES *out) {
  METHOD(endpoint, endpoint, ENDPOINT);
  FALLIBLE("ConnectEndpoint.Query", from_kernel(WV_NO_MEMORY));
  *out = endpoint->attributes;
  return WV_SUCCESS;
}

static const IWVConnectEndpoint methods = {
    OVERLAPPED_METHODS,
    .Modify = Modify,
    .BindAddress = BindAddress,
    .Listen = Listen,
    .Reject = Reject,
    .GetRequest = GetRequest,
    .Connect = Connect,
    .Accept = Accept,
    .Disconnect = Disconnect,
    .NotifyDisconnect = NotifyDisconnect,
    .Query = Query,
};

static void destroy(void *self) {
  struct endpoint *endpoint = self;
  leave(endpoint);
  drop(endpoint->qp);
}

void *endpoint_new(struct provider *provider) {
  return object_new(sizeof(struct endpoint), ENDPOINT, &methods, &IID_IWVConnectEndpoint, provider,
                    destroy);
}

EXPORT void WvStandInTimeOutNextConnect(void) {
  LOCKED;
  time_out_next_connect = true;
}

/* Keeps the answers of accepts on the wire, so that those accepts stay pending. */
EXPORT void WvStandInHoldReplies(INT64 on) {
  LOCKED;
  hold_replies = on;
  EACH (endpoint, endpoint, ENDPOINT) {
    if (!on && endpoint->state == REPLIED) requests_finish(endpoint, HANDSHAKE, WV_SUCCESS);
  }
}
