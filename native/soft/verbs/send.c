// The send queue. A request normally runs to completion inside the post. One that cannot is copied
// and waits for retry.c to resume it.
#include "verbs/counters.h"
#include "verbs/verbs.h"

// What a request refers to through pointers, which may be dangling by the time it runs.
struct references {
  struct ibv_ah_attr path;
  uint32_t window_key, region_key;
};

struct waiting_send {
  struct waiting_send *next;
  struct ibv_send_wr wr;
  struct references references;
  struct ibv_sge sge[];  // Inline data follows the first entry.
};

const uint8_t completion_opcodes[16] = {
    [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
    [IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
    [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
    [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
    [IBV_WR_LOCAL_INV] = IBV_WC_LOCAL_INV,
    [IBV_WR_BIND_MW] = IBV_WC_BIND_MW,
    [IBV_WR_ATOMIC_WRITE] = IBV_WC_ATOMIC_WRITE,
};

static bool is_atomic(int opcode) {
  return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool fetches(int opcode) {
  return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static bool is_inline(const struct ibv_send_wr *wr) {
  return wr->send_flags & IBV_SEND_INLINE && !profile.ignores_inline;
}

static uint64_t length_of(const struct ibv_send_wr *wr) {
  uint64_t length = 0;
  for (int i = 0; i < wr->num_sge; i++) length += wr->sg_list[i].length;
  return length;
}

// Inline data needs no key. Without one that says otherwise, it may lie in any region whose
// pages can vanish.
static bool inline_may_fault(const struct ibv_send_wr *wr) {
  for (const struct ibv_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
    const struct key *key = key_find(self.segment, sge->lkey);
    if (!key || key->may_fault || !key_covers(key, sge->addr, sge->length)) return true;
  }
  return false;
}

static void inline_span(struct span *span, const struct ibv_send_wr *wr, uint64_t length) {
  span->count = wr->num_sge;
  span->may_fault = UNLIKELY(regions_that_may_fault) && inline_may_fault(wr);
  span->whole = span->reach = length;
  for (int i = 0; i < wr->num_sge; i++)
    span->parts[i] = (struct iovec){(void *)wr->sg_list[i].addr, wr->sg_list[i].length};
}

static bool transport_has(int type, int opcode) {
  if (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM) return true;
  if (type == IBV_QPT_UD) return false;
  return type == IBV_QPT_RC || !(fetches(opcode) || opcode == IBV_WR_SEND_WITH_INV);
}

static int invalidate_locally(uint32_t key) {
  if (!window_can_invalidate(self.segment, key)) return IBV_WC_LOC_QP_OP_ERR;
  window_invalidate(key);
  lanes_quiesce();
  return IBV_WC_SUCCESS;
}

static bool is_signaled(const struct qp *qp, const struct ibv_send_wr *wr) {
  return wr->send_flags & IBV_SEND_SIGNALED || qp->signal_all;
}

// On iWARP a send or write completes once TCP has taken it, whatever the peer makes of it. A
// refusal comes afterwards, and ends the connection.
static __attribute__((noinline)) int attempt_on_stream(struct qp *qp, struct request *request) {
  if (request->wr->send_flags & IBV_SEND_FENCE) reads_finish(qp, true);
  if (qp->attr.qp_state != IBV_QPS_RTS) return IBV_WC_WR_FLUSH_ERR;
  if (request->local.whole < request->length) return IBV_WC_LOC_PROT_ERR;
  if (request->wr->opcode == IBV_WR_RDMA_READ) return read_start(qp, request);
  if (reads_failed(qp)) return IBV_WC_SUCCESS;
  int result = responder_visit(qp, request);
  if (result < IBV_WC_REM_INV_REQ_ERR) return result;
  qp_raise(qp, result == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_FATAL);
  qp_fail(qp);
  return IBV_WC_SUCCESS;
}

// mlx5 puts the result of a small read or atomic into the completion when every request is
// signaled. So that all programs meet this, it also happens here for the last request of a post.
static __attribute__((noinline)) int attempt_into_completion(struct qp *qp,
                                                             struct request *request) {
  const struct ibv_send_wr *wr = request->wr;
  struct scatter *scatter = NULL;
  if (request->local.whole == request->length && !request->local.may_fault && is_signaled(qp, wr) &&
      (qp->signal_all || !wr->next))
    scatter = malloc(sizeof *scatter);
  if (!scatter) return responder_visit(qp, request);
  scatter->sender = qp;
  scatter->target = request->local;
  span_of(&request->local, scatter->data, request->length);
  int result = responder_visit(qp, request);
  if (result) {
    free(scatter);
  } else {
    request->scatter = scatter;
  }
  return result;
}

// Its value is in the request. Like a read, it needs one of the responder's resources.
static __attribute__((noinline)) int attempt_atomic_write(struct qp *qp, struct request *request) {
  if (!qp->attr.max_rd_atomic) return HELD;
  request->length = sizeof(uint64_t);
  span_of(&request->local, (void *)&request->wr->wr.atomic.swap, request->length);
  return responder_visit(qp, request);
}

// A copy that fails does not say which end lacked a page, and the initiator's own fault must not
// break the target.
static __attribute__((noinline)) bool span_fault_in(const struct span *span, bool writable) {
  for (int i = 0; i < span->count; i++) {
    if (!range_fault_in(span->parts[i], writable)) return false;
  }
  return true;
}

// Returns a completion status, PENDING, or why the request must wait.
static int attempt(struct qp *qp, struct request *request, const struct references *references) {
  const struct ibv_send_wr *wr = request->wr;
  int type = qp->verbs.qp_type;
  if (UNLIKELY(!transport_has(type, wr->opcode))) return IBV_WC_LOC_QP_OP_ERR;
  if (UNLIKELY(wr->opcode >= IBV_WR_LOCAL_INV)) {
    if (wr->opcode == IBV_WR_LOCAL_INV) return invalidate_locally(wr->invalidate_rkey);
    if (wr->opcode == IBV_WR_BIND_MW)
      return window_bind(qp, references->window_key, references->region_key, wr);
    if (wr->opcode == IBV_WR_ATOMIC_WRITE) return attempt_atomic_write(qp, request);
  }
  if (UNLIKELY(request->length > MAX_MESSAGE)) return IBV_WC_LOC_LEN_ERR;
  bool fetch = fetches(wr->opcode);
  if (UNLIKELY(fetch && !qp->attr.max_rd_atomic)) return HELD;
  if (is_inline(wr)) {
    inline_span(&request->local, wr, request->length);
  } else {
    // On iWARP a read's data comes back as a write to the local buffer.
    uint32_t right = profile.iwarp ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_LOCAL_WRITE;
    span_resolve(&request->local, self.segment, qp->shared->domain, wr->sg_list, wr->num_sge,
                 fetch ? right : 0, request->length);
    if (UNLIKELY(request->local.may_fault) && !span_fault_in(&request->local, fetch))
      return IBV_WC_LOC_PROT_ERR;
  }
  if (UNLIKELY(profile.iwarp)) return attempt_on_stream(qp, request);
  if (UNLIKELY(fetch && request->length && request->length <= profile.scatter_bytes))
    return attempt_into_completion(qp, request);
  return type == IBV_QPT_UD ? datagram_send(qp, &references->path, request)
                            : responder_visit(qp, request);
}

// Soft-RoCE (Linux 6.12) reports these errors as flushes, so this device does too. The status that
// a NIC would give goes in vendor_err.
static bool found_before_sending(struct qp *qp, const struct ibv_send_wr *wr, int status) {
  if (status == IBV_WC_LOC_PROT_ERR) return qp->verbs.qp_type != IBV_QPT_RC || !fetches(wr->opcode);
  return status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_QP_OP_ERR ||
         status == IBV_WC_MW_BIND_ERR;
}

// Adds the request's completion to its queue, if it failed or was signaled.
void send_report(struct qp *qp, const struct ibv_send_wr *wr, uint64_t length, int status,
                 struct scatter *scatter) {
  if (UNLIKELY(status)) {
    qp_fail(qp);
  } else if (!is_signaled(qp, wr)) {
    return;
  }
  struct completion done = {
      .wc = {.wr_id = wr->wr_id,
             .status = status,
             .opcode = completion_opcodes[wr->opcode],
             .byte_len = length,
             .qp_num = qp->verbs.qp_num},
      .sender = qp,
      .sends_retired = qp->sends_done,
  };
  if (UNLIKELY(scatter)) {
    done.scatter = scatter;
    done.scattered = true;
  }
  if (UNLIKELY(status) && profile.reports_local_errors_as_flushes &&
      found_before_sending(qp, wr, status)) {
    done.wc.status = IBV_WC_WR_FLUSH_ERR;
    done.wc.vendor_err = status;
  }
  cq_push(qp->verbs.send_cq, &done, false);
}

// Returns whether the request is finished.
static bool run(struct qp *qp, const struct ibv_send_wr *wr, uint64_t length,
                const struct references *references) {
  struct request request;
  request.wr = wr;
  request.length = is_atomic(wr->opcode) ? sizeof(uint64_t) : length;
  request.scatter = NULL;
  int result = attempt(qp, &request, references);
  if (UNLIKELY(result < 0) && result != PENDING && (result = send_stall(qp, &request, result)) < 0)
    return false;
  qp->stall_cause = 0;
  qp->sends_done++;
  if (UNLIKELY(result > 0)) {
    port_counters[qp->shared->device].failures++;
  } else {
    port_counters[qp->shared->device].bytes += request.length;
  }
  if (result != PENDING) send_report(qp, wr, request.length, result, request.scatter);
  return true;
}

static int keep(struct qp *qp, const struct ibv_send_wr *wr, uint64_t length,
                const struct references *references) {
  size_t extra =
      is_inline(wr) ? sizeof(struct ibv_sge) + length : wr->num_sge * sizeof(struct ibv_sge);
  struct waiting_send *send = malloc(sizeof *send + extra);
  if (!send) return ENOMEM;
  *send = (struct waiting_send){.wr = *wr, .references = *references};
  send->wr.sg_list = send->sge;
  if (is_inline(wr)) {
    struct span from, to;
    inline_span(&from, wr, length);
    span_of(&to, send->sge + 1, length);
    if (!span_copy(&to, &from, length)) {
      free(send);
      return EFAULT;
    }
    send->sge[0] = (struct ibv_sge){.addr = (uintptr_t)(send->sge + 1), .length = length};
    send->wr.num_sge = 1;
  } else if (extra) {
    memcpy(send->sge, wr->sg_list, extra);
  }
  *(qp->first_waiting ? &qp->last_waiting->next : &qp->first_waiting) = send;
  qp->last_waiting = send;
  if (qp->attr.qp_state == IBV_QPS_ERR) qp_fail(qp);
  return 0;
}

INLINE int collect_references(struct qp *qp, const struct ibv_send_wr *wr, struct references *out) {
  if (qp->verbs.qp_type == IBV_QPT_UD) {
    if (!wr->wr.ud.ah) return EINVAL;
    out->path = ((struct address *)wr->wr.ud.ah)->attr;
  } else if (UNLIKELY(wr->opcode == IBV_WR_BIND_MW)) {
    struct ibv_mr *mr = wr->bind_mw.bind_info.mr;
    struct ibv_mw *mw = wr->bind_mw.mw;
    if (!mw || !mr || mr->pd != mw->pd) return EINVAL;
    out->window_key = mw->rkey;
    out->region_key = mr->lkey;
  }
  return 0;
}

// Returns why the queue refuses the request, apart from its opcode and the room that is left.
INLINE int check(struct qp *qp, const struct ibv_send_wr *wr, uint64_t *length,
                 struct references *references) {
  const struct ibv_qp_cap *cap = &qp->attr.cap;
  if (UNLIKELY(qp->attr.qp_state < IBV_QPS_RTS)) return EINVAL;
  if (UNLIKELY((uint32_t)wr->num_sge > cap->max_send_sge ||
               (wr->opcode == IBV_WR_RDMA_READ && (uint32_t)wr->num_sge > profile.max_sge_rd))) {
    return profile.oversize_error;
  }
  *length = length_of(wr);
  if (is_inline(wr) && fetches(wr->opcode)) return EINVAL;
  if (is_inline(wr) && *length > cap->max_inline_data) return profile.oversize_error;
  if (is_atomic(wr->opcode) && (*length < sizeof(uint64_t) || wr->wr.atomic.remote_addr % 8))
    return EINVAL;
  return collect_references(qp, wr, references);
}

static uint32_t free_slots(struct qp *qp) {
  return qp->attr.cap.max_send_wr - (qp->sends_posted - ACQUIRE(qp->sends_retired));
}

INLINE int post_one(struct qp *qp, const struct ibv_send_wr *wr) {
  uint64_t length = 0;
  struct references references;  // Only the fields that the request needs are filled.
  int error = check(qp, wr, &length, &references);
  if (UNLIKELY(error)) return error;
  if (UNLIKELY(!free_slots(qp))) return ENOMEM;

  bool ready = !qp->first_waiting && qp->attr.qp_state == IBV_QPS_RTS;
  if (!context_of(qp->verbs.context)->dead && !(ready && run(qp, wr, length, &references))) {
    error = keep(qp, wr, length, &references);
  }
  qp->sends_posted += !error;
  return error;
}

static inline int post_plain(struct qp *qp, const struct ibv_send_wr *wr) {
  int error = injected_post_error();
  if (UNLIKELY(error)) return error;
  if (UNLIKELY((unsigned)wr->opcode > IBV_WR_SEND_WITH_INV || !(profile.opcodes >> wr->opcode & 1)))
    return EINVAL;
  return post_one(qp, wr);
}

// Takes the lock. Returns EINVAL if the queue pair takes no more requests.
static inline int begin_posting(struct qp *qp) {
  device_enter();
  // A peer may have broken this queue pair, and its report may still be in a lane.
  if (UNLIKELY(!RELAXED(qp->shared->open))) lanes_quiesce();
  return refuses_posts(qp) ? EINVAL : 0;
}

int send_post(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  int error = begin_posting((struct qp *)qp);
  while (wr && !error && !(error = post_plain((struct qp *)qp, wr))) wr = wr->next;
  device_leave();
  if (!error) return 0;
  *bad = wr;
  return post_error(error);
}

// Posts a batch of an extended queue pair: all of it, or nothing.
int send_post_all(struct qp *qp, const struct ibv_send_wr *first) {
  int error = begin_posting(qp);
  uint32_t count = 0;
  for (const struct ibv_send_wr *wr = first; wr && !error; wr = wr->next, count++) {
    if (!(error = injected_post_error()))
      error = check(qp, wr, &(uint64_t){0}, &(struct references){0});
  }
  if (!error && count > free_slots(qp)) error = profile.full_batch_error;
  for (const struct ibv_send_wr *wr = first; wr && !error; wr = wr->next) {
    // Only a lack of memory is left, and the requests before this one cannot be taken back.
    if ((error = post_one(qp, wr))) qp_fail(qp);
  }
  device_leave();
  return error;
}

static void drop_first(struct qp *qp) {
  struct waiting_send *send = qp->first_waiting;
  qp->first_waiting = send->next;
  free(send);
}

void sends_resume(struct qp *qp) {
  for (struct waiting_send *send; (send = qp->first_waiting) && qp->attr.qp_state == IBV_QPS_RTS;
       drop_first(qp)) {
    if (!run(qp, &send->wr, length_of(&send->wr), &send->references)) return;
  }
  list_remove(&qp->stalled);
}

void sends_flush(struct qp *qp, bool report) {
  for (struct waiting_send *send; (send = qp->first_waiting); drop_first(qp)) {
    if (!report) continue;
    qp->sends_done++;
    send_report(qp, &send->wr, 0, IBV_WC_WR_FLUSH_ERR, NULL);
  }
  qp->stall_cause = 0;
  list_remove(&qp->stalled);
}
