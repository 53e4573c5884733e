// The responder's side of RC and UC, played by the initiator on the target's segment. The same code
// serves a target in this process. Errors leave the statuses and the memory that Soft-RoCE leaves,
// so a message that fails midway has delivered the packets before the failure.
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs/verbs.h"

struct visit {
  struct qp *qp;
  struct request *request;
  struct peer *peer;
  struct shared_qp *target;
  uint32_t epoch;
  bool reliable, has_receive;
  struct taken_receive receive;
};

static uint64_t whole_packets(const struct visit *visit, uint64_t bytes) {
  return bytes & -(UINT64_C(128) << visit->qp->attr.path_mtu);
}

// How much of a message lands in a scatter list that has a bad entry.
static uint64_t landing(const struct visit *visit, const struct span *span) {
  return GREATER(span->whole, whole_packets(visit, span->reach));
}

// Copies from `here` to `there` if `outward`, or else back.
// Returns 0, UNREACHABLE_MEMORY, REVOKED or NO_ANSWER.
static inline int span_transfer(struct peer *peer, const struct span *here,
                                const struct span *there, uint64_t bytes, bool outward) {
  if (!bytes) return 0;
  if (peer->lane) return span_transfer_remote(peer, here, there, bytes, outward);
  return span_copy(outward ? there : here, outward ? here : there, bytes) ? 0 : UNREACHABLE_MEMORY;
}

static bool target_needs_waking(struct visit *visit, const struct record *record) {
  struct segment *segment = visit->peer->segment;
  uint8_t armed = segment->armed[visit->target->cq];
  if (armed == ARMED || (armed == ARMED_SOLICITED && record->solicited)) return true;
  if (record->kind == RECORD_FAULT || record->code || visit->target->stamps) return true;
  struct shared_rq *rq = rq_at(segment, visit->target->rq_offset);
  uint32_t head = RELAXED(rq->head), limit = RELAXED(rq->limit);
  __builtin_prefetch(receive_at(rq, head));
  return limit && receive_at(rq, head + limit - 1)->sequence != head + limit;
}

// Tells the target what happened. If `carry` is given, the message travels along, bound for there.
static void report(struct visit *visit, enum record_kind kind, int code, const struct span *carry) {
  const struct request *request = visit->request;
  struct record local, *record = &local;
  uint32_t carried = carry ? request->length : 0;
  char *data = local.data;
  if (visit->peer->lane) record = lane_record(visit->peer, carried, &data);
  if (carry) {
    struct span room;
    span_of(&room, data, carried);
    span_copy(&room, &request->local, carried);
    record->address = (uintptr_t)carry->parts[0].iov_base;
    record->lkey = visit->receive.sge[0].lkey;
  }
  record->kind = kind;
  record->code = code;
  record->opcode = request->wr->opcode;
  record->solicited = request->wr->send_flags & IBV_SEND_SOLICITED;
  record->qp = visit->target - visit->peer->segment->qps;
  record->carried = carried;
  record->placed = false;
  record->epoch = visit->epoch;
  record->length = request->length;
  record->immediate = request->wr->imm_data;
  record->wr_id = visit->has_receive ? visit->receive.wr_id : 0;
  if (visit->target->uses_srq) visit->target->claimed = false;
  if (!visit->peer->lane) {
    record_deliver(record, data);
    return;
  }
  lane_publish(visit->peer, record);
  if (carry) {
    visit->peer->carried_tail = visit->peer->lane->tail;
    visit->peer->has_unplaced = true;
  }
  if (target_needs_waking(visit, record)) node_wake(visit->peer->segment);
}

// A bad request breaks an RC responder, and is dropped by a UC one.
static int refuse(struct visit *visit, int status) {
  if (!visit->reliable) return IBV_WC_SUCCESS;
  if (!lane_has_room(visit->peer, 0)) return CONGESTED;
  visit->target->open = false;
  if (visit->has_receive) {
    report(visit, RECORD_RECEIVE, status, NULL);
  } else {
    report(visit, RECORD_FAULT,
           status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR, NULL);
  }
  return status;
}

static struct shared_rq *target_rq(struct visit *visit) {
  return rq_at(visit->peer->segment, visit->target->rq_offset);
}

// Returns 0 with a receive in hand, and room in the lane to report it.
static int take_receive(struct visit *visit) {
  if (visit->has_receive) return 0;
  if (!lane_has_room(visit->peer, 0)) return CONGESTED;
  struct shared_rq *rq = target_rq(visit);
  if (!rq_read(rq, &visit->receive, true)) {
    if (rq->replaced) return CONGESTED;
    visit->request->rnr_timer = visit->target->min_rnr_timer;
    return NOT_READY;
  }
  visit->has_receive = true;
  if (visit->target->uses_srq) {
    visit->target->claimed_wr_id = visit->receive.wr_id;
    RELEASE(visit->target->claimed, true);
  }
  return 0;
}

