// The connection manager's private objects.
#pragma once

#include "abi_cm.h"
#include "verbs/verbs.h"

enum cm_state {
  CM_IDLE,
  CM_BOUND,
  CM_LISTENING,
  CM_ADDRESS_RESOLVED,
  CM_ROUTE_RESOLVED,
  CM_CONNECTING,  // Active: the request is out.
  CM_ANSWERED,    // Active: the reply is in, and rdma_establish is due.
  CM_REQUESTED,   // Passive: rdma_accept or rdma_reject is due.
  CM_ACCEPTED,    // Passive: the reply is out.
  CM_CONNECTED,
  CM_DISCONNECTED,
  CM_FAILED,
  CM_LOOKED_UP,  // UDP port space: the lookup is over, and neither end hears of the other again.
};

// RoCE pads private data to these sizes. iWARP carries the exact length, up to MAX_DATA.
enum { REQUEST_DATA = 56, REPLY_DATA = 196, REJECT_DATA = 148, MAX_DATA = 255 };
enum { LOOKUP_DATA = 180, LOOKUP_REPLY_DATA = 136 };  // In the UDP port space.

union ip_address {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
};

// One end of a connection, as it describes itself to the other.
struct cm_end {
  uint64_t nonce;
  uint32_t slot, id, qp_num, psn;
  uint8_t device, responder_resources, initiator_depth, flow_control, retry_count, rnr_retry_count,
      srq, tos, ack_timeout;
  bool iwarp, udp;
};

struct cm_id {
  struct rdma_cm_id rdma;
  struct link link;
  enum cm_state state;
  struct cm_end local, remote;
  struct cm_port *port;
  bool reuse_address, one_family, removed;
  bool uses_default_domain;
  bool synchronous;  // It has a channel of its own, and each call waits for its event.
  struct link groups;
  uint64_t deadline;
  _Atomic uint32_t unacked;
};

extern struct link cm_ids;

static inline union ip_address *source_of(struct cm_id *id) {
  return (union ip_address *)&id->rdma.route.addr.src_storage;
}

static inline union ip_address *destination_of(struct cm_id *id) {
  return (union ip_address *)&id->rdma.route.addr.dst_storage;
}

// Like FALLIBLE, for a call on an id. It also declares `id`.
#define FALLIBLE_ON(rdma_id)                    \
  FALLIBLE((rdma_id)->verbs);                   \
  struct cm_id *id = (struct cm_id *)(rdma_id); \
  if (refused) return minus_one_with(refused)

// The body of a call that leads to an event. `start` runs under the lock, and gives an errno. A
// synchronous id then waits for the event, without the lock.
#define RETURN_WHEN_COMPLETE(rdma_id, start)                     \
  {                                                              \
    FALLIBLE_ON(rdma_id);                                        \
    int error = (start);                                         \
    if (error || !id->synchronous) return minus_one_with(error); \
  }                                                              \
  return cm_await_event(rdma_id)

// id.c
int rdma_ack_cm_event(struct rdma_cm_event *event);
int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event);
void cm_device_removed(int device);
void cm_reset(void);
struct cm_id *cm_id_create(struct rdma_event_channel *channel, void *context, int space);
int cm_await_event(struct rdma_cm_id *id);
void cm_id_free(struct cm_id *id);
int cm_id_set_device(struct cm_id *id, int device);
bool cm_raise(struct cm_id *id, struct cm_id *listener, int type, int status, const void *data,
              uint8_t length);

bool cm_raise_join(struct cm_id *id, const struct rdma_ud_param *param);

// multicast.c
bool cm_finish_join(struct rdma_cm_event *event);
void cm_leave_groups(struct cm_id *id);

// address.c
size_t address_size(const struct sockaddr *address);
struct in6_addr as_ipv6(const union ip_address *address);
bool is_group(const union ip_address *address);
uint16_t port_of(const union ip_address *address);
int device_with_address(const union ip_address *address);
struct cm_id *cm_listener_for(int space, const union ip_address *address);
void cm_set_gids(struct cm_id *id, int remote_device);
void cm_unbind(struct cm_id *id);
void cm_ports_tick(void);
void cm_ports_reset(void);

// connect.c
void cm_tick(uint64_t time);
void cm_hang_up(struct cm_id *id);
void cm_finish_event(struct rdma_cm_event *event);

// qp.c
void rdma_destroy_qp(struct rdma_cm_id *id);
struct ibv_ah_attr cm_path(const struct cm_id *id);
int cm_qp_connect(struct cm_id *id);
struct qp *cm_stream_qp(struct cm_id *id);
int cm_stream_claim(struct cm_id *id);
bool cm_stream_start(struct cm_id *id);
void cm_stream_stop(struct cm_id *id);
void cm_qp_fail(struct cm_id *id);
void cm_qp_disown(struct cm_id *id);
