/* IND2Connector. */
#include "link.h"

enum { ACCEPT_MILLISECONDS = 60000, DISCONNECT_MILLISECONDS = 1000 };

static bool time_out_next_connect;

/* Ends this side's part in whatever it is doing. */
void connector_leave(struct connector *connector) {
  struct qp *qp = connector->qp;
  if (qp && (qp->connected || mx)) qp_fail(qp);
  if (qp && !qp->connected && !mx) qp->connector = NULL, connector->qp = NULL;
  if (connector->link) {
    connector->link->ours->gone = true;
    link_signal(connector->link);
  }
  connector->state = SPENT;
  requests_finish(connector, HANDSHAKE, ND_CANCELED);
  requests_finish(connector, PEER_DISCONNECT, ND_CONNECTION_DISCONNECTED);
}

/* By the documentation the queue pair is free again. The open provider keeps it, and flushes it at
 * the connector's release. */
static void refuse(struct connector *connector, HRESULT status) {
  connector->state = REFUSED;
  if (!mx) connector->qp->connector = NULL, connector->qp = NULL;
  requests_finish(connector, HANDSHAKE, status);
}

static void establish(struct connector *connector) {
  const struct terms *ours = &connector->link->ours->terms,
                     *theirs = &connector->link->theirs->terms;
  connector->qp->inbound = min(ours->inbound, theirs->outbound);
  connector->qp->outbound = min(ours->outbound, theirs->inbound);
  connector->qp->connected = true;
  connector->state = CONNECTED;
}

void connector_run(struct connector *connector) {
  struct side *theirs = connector->link->theirs;
  bool gone = theirs->gone; /* first, so that all which came before it is seen */
  bool overdue = GetTickCount64() >= connector->deadline;
  if (connector->state == CONNECTING && theirs->offered) {
    connector->state = REPLIED;
    requests_finish(connector, HANDSHAKE, ND_SUCCESS);
  } else if (connector->state == CONNECTING && gone) {
    refuse(connector, ND_CONNECTION_REFUSED);
  } else if (connector->state == ACCEPTING && theirs->confirmed) {
    establish(connector);
    requests_finish(connector, HANDSHAKE, ND_SUCCESS);
  } else if (connector->state == ACCEPTING && (gone || overdue)) {
    requests_finish(connector, HANDSHAKE,
                    !gone                    ? ND_IO_TIMEOUT
                    : theirs->rejected || mx ? ND_CONNECTION_REFUSED
                                             : ND_CONNECTION_ABORTED);
    connector_leave(connector);
  }
  if (connector->state == CONNECTED || connector->state == DISCONNECTING) qp_run(connector->qp);
  if (connector->state == CONNECTED && gone) {
    qp_fail(connector->qp);
    requests_finish(connector, PEER_DISCONNECT, ND_SUCCESS);
  } else if (connector->state == DISCONNECTING && (gone || overdue)) {
    connector_leave(connector);
    requests_finish(connector, DISCONNECT_REPLY, gone ? ND_SUCCESS : ND_TIMEOUT);
  }
}

void connector_take_request(struct connector *connector, struct link *link) {
  connector->link = link;
  connector->remote = link->theirs->terms.address;
  connector->state = REQUESTED;
  link->connector = connector;
}

static HRESULT Bind(void *self, const SOCKADDR *address, ULONG bytes) {
  METHOD(connector, connector, CONNECTOR);
  VERB("Connector.Bind", connector);
  if (connector->state != FRESH) return ND_ADDRESS_ALREADY_ASSOCIATED;
  if (!read_address(address, bytes, &connector->local)) return ND_INVALID_ADDRESS;
  if (!mx) resolve_wildcard(adapter_of(connector), &connector->local);
  if (adapter_with(&connector->local) != adapter_of(connector)->index) return ND_INVALID_ADDRESS;
  if (!(connector->port = port_claim(&connector->local))) return ND_SHARING_VIOLATION;
  connector->state = BOUND;
  return ND_SUCCESS;
}

static HRESULT check_offer(const struct connector *connector, const struct qp *qp,
                           const char *call) {
  if (qp->connected) violation(call, "a queue pair cannot be connected twice");
  if (adapter_of(qp) != adapter_of(connector)) return INVALID_ARGUMENT(1);
  return qp->connector ? ND_CONNECTION_ACTIVE : qp->failed ? ND_INVALID_DEVICE_STATE : ND_SUCCESS;
}

/* The wire has no length field, so the peer sees the data padded with zeros. */
static struct terms terms_of(const struct connector *connector, ULONG inbound, ULONG outbound,
                             const void *data, ULONG data_bytes) {
  struct terms terms = {
      connector->local, min(inbound, MAX_INBOUND_READS), min(outbound, MAX_OUTBOUND_READS), {0}};
  if (data_bytes) memcpy(terms.data, data, data_bytes);
  return terms;
}

