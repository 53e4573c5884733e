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

CM_CASE(a_wildcard_listener_serves_both_devices_with_full_private_data) {
  struct rdma_cm_id *listener = listen_on("0.0.0.0");
  char text[198] = "";
  for (int i = 0; i < 2; i++) {
    struct rdma_cm_id *client = route(i ? "127.0.0.2" : "127.0.0.1", rdma_get_src_port(listener));
    CHECK(!rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){9}, 1));
    memset(text, 'x', 197);
    CHECK(rdma_connect(client, saying(text + 140, 1)) && errno == EINVAL);
    CHECK(!rdma_connect(client, saying(text + 141, 1)));
    struct news request = expect(RDMA_CM_EVENT_CONNECT_REQUEST);
    CHECK(strlen(request.data) == 56 &&
          !strcmp(request.id->verbs->device->name, i ? "soft1" : "soft0"));
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS};
    CHECK(!rdma_init_qp_attr(request.id, &attr, &(int){0}) && attr.timeout == 9);
    CHECK(rdma_accept(request.id, saying(text, 1)) &&
          !rdma_accept(request.id, saying(text + 1, 1)));
    CHECK(strlen(expect(RDMA_CM_EVENT_CONNECT_RESPONSE).data) == 196);
    destroy(client);
    destroy(request.id);
  }
  destroy(listener);
}

CASE(the_managers_context_outlives_its_list) {
  struct ibv_context **list = rdma_get_devices(NULL), *context = list[0];
  rdma_free_devices(list);
  struct ibv_cq *cq = ibv_create_cq(context, 4, NULL, NULL, 0);
  CHECK(cq && !ibv_destroy_cq(cq) && !ibv_query_device(context, &(struct ibv_device_attr){0}));
  channel = rdma_create_event_channel();
  struct rdma_cm_id *id = listen_on("127.0.0.1");
  CHECK(id->verbs == context);
  destroy(id);
  rdma_destroy_event_channel(channel);
  CHECK(!ibv_query_device(context, &(struct ibv_device_attr){0}));
}

CASE(address_lookup_follows_its_hints) {
  struct rdma_addrinfo *info, hints = {.ai_port_space = RDMA_PS_UDP};
  CHECK(!rdma_getaddrinfo("127.0.0.1", "7", &hints, &info));
  CHECK(info->ai_port_space == RDMA_PS_UDP && info->ai_qp_type == IBV_QPT_UD && !info->ai_src_len);
  rdma_freeaddrinfo(info);
  hints.ai_dst_addr = address("127.0.0.2", 9);
  hints.ai_dst_len = sizeof(struct sockaddr_in);
  CHECK(!rdma_getaddrinfo(NULL, NULL, &hints, &info) && info->ai_dst_len == hints.ai_dst_len);
  CHECK(!memcmp(info->ai_dst_addr, hints.ai_dst_addr, hints.ai_dst_len));
  rdma_freeaddrinfo(info);
  CHECK(rdma_getaddrinfo(NULL, NULL, NULL, &info) == -1 && errno == EINVAL);
}

