// The connection manager, with queue pairs that it does not own. The stock tools cover the others.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "cases.h"

// A copy of an event, so that the original can be acknowledged at once.
struct news {
  struct rdma_cm_id *id;
  int status;
  struct rdma_conn_param param;
  char data[256];
};

static struct rdma_event_channel *channel;

static struct news expect(enum rdma_cm_event_type type) {
  struct rdma_cm_event *event;
  CHECK(readable(channel->fd, 30000) && !rdma_get_cm_event(channel, &event));
  if (event->event != type)
    fprintf(stderr, "got event %d with status %d, not %d\n", event->event, event->status, type);
  CHECK(event->event == type);
  struct news news = {event->id, event->status, event->param.conn, ""};
  if (news.param.private_data)
    memcpy(news.data, news.param.private_data, news.param.private_data_len);
  CHECK(!rdma_ack_cm_event(event));
  return news;
}

// The result lasts until the next call. The port is in network order.
static struct sockaddr *address(const char *text, uint16_t port) {
  static union {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } it;
  it.v6 = (struct sockaddr_in6){.sin6_family = strchr(text, ':') ? AF_INET6 : AF_INET,
                                .sin6_port = port};
  CHECK(inet_pton(it.v6.sin6_family, text,
                  strchr(text, ':') ? (void *)&it.v6.sin6_addr : &it.v4.sin_addr));
  return (struct sockaddr *)&it;
}

