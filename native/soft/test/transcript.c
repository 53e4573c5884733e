// Makes seeded random requests, many of them wrong, and prints each one's statuses, states and a
// hash of the memory that it leaves. transcript.expected is this program's output on Soft-RoCE:
//
//   transcript libibverbs.so.1 libibverbs.so.1 rxe0 600
//
// Two copies of the software device in one process treat each other as separate processes.
#include "rig.h"

enum { BYTES = 32768, SMALL = 16384, MTU = 1024 };

enum flaw {
  NONE,
  LOCAL_KEY,
  LOCAL_BOUNDS,
  LOCAL_DOMAIN,
  LOCAL_RIGHTS,
  REMOTE_KEY,
  REMOTE_BOUNDS,
  REMOTE_DOMAIN,
  REMOTE_RIGHTS,
  QP_RIGHTS,
  NO_RECEIVE,
  SHORT_RECEIVE,
  RECEIVE_KEY,
  RECEIVE_BOUNDS,
  RECEIVE_RIGHTS,
  TARGET_FAILED,
  SENDER_FAILED,
  FLAWS,
};

static const char *const flaw_names[] = {
    "sound",         "local-key",     "local-bounds",  "local-domain",   "local-rights",
    "remote-key",    "remote-bounds", "remote-domain", "remote-rights",  "qp-rights",
    "no-receive",    "short-receive", "receive-key",   "receive-bounds", "receive-rights",
    "target-failed", "sender-failed"};
static const char *const opcode_names[] = {"write", "write-imm", "send", "send-imm",
                                           "read",  "swap",      "add"};

// Further regions over a side's memory, each wrong in one way.
struct end {
  struct side side;
  struct ibv_pd *other_pd;
  struct ibv_mr *small, *foreign, *read_only;
  struct ibv_qp *qp;
};

static struct end a, b;
static useconds_t settle;

