// The two devices, their contexts and their attributes.
#include <endian.h>

#include "verbs/verbs.h"

#define DEVICE(text)                           \
  {                                            \
    .verbs = {.name = text, .dev_name = text } \
  }

struct device devices[DEVICES] = {DEVICE("soft0"), DEVICE("soft1")};
struct link contexts = EMPTY_LIST(contexts);

static int index_of(struct ibv_device *device) {
  return (struct device *)device - devices;
}

EXPORT struct ibv_device **ibv_get_device_list(int *count) {
  FALLIBLE(NULL);
  if (count) *count = 0;
  if (refused) return null_with(refused);
  struct ibv_device **list = calloc(DEVICES + 1, sizeof *list);
  if (!list) return NULL;
  int present = 0;
  for (int i = 0; i < DEVICES; i++) {
    if (!devices[i].removed) list[present++] = &devices[i].verbs;
  }
  if (count) *count = present;
  return list;
}

EXPORT void ibv_free_device_list(struct ibv_device **list) {
  free(list);
}

EXPORT const char *ibv_get_device_name(struct ibv_device *device) {
  return device->name;
}

// Locally administered, and spells "soft".
EXPORT uint64_t ibv_get_device_guid(struct ibv_device *device) {
  return htobe64(UINT64_C(0x02736f6674000001) + index_of(device));
}

EXPORT int ibv_get_device_index(struct ibv_device *device) {
  (void)device;
  return -1;  // The kernel's index, and the kernel does not know this device.
}

EXPORT int ibv_fork_init(void) {
  return 0;
}

EXPORT int ibv_is_fork_initialized(void) {
  return IBV_FORK_UNNEEDED;
}

static int ibv_query_device_ex(struct ibv_context *context,
                               const struct ibv_query_device_ex_input *input,
                               struct ibv_device_attr_ex *out, size_t size);

static struct context *context_open(int device) {
  int error = node_start();
  if (error) return null_with(error);
  struct context *context = allocate_lines(sizeof *context);
  if (!context) return NULL;
  if ((error = events_open(&context->events))) {
    explain("the software device cannot create an eventfd: %m");
    free(context);
    return null_with(error);
  }
  // As with the real library, a slot is filled even where the profile's provider refuses the call.
  context->extended = (struct verbs_context){.advise_mr = ibv_advise_mr,
                                             .modify_cq = ibv_modify_cq,
                                             .query_rt_values = ibv_query_rt_values_ex,
                                             .create_cq_ex = ibv_create_cq_ex,
                                             .query_device_ex = ibv_query_device_ex,
                                             .create_qp_ex = ibv_create_qp_ex,
                                             .sz = sizeof context->extended};
  context->verbs = (struct ibv_context){
      .device = &devices[device].verbs,
      .ops = {.alloc_mw = ibv_alloc_mw,
              .bind_mw = window_bind_type1,
              .dealloc_mw = ibv_dealloc_mw,
              .poll_cq = cq_poll,
              .req_notify_cq = cq_arm,
              .post_srq_recv = receive_post_shared,
              .post_send = send_post,
              .post_recv = receive_post},
      .cmd_fd = context->events.fd,  // It takes no commands, but programs duplicate it.
      .async_fd = context->events.fd,
      .num_comp_vectors = 1,
      .abi_compat = (void *)UINTPTR_MAX,  // Says that the slots above exist.
  };
  const char *instant = getenv("SOFTVERBS_INSTANT");
  if (instant && !strcmp(instant, "1")) instant_install(&context->verbs.ops);
  context->device = device;
  list_append(&contexts, &context->link);
  return context;
}

// The context that connection ids share. As in librdmacm, it stays valid for the life of the
// process. It keeps the segment only while it has users. NULL comes with errno.
struct context *context_for_cm(int device) {
  if (devices[device].removed) return null_with(ENODEV);
  EACH (at, &contexts) {
    struct context *context = OWNER(at, struct context, link);
    if (context->internal && !context->dead && context->device == device) return context;
  }
  struct context *context = context_open(device);
  if (context) context->internal = true;
  return context;
}

void context_retain(struct context *context) {
  if (!context->users++) node_users++;
}

static void context_close(struct context *context) {
  static struct link removed = EMPTY_LIST(removed);  // Programs may still point to these.
  list_remove(&context->link);
  events_close(&context->events);
  if (context->internal) {
    list_append(&removed, &context->link);
  } else {
    free(context);
  }
}

