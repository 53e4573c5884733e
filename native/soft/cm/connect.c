// The connection handshake: request, reply, ready, and the ways in which it ends. In the UDP port
// space it is only a lookup of the listener's queue pair: a request and a reply.
#include "cm/outbox.h"

// InfiniBand's reasons for a rejection.
enum {
  REASON_NO_RESOURCES = 3,
  REASON_TIMEOUT = 4,
  REASON_NO_LISTENER = 8,
  REASON_APPLICATION = 28
};
enum { LOOKUP_UNSUPPORTED = 1, LOOKUP_REJECTED = 2 };  // And the statuses of a failed lookup.
#define HANDSHAKE_TIMEOUT (60 * SECOND)

// Set the id's state first: the answer may arrive before this returns.
static void tell(struct cm_id *id, enum kind kind, int reason, const void *data, size_t length) {
  struct message message = {
      kind, reason, id->local, id->remote, *source_of(id), *destination_of(id), length, {0}};
  if (data) memcpy(message.data, data, length);
  outbox_post(&message);
}

static void bounce(const struct message *message, enum kind kind, int reason) {
  outbox_post(
      &(struct message){.kind = kind, .reason = reason, .from = message->to, .to = message->from});
}

// Whether an id may be in a handshake. Without one, a tick need not walk the ids.
static bool handshaking;

static void enter(struct cm_id *id, enum cm_state state) {
  handshaking = true;
  id->state = state;
  id->deadline = now() + HANDSHAKE_TIMEOUT;
}

static bool in_handshake(const struct cm_id *id) {
  return id->state >= CM_CONNECTING && id->state < CM_CONNECTED;
}

static uint8_t data_length(const struct message *message, uint8_t padded) {
  return profile.iwarp ? message->length : padded;
}

// The listener's end of a lookup gets no event after the request.
static void unreachable(struct cm_id *id) {
  bool silent = id->local.udp && id->state == CM_REQUESTED;
  id->state = CM_FAILED;
  cm_stream_stop(id);
  if (!silent) cm_raise(id, NULL, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL, 0);
}

// iWARP NICs give an errno for a reason: the application's refusal, or else a reset by TCP.
static void rejected(struct cm_id *id, const struct message *message) {
  int status = message->reason;
  if (profile.iwarp) status = status == REASON_APPLICATION ? -ECONNREFUSED : -ECONNRESET;
  id->state = CM_FAILED;
  cm_stream_stop(id);
  cm_raise(id, NULL, RDMA_CM_EVENT_REJECTED, status, message->data,
           data_length(message, REJECT_DATA));
}

static void disconnected(struct cm_id *id) {
  id->state = CM_DISCONNECTED;
  cm_stream_stop(id);
  cm_raise(id, NULL, RDMA_CM_EVENT_DISCONNECTED, 0, NULL, 0);
}

static void disconnect(struct cm_id *id) {
  disconnected(id);
  tell(id, DISCONNECT, 0, NULL, 0);
}

static void establish(struct cm_id *id) {
  id->state = CM_CONNECTED;
  tell(id, READY, 0, NULL, 0);
}

// Sends what is waiting, and ends each iWARP connection whose queue pair has stopped.
void cm_retry(void) {
  if (streams_broken) {
    streams_broken = false;
    EACH (at, &cm_ids) {
      struct cm_id *id = OWNER(at, struct cm_id, link);
      if (id->state == CM_CONNECTED && !cm_stream_qp(id)) disconnect(id);
    }
  }
  outbox_send();
}

static void on_reply(struct cm_id *id, const struct message *message) {
  id->remote = message->from;
  id->local.responder_resources = message->from.initiator_depth;
  id->local.initiator_depth = message->from.responder_resources;
  if (!profile.iwarp) {
    enter(id, CM_ANSWERED);
    cm_raise(id, NULL, RDMA_CM_EVENT_CONNECT_RESPONSE, 0, message->data, REPLY_DATA);
  } else if (cm_stream_start(id)) {
    id->state = CM_CONNECTED;
    cm_raise(id, NULL, RDMA_CM_EVENT_ESTABLISHED, 0, message->data, message->length);
  } else {
    id->state = CM_FAILED;
    cm_raise(id, NULL, RDMA_CM_EVENT_CONNECT_ERROR, -EINVAL, NULL, 0);
    tell(id, DISCONNECT, 0, NULL, 0);
  }
}

