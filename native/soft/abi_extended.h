// The extended verbs of libibverbs, which are reached through pointers that lie before the context
// and after a queue. Checked like abi_verbs.h.
#pragma once

#include <time.h>

#include "abi_verbs.h"

enum { IBV_QP_INIT_ATTR_PD = 1, IBV_QP_INIT_ATTR_CREATE_FLAGS = 4 };
enum { IBV_QP_INIT_ATTR_SEND_OPS_FLAGS = 64 };
enum { IBV_CQ_INIT_ATTR_MASK_FLAGS = 1, IBV_CQ_INIT_ATTR_MASK_PD = 2 };
enum { IBV_CREATE_CQ_ATTR_SINGLE_THREADED = 1, IBV_CQ_ATTR_MODERATE = 1 };
enum { IBV_VALUES_MASK_RAW_CLOCK = 1, IBV_ADVISE_MR_FLAG_FLUSH = 1 };
enum { IBV_ODP_SUPPORT = 1, IBV_ODP_SUPPORT_IMPLICIT = 2 };

enum {
  IBV_ADVISE_MR_ADVICE_PREFETCH,
  IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
  IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT,
};

enum {
  IBV_ODP_SUPPORT_SEND = 1 << 0,
  IBV_ODP_SUPPORT_RECV = 1 << 1,
  IBV_ODP_SUPPORT_WRITE = 1 << 2,
  IBV_ODP_SUPPORT_READ = 1 << 3,
  IBV_ODP_SUPPORT_ATOMIC = 1 << 4,
  IBV_ODP_SUPPORT_SRQ_RECV = 1 << 5,
};

enum {
  IBV_QP_EX_WITH_RDMA_WRITE = 1 << 0,
  IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM = 1 << 1,
  IBV_QP_EX_WITH_SEND = 1 << 2,
  IBV_QP_EX_WITH_SEND_WITH_IMM = 1 << 3,
  IBV_QP_EX_WITH_RDMA_READ = 1 << 4,
  IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP = 1 << 5,
  IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD = 1 << 6,
  IBV_QP_EX_WITH_LOCAL_INV = 1 << 7,
  IBV_QP_EX_WITH_BIND_MW = 1 << 8,
  IBV_QP_EX_WITH_SEND_WITH_INV = 1 << 9,
  IBV_QP_EX_WITH_ATOMIC_WRITE = 1 << 12,
};

enum {
  IBV_WC_EX_WITH_BYTE_LEN = 1 << 0,
  IBV_WC_EX_WITH_IMM = 1 << 1,
  IBV_WC_EX_WITH_QP_NUM = 1 << 2,
  IBV_WC_EX_WITH_SRC_QP = 1 << 3,
  IBV_WC_EX_WITH_SLID = 1 << 4,
  IBV_WC_EX_WITH_SL = 1 << 5,
  IBV_WC_EX_WITH_DLID_PATH_BITS = 1 << 6,
  IBV_WC_STANDARD_FLAGS = 127,
  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP = 1 << 7,
  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK = 1 << 11,
};

struct ibv_query_device_ex_input {
  uint32_t comp_mask;
};

struct ibv_odp_caps {
  uint64_t general_caps;
  struct {
    uint32_t rc_odp_caps, uc_odp_caps, ud_odp_caps;
  } per_transport_caps;
};

struct ibv_cq_moderation_caps {
  uint16_t max_cq_count, max_cq_period;
};

struct ibv_device_attr_ex {
  struct ibv_device_attr orig_attr;
  uint32_t comp_mask;
  struct ibv_odp_caps odp_caps;
  uint64_t completion_timestamp_mask, hca_core_clock, device_cap_flags_ex;
  uint32_t unused1[20];
  struct ibv_cq_moderation_caps cq_mod_caps;
  uint64_t max_dm_size;
  uint32_t unused2[3];
  uint32_t phys_port_cnt_ex;
};

struct ibv_values_ex {
  uint32_t comp_mask;
  struct timespec raw_clock;
};

struct ibv_moderate_cq {
  uint16_t cq_count, cq_period;
};

struct ibv_modify_cq_attr {
  uint32_t attr_mask;
  struct ibv_moderate_cq moderate;
};

struct ibv_cq_init_attr_ex {
  uint32_t cqe;
  void *cq_context;
  struct ibv_comp_channel *channel;
  uint32_t comp_vector;
  uint64_t wc_flags;
  uint32_t comp_mask, flags;
  struct ibv_pd *parent_domain;
};

struct ibv_poll_cq_attr {
  uint32_t comp_mask;
};

