// Extended queue pairs. The builders fill ordinary requests, and wr_complete posts all or none.
#include "verbs/verbs.h"

struct staged_send {
  struct ibv_send_wr wr;
  struct ibv_sge sge[];  // Inline data follows the first entry.
};

// Its lock is held from wr_start to wr_complete or wr_abort, and guards the rest.
struct batch {
  struct lock lock;
  int error;
  uint32_t count;
  struct staged_send *current;  // NULL if the setters have nothing to fill.
  size_t stride;
  _Alignas(struct staged_send) char requests[];
};

static struct batch *batch_of(struct ibv_qp_ex *qp) {
  return ((struct qp *)qp)->batch;
}

static const struct ibv_qp_cap *limits_of(struct ibv_qp_ex *qp) {
  return &((struct qp *)qp)->attr.cap;
}

// Only wr_complete can report an error, so the first one waits for it.
static void spoil(struct batch *batch, int error) {
  if (!batch->error) batch->error = error;
  batch->current = NULL;
}

static void add(struct ibv_qp_ex *qp, struct ibv_send_wr wr) {
  struct batch *batch = batch_of(qp);
  if (batch->count == limits_of(qp)->max_send_wr) spoil(batch, profile.full_batch_error);
  if (batch->error) return;
  struct staged_send *send = (void *)(batch->requests + batch->count++ * batch->stride);
  wr.wr_id = qp->wr_id;
  wr.send_flags = qp->wr_flags & ~IBV_SEND_INLINE;  // The setter decides that.
  wr.sg_list = send->sge;
  send->wr = wr;
  if (batch->current) batch->current->wr.next = &send->wr;
  batch->current = send;
}

static void set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list) {
  struct batch *batch = batch_of(qp);
  if (count > limits_of(qp)->max_send_sge) spoil(batch, profile.oversize_error);
  if (!batch->current) return;
  for (size_t i = 0; i < count; i++) batch->current->sge[i] = list[i];
  batch->current->wr.num_sge = count;
}

static void set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length) {
  set_sge_list(qp, 1, &(struct ibv_sge){address, length, lkey});
}

// Copies at once, so the caller may reuse its buffers before wr_complete.
static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                 const struct ibv_data_buf *list) {
  struct batch *batch = batch_of(qp);
  struct staged_send *send = batch->current;
  if (!send) return;
  char *data = (char *)(send->sge + 1);
  size_t length = 0;
  for (size_t i = 0; i < count; length += list[i++].length) {
    struct span from, to;
    span_of(&from, list[i].addr, list[i].length);
    span_of(&to, data + length, list[i].length);
    from.may_fault = regions_that_may_fault;
    bool fits = list[i].length <= limits_of(qp)->max_inline_data - length;
    if (!fits || !span_copy(&to, &from, list[i].length)) {
      spoil(batch, fits ? EFAULT : profile.oversize_error);
      return;
    }
  }
  send->sge[0] = (struct ibv_sge){.addr = (uintptr_t)data, .length = length};
  send->wr.num_sge = length > 0;
  send->wr.send_flags |= IBV_SEND_INLINE;
}

static void set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length) {
  set_inline_data_list(qp, 1, &(struct ibv_data_buf){address, length});
}

static void set_ud_address(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t number,
                           uint32_t qkey) {
  struct staged_send *send = batch_of(qp)->current;
  if (!send) return;
  send->wr.wr.ud.ah = ah;
  send->wr.wr.ud.remote_qpn = number;
  send->wr.wr.ud.remote_qkey = qkey;
}

static void add_send(struct ibv_qp_ex *qp) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND});
}

static void add_send_with_immediate(struct ibv_qp_ex *qp, uint32_t immediate) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = immediate});
}

static void add_send_with_invalidate(struct ibv_qp_ex *qp, uint32_t rkey) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = rkey});
}

static void add_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ, .wr.rdma = {address, rkey}});
}

static void add_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {address, rkey}});
}

static void add_write_with_immediate(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                                     uint32_t immediate) {
  add(qp,
      (struct ibv_send_wr){
          .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .imm_data = immediate, .wr.rdma = {address, rkey}});
}

static void add_compare_and_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                                 uint64_t compare, uint64_t swap) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
                               .wr.atomic = {address, compare, swap, rkey}});
}

static void add_fetch_and_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              uint64_t addend) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                               .wr.atomic = {address, addend, 0, rkey}});
}

// It takes no setter: the value is part of the request.
static void add_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                             const void *value) {
  struct ibv_send_wr wr = {.opcode = IBV_WR_ATOMIC_WRITE, .wr.atomic = {address, 0, 0, rkey}};
  memcpy(&wr.wr.atomic.swap, value, sizeof wr.wr.atomic.swap);
  add(qp, wr);
}

