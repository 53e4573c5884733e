/* IND2Listener. */
#include "link.h"

struct listener {
  struct object base;
  SOCKADDR_INET address;
  struct port_claim *port;
  bool bound, listening;
  ULONG backlog, waiting_count;
  struct link *waiting; /* oldest first */
};

static struct connector *offered_with(const struct request *request) {
  EACH (connector, connector, CONNECTOR) {
    if (connector->state == OFFERED && connector->offer == request) return connector;
  }
  return NULL;
}

void listener_cancel(const struct request *request) {
  struct connector *connector = offered_with(request);
  if (connector) connector->state = FRESH;
}

static void hand_over(struct listener *listener, struct connector *connector) {
  struct link *link = listener->waiting;
  listener->waiting = link->next_waiting;
  listener->waiting_count--;
  connector->local = listener->address;
  connector_take_request(connector, link);
}

/* A request stays queued even if its sender gives up, since nothing announces that. */
static void arrive(struct listener *listener, struct link *link) {
  struct request *request = request_find(listener, CONNECT_REQUEST);
  bool full = !mx && listener->backlog && listener->waiting_count >= listener->backlog;
  if (!listener->listening || adapter_of(listener)->removed || (!request && full)) {
    link_close(link);
    return;
  }
  struct link **last = &listener->waiting;
  while (*last) last = &(*last)->next_waiting;
  *last = link;
  listener->waiting_count++;
  if (!request) return;
  hand_over(listener, offered_with(request));
  request_finish(request, ND_SUCCESS);
}

static void empty_slots(struct listener *listener) {
  for (int slot = 0; slot < PORT_SLOTS; slot++) {
    UINT64 id = atomic_exchange(&listener->port->shared->slots[slot], 0);
    struct link *link = id ? link_answer(id) : NULL;
    if (link) arrive(listener, link);
  }
}

void listeners_run(void) {
  EACH (listener, listener, LISTENER) {
    if (listener->listening && atomic_exchange(&listener->port->shared->attention, false))
      empty_slots(listener);
  }
}

static HRESULT Bind(void *self, const SOCKADDR *address, ULONG bytes) {
  METHOD(listener, listener, LISTENER);
  VERB("Listener.Bind", listener);
  if (listener->bound) return ND_ADDRESS_ALREADY_ASSOCIATED;
  if (!read_address(address, bytes, &listener->address)) return ND_INVALID_ADDRESS;
  if (!mx) resolve_wildcard(adapter_of(listener), &listener->address);
  if (adapter_with(&listener->address) != adapter_of(listener)->index) return ND_INVALID_ADDRESS;
  listener->port = port_claim(&listener->address);
  listener->bound = listener->port || mx; /* which finds a taken port only at Listen */
  return listener->bound ? ND_SUCCESS : ND_SHARING_VIOLATION;
}

static HRESULT Listen(void *self, ULONG backlog) {
  METHOD(listener, listener, LISTENER);
  VERB("Listener.Listen", listener);
  if (!listener->bound || listener->listening) return ND_INVALID_DEVICE_STATE;
  if (!listener->port) return ND_SHARING_VIOLATION;
  listener->listening = true;
  listener->backlog = backlog;
  listener->port->shared->listening_process = GetCurrentProcessId();
  return ND_SUCCESS;
}

static HRESULT GetLocalAddress(void *self, SOCKADDR *address, ULONG *bytes) {
  METHOD(listener, listener, LISTENER);
  VERB("Listener.GetLocalAddress", listener);
  if (!listener->listening) return ND_INVALID_DEVICE_STATE;
  return copy_out(address, bytes, &listener->address, address_size(&listener->address));
}

static HRESULT GetConnectionRequest(void *self, void *pointer, OVERLAPPED *overlapped) {
  METHOD(listener, listener, LISTENER);
  struct connector *connector = object_of(pointer, CONNECTOR, __func__);
  check_overlapped(overlapped, __func__);
  VERB("Listener.GetConnectionRequest", listener);
  if (adapter_of(connector) != adapter_of(listener)) return INVALID_ARGUMENT(1);
  if (!listener->listening || connector->state != FRESH) return ND_INVALID_DEVICE_STATE;
  if (listener->waiting) {
    hand_over(listener, connector);
    return short_call(listener, overlapped);
  }
  connector->state = OFFERED;
  connector->offer = request_begin(listener, CONNECT_REQUEST, overlapped);
  return ND_PENDING;
}

static void destroy(void *self) {
  struct listener *listener = self;
  if (!listener->port) return;
  listener->listening = false;
  listener->port->shared->listening_process = 0;
  empty_slots(listener);
  for (struct link *link; (link = listener->waiting); link_close(link))
    listener->waiting = link->next_waiting;
  port_release(listener->port);
}

HRESULT CreateListener(void *self, REFIID iid, HANDLE file, void **out) {
  static const IND2Listener methods = {OVERLAPPED_METHODS, .Bind = Bind, .Listen = Listen,
                                       .GetLocalAddress = GetLocalAddress,
                                       .GetConnectionRequest = GetConnectionRequest};
  static const struct class class = {
      LISTENER, sizeof(struct listener), &methods, &IID_IND2Listener, true, destroy};
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateListener", adapter);
  return instance_new(&class, adapter, iid, file, out);
}