static void on_lookup_answer(struct cm_id *id, const struct message *message) {
  id->state = CM_LOOKED_UP;
  id->remote.qp_num = message->from.qp_num;
  int status = message->kind == REPLY                  ? 0
               : message->reason == REASON_NO_LISTENER ? LOOKUP_UNSUPPORTED
                                                       : LOOKUP_REJECTED;
  cm_raise(id, NULL, status ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_ESTABLISHED, status,
           message->data, LOOKUP_REPLY_DATA);
}

static void on_request(const struct message *message) {
  int device = message->to.device;
  int space = message->from.udp ? RDMA_PS_UDP : RDMA_PS_TCP;
  struct cm_id *listener = cm_listener_for(space, &message->destination), *id = NULL;
  if (!port_is_up(device) || message->from.iwarp != profile.iwarp) {
    bounce(message, UNREACHABLE, 0);
    return;
  }
  if (listener && (id = cm_id_create(listener->rdma.channel, listener->rdma.context, space)) &&
      !cm_id_set_device(id, device)) {
    *source_of(id) = message->destination;
    *destination_of(id) = message->source;
    id->remote = message->from;
    id->local.responder_resources = message->from.initiator_depth;
    id->local.initiator_depth = message->from.responder_resources;
    id->local.retry_count = message->from.retry_count;
    id->local.tos = message->from.tos;
    id->local.ack_timeout = message->from.ack_timeout;
    cm_set_gids(id, message->from.device);
    if (cm_raise(id, listener, RDMA_CM_EVENT_CONNECT_REQUEST, 0, message->data,
                 data_length(message, id->local.udp ? LOOKUP_DATA : REQUEST_DATA))) {
      enter(id, CM_REQUESTED);
      return;
    }
  }
  if (id) cm_id_free(id);
  bounce(message, REJECT, listener ? REASON_NO_RESOURCES : REASON_NO_LISTENER);
}

static struct cm_id *addressee(const struct message *message) {
  EACH (at, &cm_ids) {
    struct cm_id *id = OWNER(at, struct cm_id, link);
    if (id->remote.nonce != message->from.nonce) continue;
    if (message->to.id ? id->local.id == message->to.id : id->remote.id == message->from.id)
      return id;
  }
  return NULL;
}

void cm_deliver(const char *data) {
  const struct message *message = (const struct message *)data;
  if (message->kind == REQUEST) {
    on_request(message);
    return;
  }
  struct cm_id *id = addressee(message);
  if (!id || (id->local.udp && id->state != CM_CONNECTING)) return;
  if (id->local.udp && message->kind != UNREACHABLE) {
    on_lookup_answer(id, message);
  } else if (message->kind == REPLY && id->state == CM_CONNECTING) {
    on_reply(id, message);
  } else if (message->kind == READY && id->state == CM_ACCEPTED) {
    id->state = CM_CONNECTED;
    cm_raise(id, NULL, RDMA_CM_EVENT_ESTABLISHED, 0, NULL, 0);
  } else if (message->kind == REJECT && in_handshake(id)) {
    rejected(id, message);
  } else if (message->kind == UNREACHABLE && in_handshake(id)) {
    unreachable(id);
  } else if (message->kind >= REJECT && (id->state == CM_CONNECTED || in_handshake(id))) {
    disconnected(id);
  }
}

