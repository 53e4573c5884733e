// Connection ids, their channels and their events.
#include <fcntl.h>
#include <unistd.h>

#include "cm/outbox.h"

struct cm_channel {
  struct rdma_event_channel rdma;
  struct event_queue events;
  struct cm_channel *next_spare;
  _Atomic bool destroyed;
  bool blocking;
};

struct cm_event {
  struct event queued;
  struct rdma_cm_event rdma;
  char data[MAX_DATA];
};

struct link cm_ids = EMPTY_LIST(cm_ids);

// Destroyed channels are reused and never freed, because rping goes on reading from one.
static struct cm_channel *spare_channels;
static struct event_queue held = {.fd = -1};
static bool holding;

static struct event_queue *queue_of(struct rdma_cm_id *id) {
  return &((struct cm_channel *)id->channel)->events;
}

void cm_reset(void) {
  list_init(&cm_ids);
  events_close(&held);
  cm_ports_reset();
  outbox_reset();
}

EXPORT struct rdma_event_channel *rdma_create_event_channel(void) {
  FALLIBLE(NULL);
  int error = refused ? refused : node_start();
  if (error) return null_with(error);
  if (!spare_channels && !(spare_channels = calloc(1, sizeof *spare_channels))) return NULL;
  struct cm_channel *channel = spare_channels;
  if ((error = events_open(&channel->events))) return null_with(error);
  spare_channels = channel->next_spare;
  channel->destroyed = false;
  channel->rdma.fd = channel->events.fd;
  object_count++;
  node_users++;
  return &channel->rdma;
}

EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *rdma) {
  LOCKED;
  struct cm_channel *channel = (struct cm_channel *)rdma;
  channel->blocking = !(fcntl(rdma->fd, F_GETFL) & O_NONBLOCK);
  channel->destroyed = true;
  events_close(&channel->events);
  channel->next_spare = spare_channels;
  spare_channels = channel;
  object_count--;
  node_users--;
}

// The id enters the books when the application gets it.
struct cm_id *cm_id_create(struct rdma_event_channel *channel, void *context, int space) {
  static uint32_t last_number;
  struct cm_id *id = calloc(1, sizeof *id);
  if (!id) return NULL;
  id->rdma = (struct rdma_cm_id){.channel = channel,
                                 .context = context,
                                 .ps = space,
                                 .qp_type = space == RDMA_PS_UDP ? IBV_QPT_UD : IBV_QPT_RC};
  if (!++last_number) last_number++;
  id->local = (struct cm_end){.nonce = self.segment->nonce,
                              .slot = self.segment->slot,
                              .id = last_number,
                              .psn = last_number * 0x9e3779b1u >> 8,
                              .ack_timeout = 14,
                              .iwarp = profile.iwarp,
                              .udp = space == RDMA_PS_UDP};
  list_init(&id->groups);
  list_append(cm_ids.next, &id->link);  // Newest first, since handshakes search the list.
  node_users++;
  return id;
}

int cm_id_set_device(struct cm_id *id, int device) {
  if (id->rdma.verbs) return 0;
  if (profile.lacks_cm) return ENODEV;
  struct context *context = context_for_cm(device);
  if (!context) return errno;
  context_retain(context);
  id->rdma.verbs = &context->verbs;
  id->rdma.port_num = 1;
  id->local.device = device;
  return 0;
}

// A request that the application never fetched is refused along with its listener.
static void withdraw_events(struct cm_id *id, struct event_queue *queue) {
  for (struct event *event; (event = events_withdraw(queue, &id->unacked)); free(event)) {
    struct rdma_cm_event *rdma = &((struct cm_event *)event)->rdma;
    if (rdma->listen_id) cm_id_free((struct cm_id *)rdma->id);
  }
}

// Acknowledges the event that a synchronous id keeps from its last call.
static void release_event(struct rdma_cm_id *id) {
  if (id->event) rdma_ack_cm_event(id->event);
  id->event = NULL;
}

int cm_await_event(struct rdma_cm_id *id) {
  release_event(id);
  if (rdma_get_cm_event(id->channel, &id->event)) return -1;
  int status = id->event->status;
  return minus_one_with(status && id->event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED
                                                                             : abs(status));
}