static void resolve_receive(struct visit *visit, struct span *span, uint64_t bytes) {
  span_resolve(span, visit->peer->segment, target_rq(visit)->domain, visit->receive.sge,
               visit->receive.count, IBV_ACCESS_LOCAL_WRITE, bytes);
}

// The sender's own list is bad after the first packets. They land, but the receive never completes.
static int send_first_packets(struct visit *visit) {
  uint64_t bytes = whole_packets(visit, visit->request->local.reach);
  if (!visit->target->uses_srq && rq_read(target_rq(visit), &visit->receive, false)) {
    struct span there;
    resolve_receive(
        visit, &there,
        bytes <= visit->receive.capacity ? bytes : whole_packets(visit, visit->receive.capacity));
    span_transfer(visit->peer, &visit->request->local, &there, landing(visit, &there), true);
  }
  return IBV_WC_LOC_PROT_ERR;
}

static int serve_send(struct visit *visit) {
  struct request *request = visit->request;
  uint64_t length = request->length;
  if (UNLIKELY(request->local.whole < length)) return send_first_packets(visit);
  int result = take_receive(visit);
  // iWARP has no way to make a sender wait for a receive.
  if (UNLIKELY(result))
    return result == NOT_READY && profile.iwarp ? refuse(visit, IBV_WC_REM_OP_ERR) : result;

  struct span there;
  bool fits = length <= visit->receive.capacity;
  resolve_receive(visit, &there, fits ? length : whole_packets(visit, visit->receive.capacity));
  bool sound = there.whole == length;
  bool carry = sound && !there.may_fault && !request->local.may_fault && length &&
               length <= (visit->peer->lane ? MAX_CARRIED : visit->target->scatter_bytes) &&
               request->wr->opcode != IBV_WR_SEND_WITH_INV &&
               length <= visit->receive.sge[0].length && lane_has_room(visit->peer, length);
  if (!carry && (result = span_transfer(visit->peer, &request->local, &there,
                                        landing(visit, &there), true)) < 0)
    return result;
  if (UNLIKELY(!sound || result)) {
    visit->target->open = false;
    report(visit, RECORD_RECEIVE, IBV_WC_LOC_QP_OP_ERR, NULL);
    return visit->reliable ? IBV_WC_REM_OP_ERR : IBV_WC_SUCCESS;
  }
  if (UNLIKELY(request->wr->opcode == IBV_WR_SEND_WITH_INV)) {
    uint32_t key = request->wr->invalidate_rkey;
    if (!window_can_invalidate(visit->peer->segment, key))
      return refuse(visit, IBV_WC_REM_INV_REQ_ERR);
    key_at(visit->peer->segment, key)->live = 0;
  }
  report(visit, RECORD_RECEIVE, IBV_WC_SUCCESS, carry ? &there : NULL);
  return IBV_WC_SUCCESS;
}

// Returns 0 and the target's memory, or the status to refuse with.
static int authorize(struct visit *visit, uint32_t right, uint32_t rkey, uint64_t address,
                     struct span *there) {
  uint64_t length = visit->request->length;
  if (!(visit->target->access & right)) return IBV_WC_REM_INV_REQ_ERR;
  if (right != IBV_ACCESS_REMOTE_WRITE && !visit->target->max_dest_rd_atomic)
    return IBV_WC_REM_INV_REQ_ERR;
  span_of(there, NULL, 0);
  if (!length) return 0;
  struct key *key = key_find(visit->peer->segment, rkey);
  if (!key || key->domain != visit->target->domain || !(key->access & right) ||
      !key_covers(key, address, length) ||
      (key->kind == KEY_WINDOW && key->qp_num != visit->qp->attr.dest_qp_num)) {
    return IBV_WC_REM_ACCESS_ERR;
  }
  span_of(there, (void *)(key->address + (address - key->iova)), length);
  there->may_fault = key->may_fault;
  return 0;
}

