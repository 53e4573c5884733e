// The UDP port space, and synchronous ids. udaddy covers the datagrams that follow a lookup.
#include <arpa/inet.h>

#include "cases.h"

static struct sockaddr *loopback(uint16_t port) {
  static struct sockaddr_in address;
  address = (struct sockaddr_in){AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
  return (struct sockaddr *)&address;
}

// A synchronous id that is ready to connect.
static struct rdma_cm_id *route(uint16_t port) {
  struct rdma_cm_id *id;
  CHECK(!rdma_create_id(NULL, &id, NULL, RDMA_PS_UDP));
  CHECK(!rdma_resolve_addr(id, NULL, loopback(port), 100) && id->verbs);
  CHECK(!rdma_resolve_route(id, 100) && id->event->event == RDMA_CM_EVENT_ROUTE_RESOLVED);
  return id;
}

static struct rdma_conn_param *saying(const char *text, uint8_t length) {
  static struct rdma_conn_param param;
  static char data[255];
  param = (struct rdma_conn_param){strcpy(data, text), length, .qp_num = 77};
  return &param;
}

// Accepts one lookup, rejects the next, and drops the third.
static void answer_lookups(int socket) {
  struct rdma_event_channel *channel = rdma_create_event_channel();
  struct rdma_cm_id *listener;
  CHECK(!rdma_create_id(channel, &listener, NULL, RDMA_PS_UDP));
  CHECK(!rdma_bind_addr(listener, loopback(0)) && !rdma_listen(listener, 8));
  tell(socket, &(uint16_t){rdma_get_src_port(listener)}, 2);
  for (int i = 0; i < 3; i++) {
    struct rdma_cm_event *event;
    CHECK(!rdma_get_cm_event(channel, &event) && event->event == RDMA_CM_EVENT_CONNECT_REQUEST);
    struct rdma_cm_id *id = event->id;
    CHECK(id->qp_type == IBV_QPT_UD && event->param.ud.private_data_len == 180);
    CHECK(!strcmp(event->param.ud.private_data, "who") && !rdma_ack_cm_event(event));
    if (i == 0) CHECK(rdma_accept(id, saying("me", 137)) && !rdma_accept(id, saying("me", 3)));
    if (i == 1) CHECK(!rdma_reject(id, "no", 3));
    CHECK(!rdma_destroy_id(id));
  }
  meet(socket);
  CHECK(!readable(channel->fd, 0) && !rdma_destroy_id(listener));
  rdma_destroy_event_channel(channel);
}

static bool unreachable(struct rdma_cm_id *id, int status) {
  return rdma_connect(id, saying("who", 4)) && id->event->event == RDMA_CM_EVENT_UNREACHABLE &&
         id->event->status == status;
}

CASE(a_lookup_gives_the_queue_pair_or_the_reason_for_none) {
  enum { NO_LISTENER = 1, REJECTED = 2 };
  struct child child = spawn(answer_lookups);
  uint16_t port;
  hear(child.socket, &port, 2);
  struct rdma_cm_id *ids[] = {route(port), route(port), route(port), route(port)};
  CHECK(rdma_connect(ids[0], saying("who", 181)) && errno == EINVAL);
  CHECK(!rdma_connect(ids[0], saying("who", 180)));
  struct rdma_ud_param *found = &ids[0]->event->param.ud;
  CHECK(ids[0]->event->event == RDMA_CM_EVENT_ESTABLISHED && found->qp_num == 77);
  CHECK(found->qkey == RDMA_UDP_QKEY && found->ah_attr.grh.dgid.raw[12] == 127);
  CHECK(found->private_data_len == 136 && !strcmp(found->private_data, "me"));
  CHECK(unreachable(ids[1], REJECTED) && !strcmp(ids[1]->event->param.ud.private_data, "no"));
  CHECK(unreachable(ids[2], REJECTED));
  meet(child.socket);
  join(child);
  CHECK(unreachable(ids[3], NO_LISTENER));
  for (size_t i = 0; i < COUNT(ids); i++) CHECK(!rdma_destroy_id(ids[i]));
}

CASE(a_listener_hears_only_its_own_port_space) {
  struct rdma_event_channel *channel = rdma_create_event_channel();
  struct rdma_cm_id *listener;
  CHECK(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
  CHECK(!rdma_bind_addr(listener, loopback(0)) && !rdma_listen(listener, 8));
  struct rdma_cm_id *id = route(rdma_get_src_port(listener));
  // On a channel, the id stops waiting for its events.
  CHECK(!rdma_migrate_id(id, channel) && !id->event && !rdma_connect(id, saying("", 0)));
  struct rdma_cm_event *event;
  CHECK(!rdma_get_cm_event(channel, &event) && event->event == RDMA_CM_EVENT_UNREACHABLE);
  CHECK(!rdma_ack_cm_event(event) && !rdma_destroy_id(id) && !rdma_destroy_id(listener));
  rdma_destroy_event_channel(channel);
}