// Ends a handshake whose next message could not get through.
static bool cut_off(struct cm_id *id) {
  struct peer *peer = id->remote.slot ? cm_process_of(&id->remote) : NULL;
  if (port_is_up(id->local.device) && (!peer || peer->segment->port_up[id->remote.device]))
    return false;
  bool known_there = id->state != CM_ROUTE_RESOLVED;
  unreachable(id);
  if (known_there) tell(id, UNREACHABLE, 0, NULL, 0);
  return true;
}

static int take_parameters(struct cm_id *id, const struct rdma_conn_param *param,
                           size_t data_limit) {
  struct cm_end end = id->local;
  if (!param && !id->rdma.qp && !id->local.udp) return EINVAL;
  if (param) {
    if (param->private_data_len > (profile.iwarp ? MAX_DATA : data_limit)) return EINVAL;
    if (param->responder_resources != RDMA_MAX_RESP_RES)
      end.responder_resources = param->responder_resources;
    if (param->initiator_depth != RDMA_MAX_RESP_RES) end.initiator_depth = param->initiator_depth;
    if (end.responder_resources > profile.max_rd_atomic ||
        end.initiator_depth > profile.max_rd_atomic)
      return EINVAL;
    end.flow_control = param->flow_control;
    end.srq = param->srq;
    end.qp_num = param->qp_num;
  }
  if (id->state != CM_REQUESTED) end.retry_count = param ? LESSER(param->retry_count, 7) : 7;
  end.rnr_retry_count = param ? LESSER(param->rnr_retry_count, 7) : 7;
  if (id->rdma.qp) {
    end.qp_num = id->rdma.qp->qp_num;
    end.srq = id->rdma.qp->srq != NULL;
  }
  id->local = end;
  return 0;
}

static int start_connect(struct cm_id *id, const struct rdma_conn_param *param) {
  if (id->local.udp && profile.iwarp) return EOPNOTSUPP;
  if (id->state != CM_ROUTE_RESOLVED) return EINVAL;
  id->local.responder_resources = id->local.initiator_depth = profile.max_rd_atomic;
  int error = take_parameters(id, param, id->local.udp ? LOOKUP_DATA : REQUEST_DATA);
  if (!error && profile.iwarp) error = cm_stream_claim(id);
  if (error) return error;
  struct peer *peer = peer_with_port(id->local.udp, port_of(destination_of(id)));
  if (!peer && errno != ESRCH) return errno;
  // With no listener anywhere, this process itself answers that there is none.
  id->remote.slot = (peer ? peer : &self)->segment->slot;
  id->remote.nonce = (peer ? peer : &self)->segment->nonce;
  if (cut_off(id)) return 0;
  enter(id, CM_CONNECTING);
  tell(id, REQUEST, 0, param ? param->private_data : NULL, param ? param->private_data_len : 0);
  return 0;
}

EXPORT int rdma_connect(struct rdma_cm_id *rdma, struct rdma_conn_param *param) {
  RETURN_WHEN_COMPLETE(rdma, start_connect(id, param));
}

static int start_accept(struct cm_id *id, const struct rdma_conn_param *param) {
  if (id->state != CM_REQUESTED) return EINVAL;
  int error = take_parameters(id, param, id->local.udp ? LOOKUP_REPLY_DATA : REPLY_DATA);
  if (!error && profile.iwarp) {
    error = cm_stream_claim(id);
  } else if (!error && id->rdma.qp && !id->local.udp) {
    error = cm_qp_connect(id);
  }
  if (error || cut_off(id)) return error;
  enter(id, profile.iwarp ? CM_CONNECTED : id->local.udp ? CM_LOOKED_UP : CM_ACCEPTED);
  if (profile.iwarp && cm_stream_start(id))
    cm_raise(id, NULL, RDMA_CM_EVENT_ESTABLISHED, 0, NULL, 0);
  tell(id, REPLY, 0, param ? param->private_data : NULL, param ? param->private_data_len : 0);
  return 0;
}

EXPORT int rdma_accept(struct rdma_cm_id *rdma, struct rdma_conn_param *param) {
  {
    FALLIBLE_ON(rdma);
    int error = start_accept(id, param);
    if (error || !id->synchronous || id->local.udp) return minus_one_with(error);
  }
  return cm_await_event(rdma);
}