CM_CASE(a_joined_group_delivers_to_a_queue_pair_with_default_queues) {
  struct rdma_cm_id *id;
  CHECK(!rdma_create_id(channel, &id, NULL, RDMA_PS_UDP));
  CHECK(rdma_join_multicast(id, address("239.1.2.3", 0), NULL) && errno == EINVAL);
  CHECK(!rdma_bind_addr(id, address("127.0.0.2", 0)));
  CHECK(!rdma_create_qp(id, NULL,
                        &(struct ibv_qp_init_attr){.cap = {2, 2, 1, 1, 0}, .qp_type = IBV_QPT_UD}));
  CHECK(!rdma_join_multicast(id, address("239.1.2.4", 0), NULL));
  CHECK(!rdma_leave_multicast(id, address("239.1.2.4", 0)));  // Cancels its event.
  CHECK(!rdma_join_multicast(id, address("239.1.2.3", 0), &id));
  struct rdma_cm_event *event;
  CHECK(!rdma_get_cm_event(channel, &event) && event->event == RDMA_CM_EVENT_MULTICAST_JOIN);
  struct rdma_ud_param group = event->param.ud;
  CHECK(!rdma_ack_cm_event(event) && group.private_data == &id &&
        group.ah_attr.grh.dgid.raw[15] == 3);
  char memory[64];
  struct ibv_mr *mr = ibv_reg_mr(id->pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE);
  struct ibv_send_wr *bad,
      wr = {.opcode = IBV_WR_SEND,
            .wr.ud = {ibv_create_ah(id->pd, &group.ah_attr), group.qp_num, group.qkey}};
  for (int i = 0; i < 2; i++)
    CHECK(!post_receive(id->qp, i, (struct ibv_sge){(uintptr_t)memory, 64, mr->lkey}));
  CHECK(!ibv_post_send(id->qp, &wr, &bad) && next_completion(id->recv_cq).byte_len == 40);
  CHECK(!rdma_leave_multicast(id, address("239.1.2.3", 0)));
  CHECK(rdma_leave_multicast(id, address("239.1.2.3", 0)) && errno == EADDRNOTAVAIL);
  CHECK(!ibv_post_send(id->qp, &wr, &bad) && !ibv_poll_cq(id->recv_cq, 1, &(struct ibv_wc){0}));
  CHECK(!ibv_destroy_ah(wr.wr.ud.ah) && !ibv_dereg_mr(mr));
  rdma_destroy_qp(id);
  destroy(id);
}

// Two queue pairs on soft0 under the iwarp profile, and the ids of their connection.
struct stream {
  struct pair pair;
  struct rdma_cm_id *listener, *client, *server;
};

static struct stream stream_open(void) {
  CHECK(!softverbs_set_profile("iwarp"));
  channel = rdma_create_event_channel();
  struct pair p = {.a = side_open(RTLD_DEFAULT, "soft0", 4096, 16),
                   .b = side_open(RTLD_DEFAULT, "soft0", 4096, 16)};
  p.from = qp_create(&p.a, IBV_QPT_RC, 4, NULL);
  p.to = qp_create(&p.b, IBV_QPT_RC, 4, NULL);
  CHECK(qp_move(&p.a, p.from, IBV_QPS_RTS) == EINVAL);
  struct stream s = {.pair = p, .listener = listen_on("127.0.0.1")};
  s.client = route("127.0.0.1", rdma_get_src_port(s.listener));
  CHECK(rdma_connect(s.client, saying("", 1)) && errno == EINVAL);
  CHECK(!rdma_connect(s.client, saying("hello", p.from->qp_num)));
  struct news request = expect(RDMA_CM_EVENT_CONNECT_REQUEST);
  CHECK(request.param.private_data_len == 5);
  ready(s.server = request.id, p.to);
  char text[256] = "";
  CHECK(!rdma_accept(s.server, saying(memset(text, 'x', 255), p.to->qp_num)));
  CHECK(expect(RDMA_CM_EVENT_ESTABLISHED).id == s.server);
  CHECK(expect(RDMA_CM_EVENT_ESTABLISHED).param.private_data_len == 255);
  return s;
}

static void stream_close(struct stream *s) {
  destroy(s->client);
  destroy(s->server);
  destroy(s->listener);
  pair_close(&s->pair);
  rdma_destroy_event_channel(channel);
}