static HRESULT Connect(void *self, void *pointer, const SOCKADDR *address, ULONG bytes,
                       ULONG inbound, ULONG outbound, const void *data, ULONG data_bytes,
                       OVERLAPPED *overlapped) {
  METHOD(connector, connector, CONNECTOR);
  struct qp *qp = object_of(pointer, QP, __func__);
  check_overlapped(overlapped, __func__);
  VERB("Connector.Connect", connector);
  if (connector->state == FRESH) return ND_ADDRESS_NOT_ASSOCIATED;
  if (connector->state != BOUND && (connector->state != REFUSED || mx)) return ND_CONNECTION_ACTIVE;
  if (data_bytes > CALLER_DATA) return ND_INVALID_BUFFER_SIZE;
  if (!read_address(address, bytes, &connector->remote) ||
      connector->remote.si_family != connector->local.si_family)
    return ND_INVALID_ADDRESS;
  HRESULT result = check_offer(connector, qp, __func__);
  if (result != ND_SUCCESS) return result;
  if (connector->link) link_close(connector->link);
  connector->link = NULL;
  connector->qp = qp;
  qp->connector = connector;
  connector->state = CONNECTING;
  request_begin(connector, HANDSHAKE, overlapped)->second_step = late;
  struct terms terms = terms_of(connector, inbound, outbound, data, data_bytes);
  if (time_out_next_connect) {
    time_out_next_connect = false;
    refuse(connector, ND_IO_TIMEOUT);
  } else if (adapter_with(&connector->remote) < 0) {
    refuse(connector, mx ? ND_BAD_NETWORK_NAME : ND_HOST_UNREACHABLE);
  } else if (!(connector->link = link_dial(&connector->remote, &terms))) {
    refuse(connector, ND_CONNECTION_REFUSED);
  } else {
    connector->link->connector = connector;
    connector_run(connector);
  }
  return ND_PENDING;
}

static HRESULT CompleteConnect(void *self, OVERLAPPED *overlapped) {
  METHOD(connector, connector, CONNECTOR);
  check_overlapped(overlapped, __func__);
  VERB("Connector.CompleteConnect", connector);
  if (connector->state != REPLIED) return ND_CONNECTION_INVALID;
  if (connector->link->theirs->gone) return ND_CONNECTION_ABORTED;
  establish(connector);
  connector->link->ours->confirmed = true;
  link_signal(connector->link);
  links_run(false);
  return short_call(connector, overlapped);
}

static HRESULT Accept(void *self, void *pointer, ULONG inbound, ULONG outbound, const void *data,
                      ULONG data_bytes, OVERLAPPED *overlapped) {
  METHOD(connector, connector, CONNECTOR);
  struct qp *qp = object_of(pointer, QP, __func__);
  check_overlapped(overlapped, __func__);
  VERB("Connector.Accept", connector);
  if (connector->state != REQUESTED) return ND_CONNECTION_INVALID;
  if (data_bytes > CALLEE_DATA) return ND_INVALID_BUFFER_SIZE;
  struct link *link = connector->link;
  HRESULT result = check_offer(connector, qp, __func__);
  if (result != ND_SUCCESS) return result;
  if (mx && outbound && !link->theirs->terms.inbound) return ND_INVALID_PARAMETER;
  struct request *request = request_begin(connector, HANDSHAKE, overlapped);
  if (link->theirs->gone) {
    connector->state = SPENT;
    request_finish(request, mx ? ND_INVALID_DEVICE_STATE : ND_CONNECTION_ABORTED);
    return ND_PENDING;
  }
  connector->qp = qp;
  qp->connector = connector;
  connector->state = ACCEPTING;
  connector->deadline = GetTickCount64() + ACCEPT_MILLISECONDS;
  link->ours->terms = terms_of(connector, min(inbound, link->theirs->terms.outbound),
                               min(outbound, link->theirs->terms.inbound), data, data_bytes);
  link->ours->offered = true;
  link_signal(link);
  links_run(false);
  return ND_PENDING;
}

static HRESULT Reject(void *self, const void *data, ULONG data_bytes) {
  METHOD(connector, connector, CONNECTOR);
  VERB("Connector.Reject", connector);
  if (connector->state != REQUESTED && connector->state != REPLIED) return ND_CONNECTION_INVALID;
  if (data_bytes > CALLEE_DATA) return ND_INVALID_BUFFER_SIZE;
  connector->link->ours->terms = terms_of(connector, 0, 0, data, data_bytes);
  connector->link->ours->rejected = true;
  connector_leave(connector);
  links_run(false);
  return ND_SUCCESS;
}

/* The peer's terms can be read only until they have been answered. */
static bool has_terms(const struct connector *connector) {
  return connector->state == REQUESTED || connector->state == REPLIED;
}