struct ibv_cq_ex {
  struct ibv_cq unused1;
  uint32_t comp_mask;
  int status;
  uint64_t wr_id;
  int (*start_poll)(struct ibv_cq_ex *, struct ibv_poll_cq_attr *);
  int (*next_poll)(struct ibv_cq_ex *);
  void (*end_poll)(struct ibv_cq_ex *);
  int (*read_opcode)(struct ibv_cq_ex *);
  uint32_t (*read_vendor_err)(struct ibv_cq_ex *);
  uint32_t (*read_byte_len)(struct ibv_cq_ex *);
  uint32_t (*read_imm_data)(struct ibv_cq_ex *);
  uint32_t (*read_qp_num)(struct ibv_cq_ex *);
  uint32_t (*read_src_qp)(struct ibv_cq_ex *);
  uint32_t (*read_wc_flags)(struct ibv_cq_ex *);
  uint32_t (*read_slid)(struct ibv_cq_ex *);
  uint8_t (*read_sl)(struct ibv_cq_ex *);
  uint8_t (*read_dlid_path_bits)(struct ibv_cq_ex *);
  uint64_t (*read_completion_ts)(struct ibv_cq_ex *);
  void *unused2[3];
  uint64_t (*read_completion_wallclock_ns)(struct ibv_cq_ex *);
};

struct ibv_qp_init_attr_ex {
  void *qp_context;
  struct ibv_cq *send_cq, *recv_cq;
  struct ibv_srq *srq;
  struct ibv_qp_cap cap;
  int qp_type, sq_sig_all;
  uint32_t comp_mask;
  struct ibv_pd *pd;
  void *unused1;
  uint32_t create_flags;
  uint64_t unused2[5];
  uint64_t send_ops_flags;
};

struct ibv_data_buf {
  void *addr;
  size_t length;
};

struct ibv_qp_ex {
  struct ibv_qp qp_base;
  uint64_t comp_mask, wr_id;
  unsigned wr_flags;
  void (*wr_atomic_cmp_swp)(struct ibv_qp_ex *, uint32_t, uint64_t, uint64_t, uint64_t);
  void (*wr_atomic_fetch_add)(struct ibv_qp_ex *, uint32_t, uint64_t, uint64_t);
  void (*wr_bind_mw)(struct ibv_qp_ex *, struct ibv_mw *, uint32_t,
                     const struct ibv_mw_bind_info *);
  void (*wr_local_inv)(struct ibv_qp_ex *, uint32_t);
  void (*wr_rdma_read)(struct ibv_qp_ex *, uint32_t, uint64_t);
  void (*wr_rdma_write)(struct ibv_qp_ex *, uint32_t, uint64_t);
  void (*wr_rdma_write_imm)(struct ibv_qp_ex *, uint32_t, uint64_t, uint32_t);
  void (*wr_send)(struct ibv_qp_ex *);
  void (*wr_send_imm)(struct ibv_qp_ex *, uint32_t);
  void (*wr_send_inv)(struct ibv_qp_ex *, uint32_t);
  void *unused1;
  void (*wr_set_ud_addr)(struct ibv_qp_ex *, struct ibv_ah *, uint32_t, uint32_t);
  void *unused2;
  void (*wr_set_inline_data)(struct ibv_qp_ex *, void *, size_t);
  void (*wr_set_inline_data_list)(struct ibv_qp_ex *, size_t, const struct ibv_data_buf *);
  void (*wr_set_sge)(struct ibv_qp_ex *, uint32_t, uint64_t, uint32_t);
  void (*wr_set_sge_list)(struct ibv_qp_ex *, size_t, const struct ibv_sge *);
  void (*wr_start)(struct ibv_qp_ex *);
  int (*wr_complete)(struct ibv_qp_ex *);
  void (*wr_abort)(struct ibv_qp_ex *);
  void (*wr_atomic_write)(struct ibv_qp_ex *, uint32_t, uint64_t, const void *);
};

struct verbs_context {
  void *unused1;
  int (*advise_mr)(struct ibv_pd *, int, uint32_t, struct ibv_sge *, uint32_t);
  void *unused2[15];
  int (*modify_cq)(struct ibv_cq *, struct ibv_modify_cq_attr *);
  void *unused3[6];
  int (*query_rt_values)(struct ibv_context *, struct ibv_values_ex *);
  struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
  void *unused4;
  int (*query_device_ex)(struct ibv_context *, const struct ibv_query_device_ex_input *,
                         struct ibv_device_attr_ex *, size_t);
  void *unused5[5];
  struct ibv_qp *(*create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
  void *unused6[5];
  size_t sz;
  struct ibv_context context;
};
