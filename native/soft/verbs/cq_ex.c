// Extended completion queues, and the device's clock, which stamps their completions.
#include "verbs/verbs.h"

enum {
  STAMPS = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK
};

// The clock is CLOCK_MONOTONIC at the profile's rate, so every process reads the same one.
static uint64_t ticks(void) {
  uint64_t time = now(), rate = profile.clock_khz;
  return (time / MILLISECOND * rate + time % MILLISECOND * rate / MILLISECOND) & profile.clock_mask;
}

struct stamp stamp_now(void) {
  struct timespec wall;
  clock_gettime(CLOCK_REALTIME, &wall);
  return (struct stamp){ticks(), wall.tv_sec * SECOND + wall.tv_nsec};
}

// As with mlx5, all the ticks go in tv_nsec.
int ibv_query_rt_values_ex(struct ibv_context *context, struct ibv_values_ex *values) {
  FALLIBLE(context);
  if (refused) return refused;
  if (!profile.clock_khz) return EOPNOTSUPP;
  if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) return EINVAL;
  if (values->comp_mask) values->raw_clock = (struct timespec){0, ticks()};
  return 0;
}

static struct cursor *cursor_of(struct ibv_cq_ex *cq) {
  return &((struct cq *)cq)->cursor;
}

static int next_poll(struct ibv_cq_ex *cq) {
  struct cursor *cursor = cursor_of(cq);
  if (!cq_take((struct cq *)cq, &cursor->wc, &cursor->stamp)) return ENOENT;
  cq->wr_id = cursor->wc.wr_id;
  cq->status = cursor->wc.status;
  return 0;
}

static void end_poll(struct ibv_cq_ex *cq) {
  lock_release(&cursor_of(cq)->lock);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr) {
  if (attr && attr->comp_mask) return EINVAL;
  lock_take(&cursor_of(cq)->lock);
  int error = next_poll(cq);
  if (error) end_poll(cq);
  return error;
}

#define READER(type, name, field)                 \
  static type read_##name(struct ibv_cq_ex *cq) { \
    return cursor_of(cq)->field;                  \
  }

READER(int, opcode, wc.opcode)
READER(uint32_t, vendor_err, wc.vendor_err)
READER(uint32_t, wc_flags, wc.wc_flags)
READER(uint32_t, byte_len, wc.byte_len)
READER(uint32_t, imm_data, wc.imm_data)
READER(uint32_t, qp_num, wc.qp_num)
READER(uint32_t, src_qp, wc.src_qp)
READER(uint32_t, slid, wc.slid)
READER(uint8_t, sl, wc.sl)
READER(uint8_t, dlid_path_bits, wc.dlid_path_bits)
READER(uint64_t, ticks, stamp.ticks)
READER(uint64_t, wall_clock, stamp.wall_clock)

// As with every provider, a reader that was not asked for stays NULL.
static void install_readers(struct ibv_cq_ex *cq, uint64_t wanted) {
  cq->start_poll = start_poll;
  cq->next_poll = next_poll;
  cq->end_poll = end_poll;
  cq->read_opcode = read_opcode;
  cq->read_vendor_err = read_vendor_err;
  cq->read_wc_flags = read_wc_flags;
  if (wanted & IBV_WC_EX_WITH_BYTE_LEN) cq->read_byte_len = read_byte_len;
  if (wanted & IBV_WC_EX_WITH_IMM) cq->read_imm_data = read_imm_data;
  if (wanted & IBV_WC_EX_WITH_QP_NUM) cq->read_qp_num = read_qp_num;
  if (wanted & IBV_WC_EX_WITH_SRC_QP) cq->read_src_qp = read_src_qp;
  if (wanted & IBV_WC_EX_WITH_SLID) cq->read_slid = read_slid;
  if (wanted & IBV_WC_EX_WITH_SL) cq->read_sl = read_sl;
  if (wanted & IBV_WC_EX_WITH_DLID_PATH_BITS) cq->read_dlid_path_bits = read_dlid_path_bits;
  if (wanted & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) cq->read_completion_ts = read_ticks;
  if (wanted & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
    cq->read_completion_wallclock_ns = read_wall_clock;
}

static int check_extensions(struct ibv_context *context, const struct ibv_cq_init_attr_ex *init) {
  if (!profile.has_cq_ex || is_instant(context)) return EOPNOTSUPP;
  if (init->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)) return EINVAL;
  uint64_t fields = IBV_WC_STANDARD_FLAGS | (profile.clock_khz ? STAMPS : 0);
  uint32_t flags = init->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? init->flags : 0;
  bool lacking = init->wc_flags & ~fields || flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED ||
                 init->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD;
  return lacking ? EOPNOTSUPP : 0;
}

struct ibv_cq_ex *ibv_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init) {
  FALLIBLE(context);
  int error = refused ? refused : check_extensions(context, init);
  if (error) return null_with(error);
  struct cq *cq = (struct cq *)ibv_create_cq(context, init->cqe, init->cq_context, init->channel,
                                             init->comp_vector);
  if (!cq) return NULL;
  if (init->wc_flags & STAMPS && !(cq->stamps = calloc(cq->mask + 1, sizeof *cq->stamps))) {
    ibv_destroy_cq(&cq->verbs);
    return null_with(ENOMEM);
  }
  install_readers(&cq->extended, init->wc_flags);
  return &cq->extended;
}
