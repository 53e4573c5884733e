// Multicast groups that an id has joined. The join only describes the group; a queue pair receives
// from it once it is attached.
#include "cm/cm.h"

struct cm_group {
  struct link link;
  union ibv_gid gid;
  bool send_only;
};

// As on RoCE v2, a group's GID is its IP address.
static union ibv_gid gid_of(const struct sockaddr *address) {
  struct in6_addr ip = as_ipv6((const union ip_address *)address);
  union ibv_gid gid;
  memcpy(&gid, &ip, sizeof gid);
  return gid;
}

static struct cm_group *group_of(struct cm_id *id, const union ibv_gid *gid) {
  EACH (at, &id->groups) {
    struct cm_group *group = OWNER(at, struct cm_group, link);
    if (!memcmp(&group->gid, gid, sizeof *gid)) return group;
  }
  return NULL;
}

static int join(struct cm_id *id, const struct sockaddr *address, bool send_only, void *context) {
  if (!address || !address_size(address) || !id->rdma.verbs || id->rdma.qp_type != IBV_QPT_UD ||
      (id->state != CM_BOUND && id->state != CM_ADDRESS_RESOLVED)) {
    return EINVAL;
  }
  if (profile.iwarp) return ENOSYS;
  if (!is_group((const union ip_address *)address)) return EINVAL;
  struct cm_group *group = malloc(sizeof *group);
  if (!group) return ENOMEM;
  *group = (struct cm_group){.gid = gid_of(address), .send_only = send_only};
  struct ibv_global_route route = {.dgid = group->gid,
                                   .sgid_index = address->sa_family == AF_INET,
                                   .hop_limit = 64,
                                   .traffic_class = id->local.tos};
  struct rdma_ud_param param = {.private_data = context,
                                .ah_attr = {.grh = route, .is_global = 1, .port_num = 1},
                                .qp_num = MULTICAST_QP,
                                .qkey = RDMA_UDP_QKEY};
  if (!cm_raise_join(id, &param)) {
    free(group);
    return ENOMEM;
  }
  list_append(&id->groups, &group->link);
  return 0;
}

EXPORT int rdma_join_multicast(struct rdma_cm_id *rdma, struct sockaddr *address, void *context) {
  RETURN_WHEN_COMPLETE(rdma, join(id, address, false, context));
}

EXPORT int rdma_join_multicast_ex(struct rdma_cm_id *rdma, struct rdma_cm_join_mc_attr_ex *attr,
                                  void *context) {
  if (attr->comp_mask >= RDMA_CM_JOIN_MC_ATTR_RESERVED) return minus_one_with(ENOTSUP);
  if (attr->comp_mask != (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS) ||
      attr->join_flags > RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER) {
    return minus_one_with(EINVAL);
  }
  RETURN_WHEN_COMPLETE(rdma, join(id, attr->addr, attr->join_flags, context));
}

// Attaches the id's own queue pair as the application fetches the event, as librdmacm does.
// Returns false if the group was left meanwhile, which cancels the event.
bool cm_finish_join(struct rdma_cm_event *event) {
  struct cm_group *group = group_of((struct cm_id *)event->id, &event->param.ud.ah_attr.grh.dgid);
  if (group && event->id->qp && !group->send_only &&
      (event->status = -ibv_attach_mcast(event->id->qp, &group->gid, 0))) {
    event->event = RDMA_CM_EVENT_MULTICAST_ERROR;
  }
  return group;
}

EXPORT int rdma_leave_multicast(struct rdma_cm_id *rdma, struct sockaddr *address) {
  FALLIBLE(NULL);
  if (refused) return minus_one_with(refused);
  if (!address || !address_size(address)) return minus_one_with(EINVAL);
  union ibv_gid gid = gid_of(address);
  struct cm_group *group = group_of((struct cm_id *)rdma, &gid);
  if (!group) return minus_one_with(EADDRNOTAVAIL);
  if (rdma->qp && !group->send_only) ibv_detach_mcast(rdma->qp, &gid, 0);
  list_remove(&group->link);
  free(group);
  return 0;
}

void cm_leave_groups(struct cm_id *id) {
  EACH (at, &id->groups) free(OWNER(at, struct cm_group, link));
}