static void add_bind(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
                     const struct ibv_mw_bind_info *info) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_BIND_MW, .bind_mw = {mw, rkey, *info}});
}

static void add_invalidate(struct ibv_qp_ex *qp, uint32_t rkey) {
  add(qp, (struct ibv_send_wr){.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = rkey});
}

static void batch_start(struct ibv_qp_ex *qp) {
  struct batch *batch = batch_of(qp);
  lock_take(&batch->lock);
  batch->error = batch->count = 0;
  batch->current = NULL;
}

static void batch_abort(struct ibv_qp_ex *qp) {
  lock_release(&batch_of(qp)->lock);
}

static int batch_complete(struct ibv_qp_ex *qp) {
  struct batch *batch = batch_of(qp);
  int error = batch->error;
  if (!error && batch->count)
    error = send_post_all((struct qp *)qp, (struct ibv_send_wr *)batch->requests);
  lock_release(&batch->lock);
  return error;
}

// As with Soft-RoCE, a builder that was not asked for stays NULL.
static void install_builders(struct ibv_qp_ex *qp, uint64_t wanted) {
  if (wanted & IBV_QP_EX_WITH_RDMA_WRITE) qp->wr_rdma_write = add_write;
  if (wanted & IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM) qp->wr_rdma_write_imm = add_write_with_immediate;
  if (wanted & IBV_QP_EX_WITH_SEND) qp->wr_send = add_send;
  if (wanted & IBV_QP_EX_WITH_SEND_WITH_IMM) qp->wr_send_imm = add_send_with_immediate;
  if (wanted & IBV_QP_EX_WITH_RDMA_READ) qp->wr_rdma_read = add_read;
  if (wanted & IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP) qp->wr_atomic_cmp_swp = add_compare_and_swap;
  if (wanted & IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD) qp->wr_atomic_fetch_add = add_fetch_and_add;
  if (wanted & IBV_QP_EX_WITH_LOCAL_INV) qp->wr_local_inv = add_invalidate;
  if (wanted & IBV_QP_EX_WITH_BIND_MW) qp->wr_bind_mw = add_bind;
  if (wanted & IBV_QP_EX_WITH_SEND_WITH_INV) qp->wr_send_inv = add_send_with_invalidate;
  if (wanted & IBV_QP_EX_WITH_ATOMIC_WRITE) qp->wr_atomic_write = add_atomic_write;
  if (qp->qp_base.qp_type == IBV_QPT_UD) qp->wr_set_ud_addr = set_ud_address;
  qp->wr_set_inline_data = set_inline_data;
  qp->wr_set_inline_data_list = set_inline_data_list;
  qp->wr_set_sge = set_sge;
  qp->wr_set_sge_list = set_sge_list;
  qp->wr_start = batch_start;
  qp->wr_complete = batch_complete;
  qp->wr_abort = batch_abort;
}

static struct batch *batch_create(const struct ibv_qp_cap *cap) {
  size_t entries = GREATER(cap->max_send_sge, 2 + cap->max_inline_data / sizeof(struct ibv_sge));
  size_t stride = sizeof(struct staged_send) + entries * sizeof(struct ibv_sge);
  struct batch *batch = calloc(1, sizeof *batch + cap->max_send_wr * stride);
  if (batch) batch->stride = stride;
  return batch;
}

static int check_extensions(struct ibv_context *context, const struct ibv_qp_init_attr_ex *init) {
  uint32_t mask = init->comp_mask, type = init->qp_type - IBV_QPT_RC;
  if (mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && !init->create_flags)
    mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
  if (mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)) return EOPNOTSUPP;
  if (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
      (type >= COUNT(profile.builders) || !profile.builders[type] ||
       init->send_ops_flags & ~(uint64_t)profile.builders[type] || is_instant(context))) {
    return EOPNOTSUPP;
  }
  return mask & IBV_QP_INIT_ATTR_PD && init->pd && init->pd->context == context ? 0 : EINVAL;
}

struct ibv_qp *ibv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init) {
  FALLIBLE(context);
  int error = refused ? refused : check_extensions(context, init);
  if (error) return null_with(error);
  // The extended struct starts with the plain one's fields.
  struct qp *qp = (struct qp *)ibv_create_qp(init->pd, (struct ibv_qp_init_attr *)init);
  if (!qp) return NULL;
  if (!(init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)) return &qp->verbs;
  if (!(qp->batch = batch_create(&init->cap))) {
    ibv_destroy_qp(&qp->verbs);
    return null_with(ENOMEM);
  }
  install_builders(&qp->extended, init->send_ops_flags);
  return &qp->verbs;
}

EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *verbs) {
  struct qp *qp = (struct qp *)verbs;
  return qp->batch ? &qp->extended : NULL;
}