static int serve_write(struct visit *visit) {
  struct request *request = visit->request;
  const struct ibv_send_wr *wr = request->wr;
  struct span there;
  bool complete = request->local.whole == request->length;
  bool notifies = complete && wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  // The last packet is the one that needs a receive.
  uint64_t before_last = request->length ? whole_packets(visit, request->length - 1) : 0;
  int status =
      authorize(visit, IBV_ACCESS_REMOTE_WRITE, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, &there);
  if (UNLIKELY(status)) {
    bool takes = notifies && visit->reliable && !before_last && status == IBV_WC_REM_ACCESS_ERR;
    int result = takes ? take_receive(visit) : 0;
    if (result) return result;
    status = refuse(visit, status);
    return complete ? status : IBV_WC_LOC_PROT_ERR;
  }
  int result = notifies ? take_receive(visit) : 0;
  if (UNLIKELY(result)) {
    if (result == NOT_READY && !visit->qp->stall_cause)
      span_transfer(visit->peer, &request->local, &there, before_last, true);
    return result;
  }
  result =
      span_transfer(visit->peer, &request->local, &there,
                    complete ? request->length : whole_packets(visit, request->local.reach), true);
  if (UNLIKELY(result < 0)) return result;
  if (UNLIKELY(!complete)) return IBV_WC_LOC_PROT_ERR;
  if (UNLIKELY(result) && !(visit->has_receive && !visit->reliable))
    return refuse(visit, IBV_WC_REM_ACCESS_ERR);
  if (notifies) report(visit, RECORD_RECEIVE, result ? IBV_WC_LOC_PROT_ERR : IBV_WC_SUCCESS, NULL);
  return IBV_WC_SUCCESS;
}

