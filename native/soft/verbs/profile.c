// Profiles: the limits and habits of the provider that the device imitates. They come from the
// providers' source in rdma-core and the kernel, and show only through the verbs.
#include <stdio.h>

#include "verbs/verbs.h"

#define BIT(number) (1u << (number))

enum {
  ALL_TYPES = BIT(IBV_QPT_RC) | BIT(IBV_QPT_UC) | BIT(IBV_QPT_UD),
  PLAIN_OPCODES = BIT(IBV_WR_SEND) | BIT(IBV_WR_RDMA_WRITE) | BIT(IBV_WR_RDMA_READ),
  ALL_OPCODES = BIT(IBV_WR_SEND_WITH_INV + 1) - 1,
  FULL_FLAGS = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
               IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_MGT_EXTENSIONS |
               IBV_DEVICE_MEM_WINDOW_TYPE_2B,
  UD_BUILDERS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
  UC_BUILDERS = UD_BUILDERS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV,
  RC_BUILDERS = UC_BUILDERS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV,
  UD_PAGING = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV,
  UC_PAGING = UD_PAGING | IBV_ODP_SUPPORT_WRITE,
  RC_PAGING = UC_PAGING | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC,
};

#define ON_ROCE                                                                                   \
  .node_type = IBV_NODE_CA, .transport = IBV_TRANSPORT_IB, .link_layer = IBV_LINK_LAYER_ETHERNET, \
  .roce = true

// Inline data and the scatter list share their space in a request.
static void grant_as_rxe(struct ibv_qp_cap *cap) {
  cap->max_inline_data = GREATER(cap->max_inline_data, cap->max_send_sge * sizeof(struct ibv_sge));
}

// A request takes whole blocks of 64 bytes, and inline data may fill them after a 4-byte header.
static void grant_as_mlx5(struct ibv_qp_cap *cap) {
  uint32_t bytes = GREATER(cap->max_inline_data + 4, cap->max_send_sge * sizeof(struct ibv_sge));
  cap->max_inline_data = (bytes + 63) / 64 * 64 - 4;
  if (cap->max_send_wr) cap->max_send_wr = power_of_two_from(cap->max_send_wr);
  if (cap->max_recv_wr) cap->max_recv_wr = power_of_two_from(cap->max_recv_wr);
}

static void grant_as_asked(struct ibv_qp_cap *cap) {
  (void)cap;
}