void context_release(struct context *context) {
  if (--context->users) return;
  node_users--;
  if (!context->internal || context->dead) context_close(context);
}

// Stops all work under a context, with no flush.
void context_kill(struct context *context) {
  if (context->dead) return;
  context->dead = true;
  if (!context->users) {
    context_close(context);
    return;
  }
  for (int i = 0; i < MAX_QP; i++) {
    if (!qps[i] || qps[i]->verbs.context != &context->verbs) continue;
    qps[i]->shared->open = false;
    sends_flush(qps[i], false);
    delayed_discard(qps[i]);
    qp_release_peer(qps[i]);
  }
  lanes_quiesce();
  events_break(&context->events);
  channels_break(context);
}

void object_created(struct ibv_context *context) {
  context_retain(context_of(context));
  object_count++;
}

void object_destroyed(struct ibv_context *context) {
  object_count--;
  context_release(context_of(context));
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device) {
  FALLIBLE(NULL);
  if (refused) return null_with(refused);
  if (devices[index_of(device)].removed) return null_with(ENODEV);
  struct context *context = context_open(index_of(device));
  if (!context) return NULL;
  object_created(&context->verbs);
  return &context->verbs;
}

// Objects left under the context stop working, and stay in the books as the leak that they are.
EXPORT int ibv_close_device(struct ibv_context *verbs) {
  FALLIBLE(NULL);
  if (refused) return minus_one_with(refused);
  struct context *context = context_of(verbs);
  if (context->internal) return minus_one_with(EINVAL);
  events_close(&context->events);
  if (context->users > 1) context_kill(context);
  object_destroyed(verbs);
  return 0;
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr) {
  FALLIBLE(context);
  if (refused) return refused;
  *attr = (struct ibv_device_attr){
      .fw_ver = "1.0.0",
      .node_guid = ibv_get_device_guid(context->device),
      .sys_image_guid = ibv_get_device_guid(context->device),
      .max_mr_size = UINT64_MAX,
      .page_size_cap = 0xfffff000,
      .vendor_id = profile.vendor_id,
      .vendor_part_id = profile.part_id,
      .max_qp = MAX_QP,
      .max_qp_wr = profile.max_wr,
      .device_cap_flags = profile.flags,
      .max_sge = profile.max_sge,
      .max_sge_rd = profile.max_sge_rd,
      .max_cq = MAX_CQ,
      .max_cqe = profile.max_cqe,
      .max_mr = MAX_KEYS - 1,
      .max_pd = INT32_MAX,
      .max_qp_rd_atom = profile.max_rd_atomic,
      .max_res_rd_atom = profile.max_rd_atomic * MAX_QP,
      .max_qp_init_rd_atom = profile.max_rd_atomic,
      .atomic_cap =
          profile.opcodes >> IBV_WR_ATOMIC_CMP_AND_SWP & 1 ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
      .max_mw = profile.flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B ? MAX_KEYS - 1 : 0,
      .max_pkeys = !profile.iwarp,
      .local_ca_ack_delay = 15,
      .phys_port_cnt = 1,
  };
  if (profile.qp_types >> IBV_QPT_UD & 1) attr->max_ah = INT32_MAX;
  if (profile.has_multicast) {
    attr->max_mcast_grp = attr->max_total_mcast_qp_attach = INT32_MAX;
    attr->max_mcast_qp_attach = MAX_QP;
  }
  if (profile.has_srq) {
    attr->max_srq = MAX_QP;
    attr->max_srq_wr = profile.max_wr;
    attr->max_srq_sge = profile.max_sge;
  }
  return 0;
}

// The caller's struct may be older and shorter than ours, or newer and longer.
static int ibv_query_device_ex(struct ibv_context *context,
                               const struct ibv_query_device_ex_input *input,
                               struct ibv_device_attr_ex *out, size_t size) {
  const uint64_t atomic_write = UINT64_C(1) << 40;  // The kernel's IB_UVERBS_DEVICE_ATOMIC_WRITE.
  FALLIBLE(context);
  if (refused) return refused;
  if ((input && input->comp_mask) || size < sizeof out->orig_attr) return EINVAL;
  struct ibv_device_attr_ex attr = {
      .odp_caps = profile.paging,
      .completion_timestamp_mask = profile.clock_mask,
      .hca_core_clock = profile.clock_khz,
      .device_cap_flags_ex =
          profile.flags | (profile.builders[0] & IBV_QP_EX_WITH_ATOMIC_WRITE ? atomic_write : 0),
      .cq_mod_caps = profile.moderation,
      .phys_port_cnt_ex = 1,
  };
  int error = ibv_query_device(context, &attr.orig_attr);
  memcpy(memset(out, 0, size), &attr, LESSER(size, sizeof attr));
  return error;
}