static int serve_read(struct visit *visit) {
  struct request *request = visit->request;
  struct span there;
  int status = authorize(visit, IBV_ACCESS_REMOTE_READ, request->wr->wr.rdma.rkey,
                         request->wr->wr.rdma.remote_addr, &there);
  if (UNLIKELY(status)) return refuse(visit, status);
  int result =
      span_transfer(visit->peer, &request->local, &there, landing(visit, &request->local), false);
  if (UNLIKELY(result)) return result < 0 ? result : refuse(visit, IBV_WC_REM_ACCESS_ERR);
  return request->local.whole == request->length ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

static uint32_t atomics_ticket(struct peer *peer) {
  return 1 +
         (peer->lane ? peer->lane->visits * TICKETS + (peer->lane - peer->segment->lanes) : LANES);
}

static int serve_atomic(struct visit *visit) {
  struct request *request = visit->request;
  const struct ibv_send_wr *wr = request->wr;
  struct span here, there;
  int result = authorize(visit, IBV_ACCESS_REMOTE_ATOMIC, wr->wr.atomic.rkey,
                         wr->wr.atomic.remote_addr, &there);
  if (!result && (uintptr_t)there.parts[0].iov_base % 8) result = IBV_WC_REM_INV_REQ_ERR;
  if (result) return refuse(visit, result);

  _Atomic uint32_t *holder = &visit->peer->segment->atomics_holder;
  uint32_t ticket = atomics_ticket(visit->peer);
  if (!atomic_compare_exchange_strong(holder, &(uint32_t){0}, ticket)) return REVOKED;
  uint64_t old, new;
  span_of(&here, &old, sizeof old);
  result = span_transfer(visit->peer, &here, &there, sizeof old, false);
  if (!result && (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || old == wr->wr.atomic.compare_add)) {
    new = wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? old + wr->wr.atomic.compare_add
                                                    : wr->wr.atomic.swap;
    span_of(&here, &new, sizeof new);
    result = span_transfer(visit->peer, &here, &there, sizeof new, true);
  }
  atomic_compare_exchange_strong(holder, &ticket, 0);
  if (result) return result < 0 ? result : refuse(visit, IBV_WC_REM_ACCESS_ERR);
  span_of(&here, &old, sizeof old);
  bool copied = span_copy(&request->local, &here, request->local.whole);
  return copied && request->local.whole == sizeof old ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

// It needs the right to write, not the one for atomics. It takes its turn among the atomics, so
// none of them sees half of its value.
static __attribute__((noinline)) int serve_atomic_write(struct visit *visit) {
  struct request *request = visit->request;
  struct span there;
  int result = visit->target->max_dest_rd_atomic
                   ? authorize(visit, IBV_ACCESS_REMOTE_WRITE, request->wr->wr.atomic.rkey,
                               request->wr->wr.atomic.remote_addr, &there)
                   : IBV_WC_REM_INV_REQ_ERR;
  if (!result && (uintptr_t)there.parts[0].iov_base % 8) result = IBV_WC_REM_INV_REQ_ERR;
  if (result) return refuse(visit, result);

  _Atomic uint32_t *holder = &visit->peer->segment->atomics_holder;
  uint32_t ticket = atomics_ticket(visit->peer);
  if (!atomic_compare_exchange_strong(holder, &(uint32_t){0}, ticket)) return REVOKED;
  result = span_transfer(visit->peer, &request->local, &there, request->length, true);
  atomic_compare_exchange_strong(holder, &ticket, 0);
  return result <= 0 ? result : refuse(visit, IBV_WC_REM_ACCESS_ERR);
}

// Waits, outside any visit, for a turn at the target's atomics. Takes it from a halted holder.
static bool await_atomics(struct peer *peer) {
  _Atomic uint32_t *holder = &peer->segment->atomics_holder;
  for (unsigned round = 0; round < SPINS + 2 * YIELDS; round++) {
    uint32_t ticket = *holder;
    if (!ticket) return true;
    if (ticket % TICKETS > LANES) {
      back_off(round);
    } else if (lane_await(&peer->segment->lanes[ticket % TICKETS - 1]) &&
               atomic_compare_exchange_strong(holder, &ticket, 0)) {
      return true;
    }
  }
  return false;
}

static bool answers(struct visit *visit) {
  struct qp *qp = visit->qp;
  struct shared_qp *target = visit->target;
  uint32_t epoch = ACQUIRE(target->epoch);
  if (visit->has_receive && epoch != visit->epoch) return false;
  visit->epoch = epoch;
  return target->open && target->type == qp->verbs.qp_type &&
         target->dest_qp_num == qp->verbs.qp_num &&
         (qp->dest_device == target->device || qp->dest_device == ANY_DEVICE) &&
         (!visit->reliable || target->rq_psn == qp->attr.sq_psn) &&
         (visit->has_receive || RELAXED(visit->peer->segment->port_up[target->device]));
}

static int serve(struct visit *visit) {
  if (UNLIKELY(!answers(visit))) return NO_ANSWER;
  int opcode = visit->request->wr->opcode;
  bool small_send = (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM) &&
                    visit->request->length <= MAX_CARRIED;
  if (!small_send && visit->peer->has_unplaced && !visit->has_receive) {
    int result = place_earlier_sends(visit->peer);
    if (result) return result;
  }
  switch (opcode) {
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      return serve_write(visit);
    case IBV_WR_RDMA_READ:
      return serve_read(visit);
    case IBV_WR_ATOMIC_CMP_AND_SWP:
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      return serve_atomic(visit);
    case IBV_WR_ATOMIC_WRITE:
      return serve_atomic_write(visit);
    default:
      return serve_send(visit);
  }
}

static int serve_in_lane(struct visit *visit) {
  // A forked child keeps its parent's value, hence the second variable.
  static __thread int thread, process;
  struct lane *lane = visit->peer->lane;
  if (!lane) return serve(visit);
  if (UNLIKELY(process != self.segment->pid)) {
    process = self.segment->pid;
    thread = syscall(SYS_gettid);
  }
  RELEASE(lane->thread, thread);
  RELEASE(lane->revoked, false);
  uint32_t visits = ++lane->visits;
  int result = serve(visit);
  RELEASE(lane->visits, visits + 1);
  return result;
}

// A queue pair stays with the process that it first reached, even if another takes over its slot.
static struct peer *destination(struct qp *qp) {
  uint32_t slot = qp->attr.dest_qp_num >> QP_BITS;
  struct peer *peer = qp->dest_nonce ? peers[slot] : peer_at(slot);
  if (!peer || !peer_alive(peer) || !port_is_up(qp->shared->device)) return NULL;
  if (!qp->dest_nonce) qp->dest_nonce = peer->segment->nonce;
  return qp->dest_nonce == peer->segment->nonce ? peer : NULL;
}

int responder_visit(struct qp *qp, struct request *request) {
  struct visit visit;
  visit.qp = qp;
  visit.request = request;
  visit.reliable = qp->verbs.qp_type == IBV_QPT_RC;
  visit.has_receive = false;
  int opcode = request->wr->opcode, result = NO_ANSWER;
  bool bad_source = request->local.whole < request->length &&
                    (opcode < IBV_WR_RDMA_READ || opcode == IBV_WR_SEND_WITH_INV);
  if (UNLIKELY(bad_source) && !whole_packets(&visit, request->local.reach))
    return IBV_WC_LOC_PROT_ERR;
  if ((visit.peer = destination(qp))) {
    visit.target = &visit.peer->segment->qps[qp->attr.dest_qp_num % MAX_QP];
    while (UNLIKELY((result = serve_in_lane(&visit)) == REVOKED)) {
      if (!visit.has_receive && !await_atomics(visit.peer)) return CONGESTED;
    }
  }
  if (UNLIKELY(bad_source)) return IBV_WC_LOC_PROT_ERR;
  return visit.reliable || result >= 0 || result == CONGESTED ? result : IBV_WC_SUCCESS;
}
