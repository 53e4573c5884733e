// SOFTVERBS_INSTANT: a data path that does as little as it can, so that a benchmark sees only its
// caller. Nothing is checked, locked or copied, and one thread at a time may use a queue.
#include "verbs/verbs.h"

// The first 32 bytes of an ibv_wc. Storing and loading the same words keeps store forwarding
// intact; volatile stops the compiler from merging them into vectors.
typedef volatile uint64_t word;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the words below are little-endian");

static inline void put(struct completion *entry, uint64_t wr_id, uint64_t opcode, uint64_t length,
                       uint64_t qp_num) {
  word *words = (word *)entry;
  words[0] = wr_id;
  words[1] = opcode << 32;
  words[2] = length << 32;
  words[3] = qp_num << 32;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  (void)bad;
  struct cq *cq = (struct cq *)qp->send_cq;
  struct completion *ring = cq->ring;
  uint32_t tail = RELAXED(cq->tail), mask = cq->mask;
  unsigned always = ((struct qp *)qp)->signal_all ? IBV_SEND_SIGNALED : 0;
  for (; wr; wr = wr->next) {
    if (!((wr->send_flags | always) & IBV_SEND_SIGNALED)) continue;
    put(&ring[tail++ & mask], wr->wr_id, completion_opcodes[wr->opcode & 15],
        wr->num_sge ? wr->sg_list->length : 0, qp->qp_num);
  }
  atomic_store_explicit(&cq->tail, tail, memory_order_relaxed);
  return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  (void)bad;
  struct cq *cq = (struct cq *)qp->recv_cq;
  struct completion *ring = cq->ring;
  uint32_t tail = RELAXED(cq->tail), mask = cq->mask;
  for (; wr; wr = wr->next)
    put(&ring[tail++ & mask], wr->wr_id, IBV_WC_RECV, wr->num_sge ? wr->sg_list->length : 0,
        qp->qp_num);
  atomic_store_explicit(&cq->tail, tail, memory_order_relaxed);
  return 0;
}

// A shared receive completes on the newest queue pair that uses the queue, and is dropped if none
// does.
static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  struct qp *qp = ((struct srq *)srq)->newest_user;
  return qp ? post_recv(&qp->verbs, wr, bad) : 0;
}

static int poll_cq(struct ibv_cq *verbs, int capacity, struct ibv_wc *wc) {
  struct cq *cq = (struct cq *)verbs;
  uint32_t head = RELAXED(cq->head), available = RELAXED(cq->tail) - head;
  if (!available) return 0;
  uint32_t count = LESSER(available, (uint32_t)capacity), mask = cq->mask;
  struct completion *ring = cq->ring;
  for (uint32_t i = 0; i < count; i++) {
    word *from = (word *)&ring[head++ & mask], *to = (word *)&wc[i];
    to[0] = from[0];
    to[1] = from[1];
    to[2] = from[2];
    to[3] = from[3];
    to[4] = 0;
    to[5] = 0;
  }
  atomic_store_explicit(&cq->head, head, memory_order_relaxed);
  return count;
}

void instant_install(struct ibv_context_ops *ops) {
  ops->post_send = post_send;
  ops->post_recv = post_recv;
  ops->post_srq_recv = post_srq_recv;
  ops->poll_cq = poll_cq;
}