void cm_id_free(struct cm_id *id) {
  release_event(&id->rdma);
  list_remove(&id->link);
  cm_unbind(id);
  cm_hang_up(id);
  withdraw_events(id, &held);
  withdraw_events(id, queue_of(&id->rdma));
  control_await_acks(&id->unacked);
  cm_leave_groups(id);
  cm_qp_disown(id);
  if (id->rdma.verbs) context_release(context_of(id->rdma.verbs));
  if (id->synchronous) rdma_destroy_event_channel(id->rdma.channel);
  free(id);
  node_users--;
}

EXPORT int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **out,
                          void *context, int port_space) {
  FALLIBLE(NULL);
  if (refused) return minus_one_with(refused);
  if (port_space != RDMA_PS_TCP && port_space != RDMA_PS_UDP) return minus_one_with(EOPNOTSUPP);
  bool synchronous = !channel;
  if (synchronous && !(channel = rdma_create_event_channel())) return -1;
  struct cm_id *id = cm_id_create(channel, context, port_space);
  if (!id) {
    if (synchronous) rdma_destroy_event_channel(channel);
    return minus_one_with(ENOMEM);
  }
  id->synchronous = synchronous;
  object_count++;
  *out = &id->rdma;
  return 0;
}

EXPORT int rdma_destroy_id(struct rdma_cm_id *id) {
  FALLIBLE(NULL);
  if (refused) return minus_one_with(refused);
  cm_id_free((struct cm_id *)id);
  object_count--;
  return 0;
}

EXPORT void rdma_destroy_ep(struct rdma_cm_id *id) {
  LOCKED;
  rdma_destroy_qp(id);
  rdma_destroy_id(id);
}

EXPORT int rdma_set_option(struct rdma_cm_id *rdma, int level, int name, void *value, size_t size) {
  FALLIBLE_ON(rdma);
  if (level != RDMA_OPTION_ID || name < 0 || name > RDMA_OPTION_ID_ACK_TIMEOUT)
    return minus_one_with(ENOSYS);
  bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;
  if (size != (is_byte ? 1 : sizeof(int))) return minus_one_with(EINVAL);
  int number = is_byte ? *(uint8_t *)value : *(int *)value;
  if (name == RDMA_OPTION_ID_TOS) {
    id->local.tos = number;
  } else if (name == RDMA_OPTION_ID_ACK_TIMEOUT && number <= 31 && rdma->qp_type == IBV_QPT_RC) {
    id->local.ack_timeout = number;
  } else if (name == RDMA_OPTION_ID_REUSEADDR &&
             (number ? id->state != CM_LISTENING : id->state == CM_IDLE)) {
    id->reuse_address = number;
  } else if (name == RDMA_OPTION_ID_AFONLY && id->state <= CM_BOUND) {
    id->one_family = number;
  } else {
    return minus_one_with(EINVAL);
  }
  return 0;
}

EXPORT struct ibv_context **rdma_get_devices(int *count) {
  FALLIBLE(NULL);
  if (count) *count = 0;
  if (refused) return null_with(refused);
  struct ibv_context **list = calloc(DEVICES + 1, sizeof *list);
  int found = 0;
  for (int i = 0; list && i < DEVICES; i++) {
    struct context *context = context_for_cm(i);
    if (context) list[found++] = &context->verbs;
  }
  if (!found) {
    free(list);
    return NULL;
  }
  if (count) *count = found;
  return list;
}

EXPORT void rdma_free_devices(struct ibv_context **list) {
  free(list);
}

static void enqueue(struct event *event) {
  struct event_queue *queue = queue_of(event->object);
  if (holding) {
    event->next = NULL;
    *(held.first ? &held.last->next : &held.first) = event;
    held.last = event;
  } else if (queue->fd >= 0) {
    events_append(queue, event);
  } else {
    free(event);
  }
}

static struct cm_event *new_event(struct cm_id *id, struct cm_id *listener, int type, int status) {
  struct cm_event *event = calloc(1, sizeof *event);
  if (!event) return NULL;
  struct cm_id *owner = listener ? listener : id;  // Its destruction waits for the acknowledgement.
  event->queued = (struct event){.object = owner, .unacked = &owner->unacked};
  event->rdma = (struct rdma_cm_event){
      .id = &id->rdma, .listen_id = (struct rdma_cm_id *)listener, .event = type, .status = status};
  return event;
}

bool cm_raise_join(struct cm_id *id, const struct rdma_ud_param *param) {
  struct cm_event *event = new_event(id, NULL, RDMA_CM_EVENT_MULTICAST_JOIN, 0);
  if (!event) return false;
  event->rdma.param.ud = *param;
  enqueue(&event->queued);
  return true;
}