CASE(iwarp_states_its_limits_and_rejects_with_an_errno) {
  struct stream s = stream_open();
  struct pair *p = &s.pair;
  struct ibv_device_attr attr;
  CHECK(!ibv_query_device(p->a.context, &attr) && attr.max_sge_rd == 1 && !attr.atomic_cap);
  CHECK(p->a.context->device->transport_type == IBV_TRANSPORT_IWARP);
  CHECK(p->a.gid.raw[0] == 2 && !p->a.gid.global.interface_id);
  CHECK(post(p->from, IBV_WR_SEND_WITH_IMM, sge_at(&p->a, 0, 8), 0, 0) == -EINVAL);
  struct ibv_qp_init_attr init = {.send_cq = p->a.cq, .recv_cq = p->a.cq, .qp_type = IBV_QPT_UD};
  CHECK(!ibv_create_qp(p->a.pd, &init));
  struct ibv_qp *qp = qp_create(&p->a, IBV_QPT_RC, 4, NULL);
  CHECK(!rdma_connect(route("127.0.0.1", rdma_get_src_port(s.listener)), saying("", qp->qp_num)));
  struct rdma_cm_id *request = expect(RDMA_CM_EVENT_CONNECT_REQUEST).id;
  CHECK(!rdma_reject(request, NULL, 0));
  expect_rejection(-ECONNREFUSED);
  destroy(request);
  CHECK(!rdma_connect(route("127.0.0.1", htons(1)), saying("", qp->qp_num)));
  expect_rejection(-ECONNRESET);
  CHECK(!ibv_destroy_qp(qp));
  stream_close(&s);
}

CASE(iwarp_completes_a_write_before_an_earlier_read) {
  struct stream s = stream_open();
  struct pair *p = &s.pair;
  p->b.memory[0] = 9;
  struct ibv_sge target = sge_at(&p->a, 0, 1), source = sge_at(&p->a, 8, 1);
  struct ibv_send_wr *bad, write = {.sg_list = &source,
                                    .num_sge = 1,
                                    .opcode = IBV_WR_RDMA_WRITE,
                                    .send_flags = IBV_SEND_SIGNALED,
                                    .wr.rdma = {(uintptr_t)p->b.memory + 8, p->b.mr->rkey}};
  struct ibv_send_wr read = write;
  read.next = &write;
  read.sg_list = &target;
  read.opcode = IBV_WR_RDMA_READ;
  read.wr.rdma.remote_addr -= 8;
  CHECK(!ibv_post_send(p->from, &read, &bad) &&
        next_completion(p->a.cq).opcode == IBV_WC_RDMA_WRITE);
  CHECK(next_completion(p->a.cq).opcode == IBV_WC_RDMA_READ && p->a.memory[0] == 9);
  write.send_flags |= IBV_SEND_FENCE;
  CHECK(!ibv_post_send(p->from, &read, &bad) &&
        next_completion(p->a.cq).opcode == IBV_WC_RDMA_READ);
  CHECK(!next_completion(p->a.cq).status);
  struct ibv_mr *local = ibv_reg_mr(p->a.pd, p->a.memory, 8, IBV_ACCESS_LOCAL_WRITE);
  target.lkey = local->lkey;
  CHECK(!ibv_post_send(p->from, &read, &bad) &&
        next_completion(p->a.cq).status == IBV_WC_LOC_PROT_ERR);
  CHECK(!ibv_dereg_mr(local));
  stream_close(&s);
}

CASE(iwarp_ends_the_connection_for_a_send_with_no_receive) {
  struct stream s = stream_open();
  struct pair *p = &s.pair;
  CHECK(!post_receive(p->from, 1, sge_at(&p->a, 0, 8)));
  CHECK(!post(p->from, IBV_WR_SEND, sge_at(&p->a, 0, 8), 0, 0) && !next_completion(p->a.cq).status);
  CHECK(next_completion(p->a.cq).status == IBV_WC_WR_FLUSH_ERR);
  for (int i = 0; i < 2; i++) expect(RDMA_CM_EVENT_DISCONNECTED);
  CHECK(qp_state(&p->b, p->to) == IBV_QPS_ERR &&
        post_receive(p->to, 1, sge_at(&p->b, 0, 8)) == -EINVAL);
  stream_close(&s);
}