static const struct profile profiles[] = {
    {
        .name = "default",
        .vendor_id = 0x02736f,  // As in the GUID: a locally administered number.
        .flags = FULL_FLAGS | IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SRQ_RESIZE,
        ON_ROCE,
        .qp_types = ALL_TYPES,
        .opcodes = ALL_OPCODES,
        .max_wr = MAX_WR,
        .max_cqe = MAX_CQE,
        .max_sge = MAX_SGE,
        .max_sge_rd = MAX_SGE,
        .max_inline = MAX_INLINE,
        .max_rd_atomic = MAX_RD_ATOMIC,
        .grant = grant_as_rxe,
        .oversize_error = EINVAL,
        .has_srq = true,
        .has_query_qp = true,
        .has_resize_cq = true,
        .reports_local_errors_as_flushes = true,
        .has_multicast = true,
        .builders = {RC_BUILDERS | IBV_QP_EX_WITH_ATOMIC_WRITE, UC_BUILDERS, UD_BUILDERS},
        .full_batch_error = ENOSPC,
        .has_cq_ex = true,
        .has_dma_buf = true,
        .clock_khz = 1000000,
        .clock_mask = UINT64_MAX,
        .moderation = {UINT16_MAX, UINT16_MAX},
        .paging = {IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT, {RC_PAGING, UC_PAGING, UD_PAGING}},
    },
    {
        .name = "mlx5",  // ConnectX-5 on Ethernet.
        .vendor_id = 0x02c9,
        .part_id = 4119,
        .flags = FULL_FLAGS,
        ON_ROCE,
        .qp_types = ALL_TYPES,
        .opcodes = ALL_OPCODES,
        .max_wr = MAX_WR,
        .max_cqe = MAX_CQE,
        .max_sge = 30,
        .max_sge_rd = 30,
        .max_inline = 828,
        .max_rd_atomic = 16,
        .grant = grant_as_mlx5,
        .oversize_error = ENOMEM,
        .scatter_bytes = MAX_SCATTER,
        .has_srq = true,
        .has_query_qp = true,
        .has_resize_cq = true,
        .cleans_cq = true,
        .drains_srq_late = true,
        .has_multicast = true,
        .builders = {RC_BUILDERS, UC_BUILDERS | IBV_QP_EX_WITH_LOCAL_INV, UD_BUILDERS},
        .full_batch_error = ENOMEM,
        .has_cq_ex = true,
        .has_dma_buf = true,
        .clock_khz = 156250,
        .clock_mask = INT64_MAX,
        .moderation = {UINT16_MAX, 4095},
        .paging = {IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
                   {RC_PAGING, 0, IBV_ODP_SUPPORT_SEND}},
    },
    {
        .name = "iwarp",  // Chelsio T6, with the cxgb4 provider.
        .vendor_id = 0x1425,
        .part_id = 0x6401,
        // The kernel states windows, though the provider has no call to allocate one.
        .flags = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_MGT_EXTENSIONS,
        .node_type = IBV_NODE_RNIC,
        .transport = IBV_TRANSPORT_IWARP,
        .link_layer = IBV_LINK_LAYER_ETHERNET,
        .qp_types = BIT(IBV_QPT_RC),
        .opcodes = PLAIN_OPCODES,
        .max_wr = MAX_WR,
        .max_cqe = MAX_CQE,
        .max_sge = 4,
        .max_sge_rd = 1,
        .max_inline = 280,
        .max_rd_atomic = 32,
        .grant = grant_as_asked,
        .oversize_error = EINVAL,
        .iwarp = true,
        .has_srq = true,
        .has_query_qp = true,
        .cleans_cq = true,
        .refuses_posts_in_error = true,
    },
    {
        .name = "mana",  // Its firmware supplies the numeric limits, so these are examples.
        .vendor_id = 0x1414,
        .flags = IBV_DEVICE_RC_RNR_NAK_GEN,
        ON_ROCE,
        .qp_types = BIT(IBV_QPT_RC),
        .opcodes = PLAIN_OPCODES | BIT(IBV_WR_SEND_WITH_IMM) | BIT(IBV_WR_RDMA_WRITE_WITH_IMM),
        .max_wr = MAX_WR,
        .max_cqe = MAX_WR,
        .max_sge = 15,
        .max_sge_rd = 15,
        .max_inline = UINT32_MAX,
        .max_rd_atomic = 16,
        .grant = grant_as_asked,
        .oversize_error = EINVAL,
        .cleans_cq = true,
        .ignores_inline = true,
        .refuses_posts_in_error = true,
    },
    {
        .name = "efa",  // What it offers without its own library. The numeric limits are examples.
        .vendor_id = 0x1d0f,
        .part_id = 0xefa1,
        .node_type = IBV_NODE_UNSPECIFIED,
        .transport = IBV_TRANSPORT_UNSPECIFIED,
        .link_layer = IBV_LINK_LAYER_UNSPECIFIED,
        .qp_types = BIT(IBV_QPT_UD),
        .opcodes = BIT(IBV_WR_SEND) | BIT(IBV_WR_SEND_WITH_IMM),
        .max_wr = 4096,
        .max_cqe = MAX_CQE,
        .max_sge = 2,
        .max_inline = 32,
        .grant = grant_as_asked,
        .oversize_error = EINVAL,
        .has_query_qp = true,
        .lacks_cm = true,
        .builders = {0, 0, UD_BUILDERS},
        .full_batch_error = ENOMEM,
        .has_cq_ex = true,
        .has_dma_buf = true,
    },
};

LINE struct profile profile;

static char unknown_name[64];  // What SOFTVERBS_PROFILE holds, if that names no profile.

static bool select_profile(const char *name) {
  for (size_t i = 0; i < COUNT(profiles); i++) {
    if (strcmp(name, profiles[i].name)) continue;
    profile = profiles[i];
    unknown_name[0] = 0;
    for (int device = 0; device < DEVICES; device++) {
      devices[device].verbs.node_type = profile.node_type;
      devices[device].verbs.transport_type = profile.transport;
    }
    return true;
  }
  return false;
}

__attribute__((constructor)) static void read_environment(void) {
  const char *name = getenv("SOFTVERBS_PROFILE");
  select_profile("default");
  if (name && *name && !select_profile(name))
    snprintf(unknown_name, sizeof unknown_name, "%s", name);
}

// Returns EINVAL if SOFTVERBS_PROFILE is wrong. A C program cannot ask why, so it is printed once.
int profile_check(void) {
  static bool printed;
  if (!unknown_name[0]) return 0;
  const char *format = "SOFTVERBS_PROFILE is \"%s\"; use mlx5, iwarp, mana, efa or default";
  char text[160];
  snprintf(text, sizeof text, format, unknown_name);
  explain("%s", text);
  if (!printed) fprintf(stderr, "softverbs: %s\n", text);
  printed = true;
  return EINVAL;
}

EXPORT int softverbs_set_profile(const char *name) {
  LOCKED;
  if (!unknown_name[0] && !strcmp(name, profile.name)) return 0;
  return node_users ? EBUSY : select_profile(name) ? 0 : EINVAL;
}

EXPORT const char *softverbs_profile(void) {
  LOCKED;
  return profile.name;
}