bool cm_raise(struct cm_id *id, struct cm_id *listener, int type, int status, const void *data,
              uint8_t length) {
  struct cm_event *event = new_event(id, listener, type, status);
  if (!event) return false;
  if (id->local.udp) {
    if (type == RDMA_CM_EVENT_ESTABLISHED)
      event->rdma.param.ud = (struct rdma_ud_param){
          .ah_attr = cm_path(id), .qp_num = id->remote.qp_num, .qkey = RDMA_UDP_QKEY};
  } else if (type == RDMA_CM_EVENT_CONNECT_REQUEST || type == RDMA_CM_EVENT_CONNECT_RESPONSE ||
             (type == RDMA_CM_EVENT_ESTABLISHED && profile.iwarp)) {
    const struct cm_end *peer = &id->remote;
    event->rdma.param.conn =
        (struct rdma_conn_param){.responder_resources = peer->initiator_depth,
                                 .initiator_depth = peer->responder_resources,
                                 .flow_control = peer->flow_control,
                                 .retry_count = listener ? peer->retry_count : 0,
                                 .rnr_retry_count = peer->rnr_retry_count,
                                 .srq = peer->srq,
                                 .qp_num = peer->qp_num};
    // iWARP's handshake carries only the read depths.
    if (profile.iwarp)
      event->rdma.param.conn =
          (struct rdma_conn_param){.responder_resources = peer->initiator_depth,
                                   .initiator_depth = peer->responder_resources};
  }
  if (length) {  // param.ud starts with the same two fields.
    event->rdma.param.conn.private_data = memcpy(event->data, data, length);
    event->rdma.param.conn.private_data_len = length;
  }
  enqueue(&event->queued);
  return true;
}

EXPORT void softverbs_hold_cm(int hold) {
  LOCKED;
  holding = hold;
  for (struct event *event; !holding && (event = held.first); enqueue(event))
    held.first = event->next;
}

EXPORT int rdma_ack_cm_event(struct rdma_cm_event *rdma) {
  if (!rdma) return minus_one_with(EINVAL);
  struct cm_event *event = OWNER(rdma, struct cm_event, rdma);
  --*event->queued.unacked;
  free(event);
  return 0;
}

EXPORT int rdma_get_cm_event(struct rdma_event_channel *rdma, struct rdma_cm_event **out) {
  struct cm_channel *channel = (struct cm_channel *)rdma;
  for (;;) {
    struct cm_event *event = (struct cm_event *)events_take(&channel->events);
    // With the kernel, a read that began before the channel's destruction blocks for ever. rping
    // has a thread that relies on this, even if it comes a little late.
    while (!event && channel->destroyed && channel->blocking) pause();
    if (!event) return -1;
    LOCKED;
    if (event->rdma.event == RDMA_CM_EVENT_MULTICAST_JOIN && !cm_finish_join(&event->rdma)) {
      rdma_ack_cm_event(&event->rdma);
      continue;
    }
    if (event->rdma.listen_id) object_count++;
    cm_finish_event(&event->rdma);
    *out = &event->rdma;
    return 0;
  }
}

EXPORT int rdma_migrate_id(struct rdma_cm_id *rdma, struct rdma_event_channel *channel) {
  FALLIBLE_ON(rdma);
  if (!channel && id->synchronous) return minus_one_with(EINVAL);
  if (channel == rdma->channel) return 0;
  struct rdma_event_channel *own = id->synchronous ? rdma->channel : NULL;
  bool synchronous = !channel;
  if (synchronous && !(channel = rdma_create_event_channel())) return -1;
  release_event(rdma);
  struct event_queue *old = queue_of(rdma);
  rdma->channel = channel;
  id->synchronous = synchronous;
  for (struct event *event; (event = events_withdraw(old, &id->unacked));
       events_append(queue_of(rdma), event)) {
    ((struct cm_event *)event)->rdma.id->channel = channel;
  }
  control_await_acks(&id->unacked);
  if (own) rdma_destroy_event_channel(own);
  return 0;
}

void cm_device_removed(int device) {
  EACH (at, &cm_ids) {
    struct cm_id *id = OWNER(at, struct cm_id, link);
    if (!id->rdma.verbs || id->local.device != device || id->removed) continue;
    id->removed = true;
    cm_hang_up(id);
    cm_raise(id, NULL, RDMA_CM_EVENT_DEVICE_REMOVAL, 0, NULL, 0);
  }
}