EXPORT int rdma_establish(struct rdma_cm_id *rdma) {
  FALLIBLE_ON(rdma);
  if (rdma->qp || id->state != CM_ANSWERED) return minus_one_with(EINVAL);
  if (cut_off(id)) return minus_one_with(ENETUNREACH);
  establish(id);
  return 0;
}

EXPORT int rdma_reject(struct rdma_cm_id *rdma, const void *data, uint8_t length) {
  FALLIBLE_ON(rdma);
  size_t limit = profile.iwarp ? MAX_DATA : id->local.udp ? LOOKUP_REPLY_DATA : REJECT_DATA;
  if (!in_handshake(id) || length > limit) return minus_one_with(EINVAL);
  id->state = CM_FAILED;
  tell(id, REJECT, REASON_APPLICATION, data, length);
  return 0;
}

static int start_disconnect(struct cm_id *id) {
  if (id->state < CM_CONNECTING) return EINVAL;
  cm_qp_fail(id);
  if (id->state == CM_CONNECTED || id->state == CM_ACCEPTED) disconnect(id);
  return 0;
}

EXPORT int rdma_disconnect(struct rdma_cm_id *rdma) {
  RETURN_WHEN_COMPLETE(rdma, start_disconnect(id));
}

// The ready message is never lost here, so there is nothing to make up for.
EXPORT int rdma_notify(struct rdma_cm_id *rdma, int event) {
  (void)event;
  FALLIBLE_ON(rdma);
  return minus_one_with(id->state == CM_ACCEPTED    ? 0
                        : id->state == CM_CONNECTED ? EISCONN
                                                    : EINVAL);
}

// Tells the other end that this id is going away.
void cm_hang_up(struct cm_id *id) {
  enum cm_state state = id->state;
  bool rejects = in_handshake(id);
  id->state = CM_FAILED;
  cm_stream_stop(id);
  if (rejects)
    tell(id, REJECT, state == CM_CONNECTING ? REASON_TIMEOUT : REASON_APPLICATION, NULL, 0);
  if (state == CM_CONNECTED) tell(id, DISCONNECT, 0, NULL, 0);
}

// What librdmacm does to an id's own queue pair as the application fetches an event.
void cm_finish_event(struct rdma_cm_event *event) {
  struct cm_id *id = (struct cm_id *)event->id;
  if (event->event == RDMA_CM_EVENT_REJECTED) cm_qp_fail(id);
  if (event->event != RDMA_CM_EVENT_CONNECT_RESPONSE || !id->rdma.qp) return;
  int error = id->state == CM_ANSWERED ? cm_qp_connect(id) : ECONNRESET;
  event->event = error ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
  event->status = -error;
  if (error) {
    cm_qp_fail(id);
    cm_hang_up(id);
  } else {
    establish(id);
  }
}

// A lookup can still be accepted after its sender has gone.
static bool orphaned(struct cm_id *id) {
  if (id->local.udp && id->state == CM_REQUESTED) return false;
  return (in_handshake(id) || id->state == CM_CONNECTED) && !cm_process_of(&id->remote);
}

// Notices dead peers and handshakes that nobody answers.
void cm_tick(uint64_t time) {
  static uint64_t drops_seen;
  cm_ports_tick();
  if (!handshaking && drops_seen == peers_dropped) return;
  handshaking = false;
  drops_seen = peers_dropped;
  EACH (at, &cm_ids) {
    struct cm_id *id = OWNER(at, struct cm_id, link);
    handshaking |= in_handshake(id);
    if (orphaned(id)) {
      lanes_drain();  // Its last words may say more.
      if (id->state == CM_CONNECTED) disconnected(id);
      if (in_handshake(id)) unreachable(id);
    } else if (in_handshake(id) && time > id->deadline) {
      unreachable(id);
      tell(id, REJECT, REASON_TIMEOUT, NULL, 0);
    }
  }
}