static uint32_t below(uint32_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

static struct end end_open(const char *library, const char *device) {
  struct end end = {.side = side_open(load(library), device, BYTES, 64)};
  void *loaded = end.side.library;
  end.other_pd = FROM(loaded, ibv_alloc_pd)(end.side.context);
  CHECK(end.small = FROM(loaded, ibv_reg_mr)(end.side.pd, end.side.memory, SMALL, EVERYTHING));
  CHECK(end.foreign = FROM(loaded, ibv_reg_mr)(end.other_pd, end.side.memory, BYTES, EVERYTHING));
  CHECK(end.read_only = FROM(loaded, ibv_reg_mr)(end.side.pd, end.side.memory, BYTES, 0));
  return end;
}

static void begin(enum ibv_qp_type type, int target_access) {
  for (int i = 0; i < BYTES; i++) {
    a.side.memory[i] = 1 + i % 101;
    b.side.memory[i] = 128 + i % 127;
  }
  a.qp = qp_create(&a.side, type, 7, NULL);
  b.qp = qp_create(&b.side, type, 7, NULL);
  struct path there = path_to(&b.side, b.qp), back = path_to(&a.side, a.qp);
  there.timeout = back.timeout = 12;
  there.rnr_retry = 0;
  back.access = target_access;
  qp_connect(&a.side, a.qp, there);
  qp_connect(&b.side, b.qp, back);
}

static void print_completion(const char *who, struct ibv_wc wc) {
  printf(" %s=%d", who, wc.status);
  if (wc.status) return;
  printf("/%d", wc.opcode);
  if (wc.opcode & IBV_WC_RECV || wc.opcode == IBV_WC_RDMA_READ) printf("/%u", wc.byte_len);
  if (wc.opcode & IBV_WC_RECV) printf("/%d", wc.wc_flags & (IBV_WC_GRH | IBV_WC_WITH_IMM));
  if (wc.opcode & IBV_WC_RECV && wc.wc_flags & IBV_WC_WITH_IMM) printf("/%x", wc.imm_data);
}

static void submit(struct ibv_qp *qp, struct ibv_send_wr wr) {
  struct ibv_send_wr *bad;
  struct ibv_wc wc;
  wr.send_flags |= IBV_SEND_SIGNALED;
  int error = ibv_post_send(qp, &wr, &bad);
  if (error) {
    printf(" refused=%d", error);
  } else if (poll_within(qp->send_cq, &wc, 1)) {
    print_completion("sent", wc);
  } else {
    printf(" silence");
  }
  usleep(settle);
}

// How many bytes changed, and their hash.
static void print_memory(struct end *end) {
  uint32_t hash = 0, changed = 0;
  for (int i = 0; i < BYTES; i++) {
    if (end->side.memory[i] == (end == &a ? 1 + i % 101 : 128 + i % 127)) continue;
    changed++;
    hash = (hash ^ i ^ end->side.memory[i] << 16) * 16777619;
  }
  printf(" %u:%04x", changed, hash >> 16);
}

static void finish(int receives) {
  printf(" states=%d,%d", qp_state(&a.side, a.qp), qp_state(&b.side, b.qp));
  qp_move(&b.side, b.qp, IBV_QPS_ERR);
  for (struct ibv_wc wc; receives-- && poll_within(b.side.cq, &wc, 1);) print_completion("got", wc);
  // The network header names the device, so it is left out.
  for (int i = 0; b.qp->qp_type == IBV_QPT_UD && i < 40; i++) b.side.memory[i] = 128 + i;
  print_memory(&a);
  print_memory(&b);
  printf("\n");
  CHECK(!FROM(a.side.library, ibv_destroy_qp)(a.qp) && !FROM(b.side.library, ibv_destroy_qp)(b.qp));
  for (struct ibv_wc wc; ibv_poll_cq(a.side.cq, 1, &wc) || ibv_poll_cq(b.side.cq, 1, &wc);)
    continue;
}

// Cuts a range into one to three entries with gaps between them. The first has at least `first`.
static int scatter(struct end *end, struct ibv_sge *sge, uint32_t length, uint32_t first) {
  int count = length < first + 2 ? length > 0 : 1 + (int)below(3);
  for (int i = 0, offset = 0; i < count; i++) {
    uint32_t least = i ? 1 : first;
    uint32_t part = i == count - 1 ? length : least + below(length - least - (count - 2 - i));
    sge[i] = sge_at(&end->side, offset, part);
    offset += part + 8;
    length -= part;
  }
  return count;
}

static void spoil(struct end *end, struct ibv_sge *sge, int count, int way) {
  if (!count) return;
  sge += below(count);
  uint32_t keys[] = {sge->lkey ^ 0x80, end->small->lkey, end->foreign->lkey, end->read_only->lkey};
  sge->lkey = keys[way];
  if (way == 1) sge->addr = (uintptr_t)end->side.memory + SMALL - below(sge->length);
}

static void post_random_receive(enum flaw flaw, uint32_t length, uint32_t first) {
  struct ibv_sge sge[3];
  if (flaw == SHORT_RECEIVE && length > first) length = first + below(length - first);
  struct ibv_recv_wr *bad, wr = {.sg_list = sge, .num_sge = scatter(&b, sge, length, first)};
  if (flaw >= RECEIVE_KEY && flaw <= RECEIVE_RIGHTS)
    spoil(&b, sge, wr.num_sge, flaw == RECEIVE_RIGHTS ? 3 : flaw - RECEIVE_KEY);
  CHECK(!ibv_post_recv(b.qp, &wr, &bad));
}

static bool applies(enum flaw flaw, enum ibv_qp_type type, int opcode) {
  bool sends = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
  if (type == IBV_QPT_UD && (!sends || flaw == RECEIVE_BOUNDS)) return false;
  if (type == IBV_QPT_UC && opcode >= IBV_WR_RDMA_READ) return false;
  if (flaw >= REMOTE_KEY && flaw <= QP_RIGHTS) return !sends;
  return flaw < NO_RECEIVE || flaw > RECEIVE_RIGHTS || sends ||
         opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static void random_request(void) {
  static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_RC,
                                           IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_UD};
  static const uint32_t limits[] = {1, 64, 64, MTU, MTU, 4 * MTU, 4 * MTU, 12 * MTU};
  enum ibv_qp_type type;
  enum flaw flaw;
  int opcode;
  do {
    type = types[below(COUNT(types))];
    opcode = below(COUNT(opcode_names));
    flaw = below(FLAWS);
  } while (!applies(flaw, type, opcode));
  bool atomic = opcode > IBV_WR_RDMA_READ, ud = type == IBV_QPT_UD;
  uint32_t length = atomic ? 8 : below(limits[below(ud ? 5 : COUNT(limits))]);
  printf("%s %s %u %s:",
         ud                   ? "UD"
         : type == IBV_QPT_RC ? "RC"
                              : "UC",
         opcode_names[opcode], length, flaw_names[flaw]);
  begin(type, flaw == QP_RIGHTS ? 0 : REMOTE);

  struct ibv_sge sge[3];
  struct ibv_send_wr wr = {.sg_list = sge,
                           .num_sge = scatter(&a, sge, length, atomic ? 8 : 1),
                           .opcode = opcode,
                           .imm_data = 0xabc};
  if (flaw >= LOCAL_KEY && flaw <= LOCAL_RIGHTS) spoil(&a, sge, wr.num_sge, flaw - LOCAL_KEY);
  uint32_t keys[] = {b.side.mr->rkey ^ 0x80, b.small->rkey, b.foreign->rkey, b.read_only->rkey};
  uint32_t rkey =
      flaw >= REMOTE_KEY && flaw <= REMOTE_RIGHTS ? keys[flaw - REMOTE_KEY] : b.side.mr->rkey;
  unsigned char *target = b.side.memory + SMALL - (flaw == REMOTE_BOUNDS ? length / 16 * 8 : 0);
  struct ibv_ah_attr route = route_to(b.side.gid);
  wr.wr.rdma.remote_addr = (uintptr_t)target;
  if (ud) {
    CHECK(wr.wr.ud.ah = FROM(a.side.library, ibv_create_ah)(a.side.pd, &route));
    wr.wr.ud.remote_qpn = b.qp->qp_num;
    wr.wr.ud.remote_qkey = QKEY + !below(8);
  } else if (atomic) {
    wr.wr.atomic.compare_add = *(uint64_t *)target + below(2);
    wr.wr.atomic.swap = 77;
    wr.wr.atomic.rkey = rkey;
  } else {
    wr.wr.rdma.rkey = rkey;
  }
  if (flaw != NO_RECEIVE) post_random_receive(flaw, length + (ud ? 40 : 0), ud ? 40 : 1);
  if (flaw == TARGET_FAILED) qp_move(&b.side, b.qp, IBV_QPS_ERR);
  if (flaw == SENDER_FAILED) qp_move(&a.side, a.qp, IBV_QPS_ERR);
  submit(a.qp, wr);
  finish(flaw != NO_RECEIVE);
  if (ud) FROM(a.side.library, ibv_destroy_ah)(wr.wr.ud.ah);
}

static void transfer(enum ibv_wr_opcode opcode, uint64_t address, uint32_t rkey) {
  struct ibv_sge sge = sge_at(&a.side, 0, 16);
  submit(a.qp, (struct ibv_send_wr){.sg_list = &sge,
                                    .num_sge = 1,
                                    .opcode = opcode,
                                    .invalidate_rkey = rkey,
                                    .wr.rdma = {address, rkey}});
}

static void invalidate(uint32_t rkey) {
  submit(b.qp, (struct ibv_send_wr){.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = rkey});
}

// Soft-RoCE in Linux 6.12 lets a write run past the end of a window, crashes on a wrong
// invalidation, and reports a remote one with the wrong flag. verbs.c has those cases instead.
static void window_case(const char *name) {
#define IS(text) !strcmp(name, text)
  printf("window %s:", name);
  begin(IBV_QPT_RC, REMOTE);
  struct ibv_mw *mw = ibv_alloc_mw(b.side.pd, IBV_MW_TYPE_2);
  struct ibv_mr *mr = FROM(b.side.library, ibv_reg_mr)(
      mw->pd, b.side.memory, SMALL,
      IS("no-bind-right")      ? IBV_ACCESS_LOCAL_WRITE
      : IS("read-only-region") ? IBV_ACCESS_MW_BIND
                               : IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
  uint64_t address = (uintptr_t)b.side.memory + 64;
  uint32_t rkey = IS("same-key") ? mw->rkey : ibv_inc_rkey(mw->rkey);
  int access = IS("read-only")    ? IBV_ACCESS_REMOTE_READ
               : IS("zero-based") ? REMOTE | IBV_ACCESS_ZERO_BASED
                                  : REMOTE;
  struct ibv_send_wr bind = {
      .opcode = IBV_WR_BIND_MW,
      .bind_mw = {mw, rkey, {mr, address, IS("too-long") ? SMALL : 64, access}}};
  int receives = IS("send-invalidate");
  if (!IS("unbound")) submit(b.qp, bind);
  bind.bind_mw.rkey = ibv_inc_rkey(rkey);
  if (IS("bound-twice")) submit(b.qp, bind);
  if (IS("invalidate") || IS("rebind")) invalidate(rkey);
  if (IS("rebind")) {
    mw->rkey = rkey;
    rkey = bind.bind_mw.rkey;
    submit(b.qp, bind);
  }
  if (receives) {
    post_receive(b.qp, 0, sge_at(&b.side, 1024, 64));
    transfer(IBV_WR_SEND_WITH_INV, 0, rkey);
  }
  if (qp_state(&b.side, b.qp) == IBV_QPS_RTS)
    transfer(IBV_WR_RDMA_WRITE, IS("zero-based") ? 8 : address + 8, rkey);
  CHECK(!ibv_dealloc_mw(mw) && !FROM(b.side.library, ibv_dereg_mr)(mr));
  finish(receives);
}

static void odd_request(const char *name, enum ibv_qp_type type, int opcode, uint32_t length,
                        int flags, int offset) {
  printf("%s:", name);
  begin(type, REMOTE);
  struct ibv_sge sge = sge_at(&a.side, 0, length);
  struct ibv_ah_attr route = route_to(b.side.gid);
  struct ibv_send_wr wr = {.sg_list = &sge,
                           .num_sge = 1,
                           .opcode = opcode,
                           .send_flags = flags,
                           .wr.rdma = {(uintptr_t)b.side.memory + offset, b.side.mr->rkey}};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
    wr.wr.atomic.compare_add = 1, wr.wr.atomic.rkey = b.side.mr->rkey;
  if (type == IBV_QPT_UD)
    wr.wr.ud = (__typeof__(wr.wr.ud)){FROM(a.side.library, ibv_create_ah)(a.side.pd, &route),
                                      b.qp->qp_num, QKEY};
  if (!length || flags) sge.lkey = 0;
  post_receive(b.qp, 0, sge_at(&b.side, 0, 8192));
  submit(a.qp, wr);
  finish(1);
  if (type == IBV_QPT_UD) FROM(a.side.library, ibv_destroy_ah)(wr.wr.ud.ah);
}

int main(int count, char **arguments) {
  static const char *const window_cases[] = {
      "sound",       "same-key",   "zero-based",    "unbound",
      "read-only",   "too-long",   "no-bind-right", "read-only-region",
      "bound-twice", "invalidate", "rebind",        "send-invalidate"};
  CHECK(count == 5);
  setlinebuf(stdout);
  settle = strncmp(arguments[3], "soft", 4) ? 10000 : 0;
  a = end_open(arguments[1], arguments[3]);
  b = end_open(arguments[2], arguments[3]);
  odd_request("inline with no key", IBV_QPT_RC, IBV_WR_SEND, 64, IBV_SEND_INLINE, 0);
  odd_request("inline too long", IBV_QPT_RC, IBV_WR_SEND, 65, IBV_SEND_INLINE, 0);
  odd_request("empty entry with no key", IBV_QPT_RC, IBV_WR_SEND, 0, 0, 0);
  odd_request("misaligned atomic", IBV_QPT_RC, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 0, 4);
  odd_request("short atomic", IBV_QPT_RC, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, 0, 0);
  odd_request("long atomic", IBV_QPT_RC, IBV_WR_ATOMIC_FETCH_AND_ADD, 16, 0, 0);
  odd_request("UC read", IBV_QPT_UC, IBV_WR_RDMA_READ, 8, 0, 0);
  odd_request("UC atomic", IBV_QPT_UC, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 0, 0);
  odd_request("UD write", IBV_QPT_UD, IBV_WR_RDMA_WRITE, 8, 0, 0);
  odd_request("UD too long", IBV_QPT_UD, IBV_WR_SEND, 4097, 0, 0);
  for (size_t i = 0; i < COUNT(window_cases); i++) window_case(window_cases[i]);
  for (int i = atoi(arguments[4]); i > 0; i--) random_request();
}