static struct rdma_cm_id *new_id(void) {
  struct rdma_cm_id *id;
  CHECK(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
  return id;
}

static struct rdma_cm_id *listen_on(const char *text) {
  struct rdma_cm_id *id = new_id();
  CHECK(!rdma_bind_addr(id, address(text, 0)) && !rdma_listen(id, 8) && rdma_get_src_port(id));
  return id;
}

static struct rdma_cm_id *route(const char *text, uint16_t port) {
  struct rdma_cm_id *id = new_id();
  CHECK(!rdma_resolve_addr(id, NULL, address(text, port), 100));
  expect(RDMA_CM_EVENT_ADDR_RESOLVED);
  CHECK(!rdma_resolve_route(id, 100));
  expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
  return id;
}

static struct rdma_conn_param *saying(const char *text, uint32_t qp_num) {
  static struct rdma_conn_param param;
  param = (struct rdma_conn_param){text, strlen(text), 2, 2, 0, 3, 7, 0, qp_num};
  return &param;
}

static struct rdma_cm_id *dial(const char *text, uint16_t port) {
  struct rdma_cm_id *id = route(text, port);
  CHECK(!rdma_connect(id, saying("", 1)));
  return id;
}

static void ready(struct rdma_cm_id *id, struct ibv_qp *qp) {
  for (int state = IBV_QPS_INIT, mask; state <= IBV_QPS_RTS; state++) {
    struct ibv_qp_attr attr = {.qp_state = state};
    CHECK(!rdma_init_qp_attr(id, &attr, &mask) && !ibv_modify_qp(qp, &attr, mask));
  }
}

static void destroy(struct rdma_cm_id *id) {
  CHECK(!rdma_destroy_id(id));
}

#define CM_CASE(name)                      \
  static void name##_on_a_channel(void);   \
  CASE(name) {                             \
    channel = rdma_create_event_channel(); \
    name##_on_a_channel();                 \
    rdma_destroy_event_channel(channel);   \
  }                                        \
  static void name##_on_a_channel(void)

CM_CASE(a_connection_carries_private_data_and_traffic) {
  struct side a = side_open(RTLD_DEFAULT, "soft0", 4096, 4),
              b = side_open(RTLD_DEFAULT, "soft1", 4096, 4);
  struct ibv_qp *from = qp_create(&a, IBV_QPT_RC, 2, NULL),
                *to = qp_create(&b, IBV_QPT_RC, 2, NULL);
  struct rdma_cm_id *listener = listen_on("127.0.0.2"), *client = new_id();
  CHECK(!rdma_bind_addr(client, address("127.0.0.1", 0)));
  CHECK(!rdma_resolve_addr(client, NULL, address("127.0.0.2", rdma_get_src_port(listener)), 100));
  expect(RDMA_CM_EVENT_ADDR_RESOLVED);
  CHECK(rdma_connect(client, saying("", 1)) && errno == EINVAL && !rdma_resolve_route(client, 100));
  expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
  CHECK(!rdma_connect(client, saying("hello", from->qp_num)));
  struct news request = expect(RDMA_CM_EVENT_CONNECT_REQUEST);
  CHECK(!strcmp(request.data, "hello") && request.param.private_data_len == 56);
  CHECK(request.id->verbs->device == b.context->device &&
        client->verbs->device == a.context->device);
  CHECK(rdma_get_dst_port(request.id) == rdma_get_src_port(client));
  ready(request.id, to);
  CHECK(!rdma_accept(request.id, saying("welcome", to->qp_num)));
  CHECK(!strcmp(expect(RDMA_CM_EVENT_CONNECT_RESPONSE).data, "welcome"));
  ready(client, from);
  CHECK(!rdma_establish(client) && expect(RDMA_CM_EVENT_ESTABLISHED).id == request.id);
  b.memory[0] = 9;
  CHECK(!post(from, IBV_WR_RDMA_READ, sge_at(&a, 0, 1), (uintptr_t)b.memory, b.mr->rkey));
  CHECK(!next_completion(a.cq).status && a.memory[0] == 9 && !rdma_disconnect(client));
  destroy(expect(RDMA_CM_EVENT_DISCONNECTED).id);
  destroy(expect(RDMA_CM_EVENT_DISCONNECTED).id);
  destroy(listener);
  pair_close(&(struct pair){a, b, from, to});
}

static void expect_rejection(int reason) {
  struct news news = expect(RDMA_CM_EVENT_REJECTED);
  CHECK(news.status == reason);
  destroy(news.id);
}

CM_CASE(refusals_give_their_reasons) {
  struct rdma_cm_id *listener = listen_on("::1"), *other = new_id();
  uint16_t port = rdma_get_src_port(listener);
  CHECK(rdma_bind_addr(other, address("::1", port)) && errno == EADDRINUSE);
  destroy(other);
  for (int i = 0; i < 10000; i++) {
    dial("127.0.0.1", port);
    expect_rejection(8);
  }
  other = dial("::1", port);
  struct news request = expect(RDMA_CM_EVENT_CONNECT_REQUEST);
  CHECK(!rdma_reject(request.id, "busy", 4));
  destroy(request.id);
  struct news news = expect(RDMA_CM_EVENT_REJECTED);
  CHECK(news.status == 28 && !strcmp(news.data, "busy"));
  destroy(other);
  dial("::1", port);
  destroy(listener);  // With a request that it never fetched.
  expect_rejection(28);
  fcntl(channel->fd, F_SETFL, O_NONBLOCK);
  CHECK(rdma_get_cm_event(channel, &(struct rdma_cm_event *){0}) && errno == EAGAIN);
}

CM_CASE(faults_interrupt_resolution_and_connection) {
  struct rdma_cm_id *listener = listen_on("127.0.0.2"), *id = new_id();
  uint16_t port = rdma_get_src_port(listener);
  softverbs_hold_cm(1);
  CHECK(!rdma_resolve_addr(id, NULL, address("127.0.0.2", port), 100) && !readable(channel->fd, 0));
  softverbs_set_port("soft1", 0);
  softverbs_hold_cm(0);
  expect(RDMA_CM_EVENT_ADDR_RESOLVED);
  CHECK(!rdma_resolve_route(id, 100));
  destroy(expect(RDMA_CM_EVENT_ROUTE_ERROR).id);
  CHECK(!rdma_resolve_addr(new_id(), NULL, address("127.0.0.2", port), 100));
  destroy(expect(RDMA_CM_EVENT_ADDR_ERROR).id);
  softverbs_set_port("soft1", 1);
  dial("127.0.0.2", port);
  id = expect(RDMA_CM_EVENT_CONNECT_REQUEST).id;
  softverbs_set_port("soft1", 0);
  CHECK(!rdma_accept(id, saying("", 1)));
  destroy(expect(RDMA_CM_EVENT_UNREACHABLE).id);
  destroy(expect(RDMA_CM_EVENT_UNREACHABLE).id);
  softverbs_set_present("soft1", 0);
  CHECK(expect(RDMA_CM_EVENT_DEVICE_REMOVAL).id == listener && rdma_listen(listener, 1) &&
        errno == EIO);
  destroy(listener);
}

static void connect_a_thousand_times(int socket) {
  uint16_t port;
  hear(socket, &port, sizeof port);
  channel = rdma_create_event_channel();
  CHECK(rdma_bind_addr(new_id(), address("127.0.0.1", port)) && errno == EADDRINUSE);
  static struct rdma_cm_id *ids[1000];
  for (int i = 0; i < 1000; i++) ids[i] = route("127.0.0.1", port);
  for (int i = 0; i < 1000; i++) CHECK(!rdma_connect(ids[i], saying("", 1)));
  meet(socket);
  for (int i = 0; i < 1000; i++) CHECK(!rdma_establish(expect(RDMA_CM_EVENT_CONNECT_RESPONSE).id));
  pause();
}

CM_CASE(a_thousand_connections_end_when_their_peer_is_killed) {
  static struct rdma_cm_id *ids[1000];
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
  struct child child = spawn(connect_a_thousand_times);
  struct rdma_cm_id *listener = listen_on("127.0.0.1");
  tell(child.socket, &(uint16_t){rdma_get_src_port(listener)}, sizeof(uint16_t));
  for (int i = 0; i < 1000; i++) ids[i] = expect(RDMA_CM_EVENT_CONNECT_REQUEST).id;
  meet(child.socket);
  for (int i = 0; i < 1000; i++) CHECK(!rdma_accept(ids[i], saying("", 1)));
  for (int i = 0; i < 1000; i++) expect(RDMA_CM_EVENT_ESTABLISHED);
  kill_child(child);
  for (int i = 0; i < 1000; i++) destroy(expect(RDMA_CM_EVENT_DISCONNECTED).id);
  destroy(listener);
}
