// Traffic between processes, some of which stop or die.
#include <sys/mman.h>

#include "cases.h"

enum { ADDS = 100000, BIG = 1 << 20, MESSAGES = 20000, SLOT = 10000, DEPTH = 2048 };

struct remote {
  struct ibv_qp *qp;
  struct path path;
  uint64_t address;
  uint32_t rkey;
};

static struct remote connect_over(int socket, struct side *side, int depth, struct ibv_srq *srq) {
  struct ibv_qp *qp = qp_create(side, IBV_QPT_RC, depth, srq);
  struct remote remote = {qp, path_to(side, qp), (uintptr_t)side->memory, side->mr->rkey};
  tell(socket, &remote, sizeof remote);
  hear(socket, &remote, sizeof remote);
  qp_connect(side, remote.qp = qp, remote.path);
  meet(socket);
  return remote;
}

static int perform(struct side *side, struct remote *remote, enum ibv_wr_opcode opcode,
                   uint32_t length) {
  CHECK(!post(remote->qp, opcode, sge_at(side, 0, length), remote->address, remote->rkey));
  return next_completion(side->cq).status;
}

static void finish(struct side *side, struct remote *remote) {
  CHECK(!ibv_destroy_qp(remote->qp));
  side_close(side);
}

static void add_many(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft1", 4096, 4);
  struct remote r = connect_over(socket, &s, 4, NULL);
  meet(socket);
  for (int i = 0; i < ADDS; i++) CHECK(!perform(&s, &r, IBV_WR_ATOMIC_FETCH_AND_ADD, 8));
  finish(&s, &r);
}

CASE(four_processes_and_the_owner_add_exactly) {
  struct child children[4];
  struct remote remotes[4];
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  for (int i = 0; i < 4; i++)
    remotes[i] = connect_over((children[i] = spawn(add_many)).socket, &s, 4, NULL);
  struct ibv_qp *own = qp_create(&s, IBV_QPT_RC, 4, NULL);
  qp_connect(&s, own, path_to(&s, own));
  for (int i = 0; i < 4; i++) meet(children[i].socket);
  for (int i = 0; i < ADDS; i++) {
    CHECK(
        !post(own, IBV_WR_ATOMIC_FETCH_AND_ADD, sge_at(&s, 8, 8), (uintptr_t)s.memory, s.mr->rkey));
    CHECK(!next_completion(s.cq).status);
  }
  for (int i = 0; i < 4; i++) join(children[i]);
  CHECK(*(uint64_t *)s.memory == 5 * ADDS);
  for (int i = 0; i < 4; i++) CHECK(!ibv_destroy_qp(remotes[i].qp));
  CHECK(!ibv_destroy_qp(own));
  side_close(&s);
}

// Runs of tiny messages fill a lane's records, and the others its bytes.
static uint32_t size_of_message(uint32_t number) {
  return number * 7919 % (number / 3000 % 2 ? SLOT : 100);
}

static void send_many(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 3 * 4096, 4);
  struct remote r = connect_over(socket, &s, 4, NULL);
  for (uint32_t i = 0; i < MESSAGES; i++) {
    memset(s.memory, i, size_of_message(i));
    CHECK(!perform(&s, &r, IBV_WR_SEND, size_of_message(i)));
    if (i == DEPTH - 1) meet(socket);
  }
  finish(&s, &r);
}

CASE(messages_arrive_whole_and_in_order) {
  struct child child = spawn(send_many);
  struct side s = side_open(RTLD_DEFAULT, "soft0", DEPTH * SLOT, DEPTH);
  struct remote r = connect_over(child.socket, &s, DEPTH, NULL);
  for (int i = 0; i < DEPTH; i++) CHECK(!post_receive(r.qp, i, sge_at(&s, i * SLOT, SLOT)));
  meet(child.socket);  // The first messages complete with no call on this side.
  for (uint32_t i = 0; i < MESSAGES; i++) {
    struct ibv_wc wc = next_completion(s.cq);
    CHECK(!wc.status && wc.wr_id == i && wc.byte_len == size_of_message(i));
    for (uint32_t at = 0; at < wc.byte_len; at++)
      CHECK(s.memory[i % DEPTH * SLOT + at] == (uint8_t)i);
    CHECK(!post_receive(r.qp, i + DEPTH, sge_at(&s, i % DEPTH * SLOT, SLOT)));
  }
  join(child);
  finish(&s, &r);
}

