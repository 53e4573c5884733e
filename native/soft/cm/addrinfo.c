// rdma_getaddrinfo: names and hints to addresses.
#include <netdb.h>

#include "cm/cm.h"

struct result {
  struct rdma_addrinfo info;
  struct sockaddr_storage source, destination;
};

static void set_source(struct result *result, const struct sockaddr *address, socklen_t size) {
  result->info.ai_src_addr = memcpy(&result->source, address, size);
  result->info.ai_src_len = size;
}

static void set_destination(struct result *result, const struct sockaddr *address, socklen_t size) {
  result->info.ai_dst_addr = memcpy(&result->destination, address, size);
  result->info.ai_dst_len = size;
}

// Returns what getaddrinfo does. A type or port space that the hints leave open follows the other.
static int look_up(const char *node, const char *service, const struct rdma_addrinfo *hints,
                   struct result *result) {
  bool passive = hints->ai_flags & RAI_PASSIVE;
  bool datagrams =
      hints->ai_qp_type ? hints->ai_qp_type == IBV_QPT_UD : hints->ai_port_space == RDMA_PS_UDP;
  struct addrinfo *found,
      filter = {.ai_flags = (passive ? AI_PASSIVE : 0) |
                            (hints->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
                .ai_family = hints->ai_family,
                .ai_socktype = datagrams ? SOCK_DGRAM : SOCK_STREAM};
  int error = getaddrinfo(node, service, &filter, &found);
  if (error) return error;
  struct rdma_addrinfo *info = &result->info;
  info->ai_flags = passive ? RAI_PASSIVE : 0;
  info->ai_family = found->ai_family;
  if (!info->ai_qp_type) info->ai_qp_type = datagrams ? IBV_QPT_UD : IBV_QPT_RC;
  if (!info->ai_port_space) info->ai_port_space = datagrams ? RDMA_PS_UDP : RDMA_PS_TCP;
  (passive ? set_source : set_destination)(result, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return 0;
}

// With neither a node nor a service, the result repeats the hints.
EXPORT int rdma_getaddrinfo(const char *node, const char *service,
                            const struct rdma_addrinfo *given, struct rdma_addrinfo **out) {
  const struct rdma_addrinfo hints = given ? *given : (struct rdma_addrinfo){0};
  if ((!node && !service && !given) ||
      GREATER(hints.ai_src_len, hints.ai_dst_len) > sizeof(struct sockaddr_storage)) {
    return minus_one_with(EINVAL);
  }
  struct result *result = calloc(1, sizeof *result);
  if (!result) return -1;
  result->info = (struct rdma_addrinfo){.ai_flags = hints.ai_flags,
                                        .ai_family = hints.ai_family,
                                        .ai_qp_type = hints.ai_qp_type,
                                        .ai_port_space = hints.ai_port_space};
  int error = node || service ? look_up(node, service, &hints, result) : 0;
  if (error) {
    free(result);
    return error;
  }
  if (!node && !service && hints.ai_dst_len)
    set_destination(result, hints.ai_dst_addr, hints.ai_dst_len);
  if (!result->info.ai_src_len && hints.ai_src_len)
    set_source(result, hints.ai_src_addr, hints.ai_src_len);
  *out = &result->info;
  return 0;
}

EXPORT void rdma_freeaddrinfo(struct rdma_addrinfo *info) {
  free(info);
}