EXPORT int ibv_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *out) {
  enum { DISABLED = 3, LINK_UP = 5 };
  FALLIBLE(context);
  if (refused) return refused;
  if (port != 1) return EINVAL;
  bool up = port_is_up(context_of(context)->device);
  struct ibv_port_attr attr = {
      .state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
      .max_mtu = IBV_MTU_4096,
      .active_mtu = IBV_MTU_4096,
      .gid_tbl_len = profile.roce ? GID_TABLE : 1,
      .port_cap_flags =
          (profile.lacks_cm ? 0 : IBV_PORT_CM_SUP) | (profile.roce ? IBV_PORT_IP_BASED_GIDS : 0),
      .max_msg_sz = MAX_MESSAGE,
      .pkey_tbl_len = !profile.iwarp,
      .max_vl_num = 1,
      .active_width = 1,
      .active_speed = 1,
      .phys_state = up ? LINK_UP : DISABLED,
      .link_layer = profile.link_layer,
  };
  // Callers of this symbol may have the struct from before its last field.
  memcpy(out, &attr, offsetof(struct ibv_port_attr, port_cap_flags2));
  return 0;
}

// An iWARP port has one GID: its MAC address, followed by zeros.
union ibv_gid device_gid(int device, int index) {
  if (profile.iwarp) return (union ibv_gid){.raw = {0x02, 0x73, 0x6f, 0x66, 0x74, 1 + device}};
  if (index == 1) return (union ibv_gid){.raw = {[10] = 0xff, 0xff, 127, 0, 0, 1 + device}};
  if (index != 0) return (union ibv_gid){0};
  return (union ibv_gid){
      .global = {htobe64(UINT64_C(0xfe80) << 48), ibv_get_device_guid(&devices[device].verbs)}};
}

int device_with_gid(const union ibv_gid *gid) {
  for (int i = 0; i < DEVICES * GIDS; i++) {
    union ibv_gid own = device_gid(i / GIDS, i % GIDS);
    if (!memcmp(gid, &own, sizeof own)) return i / GIDS;
  }
  return NO_DEVICE;
}

static bool in_gid_table(uint32_t port, uint32_t index) {
  return port == 1 && index < (profile.roce ? GID_TABLE : 1);
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
  FALLIBLE(context);
  if (refused || !in_gid_table(port, index)) return minus_one_with(refused ? refused : EINVAL);
  *gid = device_gid(context_of(context)->device, index);
  return 0;
}

// Private to rdma-core, but ibv_devinfo calls it. Here 1 means RoCE v2.
EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index,
                              int *type) {
  FALLIBLE(context);
  if (refused || !in_gid_table(port, index)) return minus_one_with(refused ? refused : EINVAL);
  *type = profile.roce && index < GIDS;
  return 0;
}

static struct ibv_gid_entry gid_entry(struct ibv_context *context, uint32_t index) {
  enum { LOOPBACK_INTERFACE = 1 };
  return (struct ibv_gid_entry){device_gid(context_of(context)->device, index), index, 1,
                                profile.roce ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB,
                                LOOPBACK_INTERFACE};
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
                             struct ibv_gid_entry *entry, uint32_t flags, size_t size) {
  FALLIBLE(context);
  if (refused) return refused;
  if (!in_gid_table(port, index) || flags || size < sizeof *entry) return EINVAL;
  if (index >= GIDS) return ENODATA;
  *entry = gid_entry(context, index);
  return 0;
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                                    size_t capacity, uint32_t flags, size_t size) {
  FALLIBLE(context);
  if (refused) return -refused;
  size_t count = profile.roce ? GIDS : 1;
  if (capacity < count || flags || size != sizeof *entries) return -EINVAL;
  for (size_t i = 0; i < count; i++) entries[i] = gid_entry(context, i);
  return count;
}

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, uint16_t *pkey) {
  FALLIBLE(context);
  if (refused || port != 1 || index != 0 || profile.iwarp)
    return minus_one_with(refused ? refused : EINVAL);
  *pkey = 0xffff;
  return 0;
}

EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, uint16_t pkey) {
  FALLIBLE(context);
  return minus_one_with(refused                                        ? refused
                        : port != 1 || pkey != 0xffff || profile.iwarp ? EINVAL
                                                                       : 0);
}