static void send_once(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft1", 4096, 4);
  struct remote r = connect_over(socket, &s, 4, NULL);
  meet(socket);
  CHECK(!perform(&s, &r, IBV_WR_SEND, 8));
  meet(socket);
  finish(&s, &r);
}

CASE(seventy_processes_wake_one_shared_queue) {
  struct child children[70];
  struct remote remotes[70];
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 70);
  struct ibv_srq *srq = ibv_create_srq(s.pd, &(struct ibv_srq_init_attr){.attr = {70, 1, 0}});
  for (int i = 0; i < 70; i++) {
    remotes[i] = connect_over((children[i] = spawn(send_once)).socket, &s, 4, srq);
    CHECK(!post_receive(remotes[i].qp, i, sge_at(&s, i * 8, 8)));
  }
  for (int i = 0; i < 70; i++) {
    struct ibv_cq *cq;
    if (i % 2) ibv_req_notify_cq(s.cq, 0);
    meet(children[i].socket);
    if (i % 2) CHECK(!ibv_get_cq_event(s.channel, &cq, &(void *){0}));
    CHECK(next_completion(s.cq).qp_num == remotes[i].qp->qp_num);
  }
  ibv_ack_cq_events(s.cq, 35);
  for (int i = 0; i < 70; i++) {
    meet(children[i].socket);
    join(children[i]);
    CHECK(!ibv_destroy_qp(remotes[i].qp));
  }
  CHECK(!ibv_destroy_srq(srq));
  side_close(&s);
}

static void stay_idle(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, 4);
  memset(s.memory, 7, BIG);
  connect_over(socket, &s, 4, NULL);
  pause();
}

static void stop(struct child child) {
  CHECK(!kill(child.pid, SIGSTOP) && waitpid(child.pid, NULL, WUNTRACED) == child.pid);
}

CASE(a_stopped_target_answers_and_a_killed_one_does_not) {
  struct child child = spawn(stay_idle);
  struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, 4);
  struct remote r = connect_over(child.socket, &s, 4, NULL);
  stop(child);
  CHECK(!perform(&s, &r, IBV_WR_RDMA_READ, BIG) && s.memory[BIG - 1] == 7);
  kill_child(child);
  CHECK(perform(&s, &r, IBV_WR_RDMA_WRITE, 8) == IBV_WC_RETRY_EXC_ERR);
  finish(&s, &r);
}

static void write_until_refused(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, 4);
  struct remote r = connect_over(socket, &s, 4, NULL);
  memset(s.memory, 1, BIG);
  int status;
  while (!(status = perform(&s, &r, IBV_WR_RDMA_WRITE, getpid() % 2 ? BIG : 8))) continue;
  CHECK(status == IBV_WC_REM_ACCESS_ERR);
  finish(&s, &r);
}

CASE(nobody_writes_after_deregistration) {
  for (int round = 0; round < 30; round++) {
    struct child child = spawn(write_until_refused);
    struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, 4);
    struct remote r = connect_over(child.socket, &s, 4, NULL);
    while (!*(volatile unsigned char *)s.memory) usleep(100);
    if (round % 3 == 1) stop(child);
    if (round % 3 == 2) kill_child(child);
    CHECK(!ibv_dereg_mr(s.mr));
    s.mr = NULL;
    memset(s.memory, 0, BIG);
    if (round % 3 == 1) kill(child.pid, SIGCONT);
    if (round % 3 != 2) join(child);
    CHECK(!memchr(s.memory, 1, BIG));
    finish(&s, &r);
  }
}