static HRESULT GetReadLimits(void *self, ULONG *inbound, ULONG *outbound) {
  METHOD(connector, connector, CONNECTOR);
  VERB("Connector.GetReadLimits", connector);
  if (!has_terms(connector)) return ND_INVALID_DEVICE_STATE;
  if (inbound) *inbound = connector->link->theirs->terms.outbound;
  if (outbound) *outbound = min(connector->link->theirs->terms.inbound, MAX_OUTBOUND_READS);
  return ND_SUCCESS;
}

static HRESULT GetPrivateData(void *self, void *data, ULONG *bytes) {
  METHOD(connector, connector, CONNECTOR);
  VERB("Connector.GetPrivateData", connector);
  bool rejected =
      connector->state == REFUSED && connector->link && connector->link->theirs->rejected;
  if (!has_terms(connector) && !rejected) return ND_INVALID_DEVICE_STATE;
  const UINT8 *theirs = connector->link->theirs->terms.data;
  ULONG size = connector->state == REQUESTED ? CALLER_DATA : CALLEE_DATA, room = data ? *bytes : 0;
  if (room) memcpy(data, theirs, min(room, size));
  if (!mx || !room || room >= size) *bytes = size;
  return room >= size ? ND_SUCCESS : ND_BUFFER_OVERFLOW;
}

static HRESULT GetLocalAddress(void *self, SOCKADDR *address, ULONG *bytes) {
  METHOD(connector, connector, CONNECTOR);
  VERB("Connector.GetLocalAddress", connector);
  if (connector->state == FRESH || connector->state == OFFERED) return ND_CONNECTION_INVALID;
  return copy_out(address, bytes, &connector->local, address_size(&connector->local));
}

static HRESULT GetPeerAddress(void *self, SOCKADDR *address, ULONG *bytes) {
  METHOD(connector, connector, CONNECTOR);
  VERB("Connector.GetPeerAddress", connector);
  if (!connector->link) return ND_CONNECTION_INVALID;
  return copy_out(address, bytes, &connector->remote, address_size(&connector->remote));
}

static HRESULT NotifyDisconnect(void *self, OVERLAPPED *overlapped) {
  METHOD(connector, connector, CONNECTOR);
  check_overlapped(overlapped, __func__);
  VERB("Connector.NotifyDisconnect", connector);
  if (connector->state != CONNECTED) return ND_CONNECTION_INVALID;
  bool gone = connector->link->theirs->gone;
  connector_run(connector);
  if (gone) return ND_SUCCESS;
  request_begin(connector, PEER_DISCONNECT, overlapped);
  connector_run(connector);
  return ND_PENDING;
}

/* The open provider waits for the peer to do the same, and flushes only then. */
static HRESULT Disconnect(void *self, OVERLAPPED *overlapped) {
  METHOD(connector, connector, CONNECTOR);
  check_overlapped(overlapped, __func__);
  VERB("Connector.Disconnect", connector);
  if (connector->state != CONNECTED) return ND_CONNECTION_INVALID;
  if (!mx || connector->link->theirs->gone) {
    connector_leave(connector);
    links_run(false);
    return short_call(connector, overlapped);
  }
  connector->state = DISCONNECTING;
  connector->deadline = GetTickCount64() + DISCONNECT_MILLISECONDS;
  connector->link->ours->gone = true;
  request_begin(connector, DISCONNECT_REPLY, overlapped);
  requests_finish(connector, PEER_DISCONNECT, ND_CONNECTION_DISCONNECTED);
  link_signal(connector->link);
  links_run(false);
  return ND_PENDING;
}

static void destroy(void *self) {
  struct connector *connector = self;
  if (connector->state == OFFERED)
    violation("Release", "a GetConnectionRequest for this connector is pending");
  connector_leave(connector);
  if (connector->qp) connector->qp->connector = NULL;
  if (connector->link) link_close(connector->link);
  port_release(connector->port);
}

HRESULT CreateConnector(void *self, REFIID iid, HANDLE file, void **out) {
  static const IND2Connector methods = {
      OVERLAPPED_METHODS,
      .Bind = Bind,
      .Connect = Connect,
      .CompleteConnect = CompleteConnect,
      .Accept = Accept,
      .Reject = Reject,
      .GetReadLimits = GetReadLimits,
      .GetPrivateData = GetPrivateData,
      .GetLocalAddress = GetLocalAddress,
      .GetPeerAddress = GetPeerAddress,
      .NotifyDisconnect = NotifyDisconnect,
      .Disconnect = Disconnect,
  };
  static const struct class class = {
      CONNECTOR, sizeof(struct connector), &methods, &IID_IND2Connector, true, destroy};
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateConnector", adapter);
  return instance_new(&class, adapter, iid, file, out);
}

EXPORT void NdStandInTimeOutNextConnect(void) {
  LOCKED;
  time_out_next_connect = true;
}