static void add_for_ever(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  struct remote r = connect_over(socket, &s, 4, NULL);
  for (;;) CHECK(!perform(&s, &r, IBV_WR_ATOMIC_FETCH_AND_ADD, 8));
}

CASE(a_stopped_or_killed_adder_blocks_nobody) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  struct ibv_qp *own = qp_create(&s, IBV_QPT_RC, 4, NULL);
  qp_connect(&s, own, path_to(&s, own));
  for (int round = 0; round < 10; round++) {
    struct child child = spawn(add_for_ever);
    struct remote r = connect_over(child.socket, &s, 4, NULL);
    usleep(5000);
    round % 2 ? stop(child) : kill_child(child);
    CHECK(
        !post(own, IBV_WR_ATOMIC_FETCH_AND_ADD, sge_at(&s, 8, 8), (uintptr_t)s.memory, s.mr->rkey));
    CHECK(!next_completion(s.cq).status && !ibv_destroy_qp(r.qp));
    if (round % 2) kill_child(child);
  }
  CHECK(!ibv_destroy_qp(own));
  side_close(&s);
}

static void send_for_ever(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, 4);
  struct remote r = connect_over(socket, &s, 4, NULL);
  for (;;) CHECK(!perform(&s, &r, IBV_WR_SEND, BIG));
}

CASE(a_killed_sender_loses_no_receive) {
  struct child child = spawn(send_for_ever);
  struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, DEPTH);
  struct remote r = connect_over(child.socket, &s, DEPTH, NULL);
  for (int i = 0; i < DEPTH; i++) CHECK(!post_receive(r.qp, i, sge_at(&s, 0, BIG)));
  CHECK(!next_completion(s.cq).status);
  kill_child(child);
  qp_move(&s, r.qp, IBV_QPS_ERR);
  for (uint64_t i = 1; i < DEPTH; i++) CHECK(next_completion(s.cq).wr_id == i);
  CHECK(!ibv_poll_cq(s.cq, 1, &(struct ibv_wc){0}));
  finish(&s, &r);
}

enum { ROUNDS = 3000 };

// Each round has a buffer of its own, whose first word is checked at the end.
static void receive_words(int socket) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", BIG, ROUNDS);
  struct remote r = connect_over(socket, &s, ROUNDS, NULL);
  for (int i = 0; i < ROUNDS; i++) CHECK(!post_receive(r.qp, i, sge_at(&s, i * 256, 256)));
  meet(socket);
  for (int i = 0; i < ROUNDS; i++) CHECK(!next_completion(s.cq).status);
  meet(socket);
  for (int i = 0; i < ROUNDS; i++)
    CHECK(*(uint64_t *)(s.memory + i * 256) == (i % 3 ? i + 2u : i + 1u));
  finish(&s, &r);
}

CASE(nothing_overtakes_an_earlier_send) {
  struct child child = spawn(receive_words);
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  struct remote r = connect_over(child.socket, &s, 4, NULL);
  uint64_t *word = (uint64_t *)s.memory;
  hear(child.socket, &(char){0}, 1);
  stop(child);
  for (uint64_t i = 0; i < ROUNDS; i++, r.address += 256) {
    if (i == 300) {  // From here on the target races with us to place the sends.
      kill(child.pid, SIGCONT);
      tell(child.socket, "", 1);
    }
    *word = i + 1;
    CHECK(!perform(&s, &r, IBV_WR_SEND, i % 2 ? 8 : 200));
    *word = i + 2;
    int opcode = (int[]){IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_RDMA_WRITE}[i % 3];
    CHECK(!perform(&s, &r, opcode, 8) && *word == (opcode == IBV_WR_RDMA_WRITE ? i + 2 : i + 1));
  }
  meet(child.socket);
  join(child);
  finish(&s, &r);
}
