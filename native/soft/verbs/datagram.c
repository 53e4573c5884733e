// UD: address handles, datagrams and multicast. A datagram needs no answer, so it travels whole
// and its target does all the checking.
#include <endian.h>

#include "verbs/verbs.h"

enum { MTU = 4096, IPV4_AT = 20, UDP = 17 };

struct membership {
  struct link link;
  struct qp *qp;
  union ibv_gid group;
};

static struct link memberships = EMPTY_LIST(memberships);

void groups_reset(void) {
  list_init(&memberships);
}

static bool is_ipv4(const union ibv_gid *gid) {
  return !memcmp(gid->raw, (uint8_t[12]){[10] = 0xff, 0xff}, 12);
}

static bool is_multicast(const union ibv_gid *gid) {
  return gid->raw[0] == 0xff || (is_ipv4(gid) && gid->raw[12] >> 4 == 0xe);
}

// RoCE demands a global route. A queue pair may do without, so that stock tools run with their
// default options.
int address_check(const struct ibv_ah_attr *attr) {
  if (attr->port_num != 1 || (attr->is_global && attr->grh.sgid_index >= GID_TABLE)) return EINVAL;
  return attr->is_global && attr->grh.sgid_index >= GIDS ? ENODATA : 0;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr) {
  FALLIBLE(pd->context);
  int error = refused                              ? refused
              : profile.qp_types >> IBV_QPT_UD & 1 ? address_check(attr)
                                                   : EOPNOTSUPP;
  if (!error && profile.roce && !attr->is_global) error = EINVAL;
  if (error) return null_with(error);
  struct address *address = malloc(sizeof *address);
  if (!address) return NULL;
  *address = (struct address){{.context = pd->context, .pd = pd}, *attr};
  ((struct domain *)pd)->users++;
  object_created(pd->context);
  return &address->verbs;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah) {
  FALLIBLE(NULL);
  if (refused) return refused;
  ((struct domain *)ah->pd)->users--;
  object_destroyed(ah->context);
  free(ah);
  return 0;
}

EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
                               struct ibv_grh *grh, struct ibv_ah_attr *attr) {
  (void)context;
  *attr = (struct ibv_ah_attr){.port_num = port};
  if (!(wc->wc_flags & IBV_WC_GRH)) return 0;
  struct ibv_grh header;
  memcpy(&header, grh, sizeof header);  // The caller's buffer may be unaligned.
  const uint8_t *bytes = (const uint8_t *)&header, *ip = bytes + IPV4_AT;
  uint32_t first_word = be32toh(header.version_tclass_flow);
  attr->is_global = 1;
  if (first_word >> 28 == 6) {
    attr->grh =
        (struct ibv_global_route){header.sgid, first_word & 0xfffff, 0, 0xff, first_word >> 20};
  } else if (ip[0] >> 4 == 4) {
    attr->grh = (struct ibv_global_route){
        {.raw = {[10] = 0xff, 0xff, ip[12], ip[13], ip[14], ip[15]}}, 0, 1, ip[8], ip[1]};
  } else {
    return minus_one_with(EINVAL);
  }
  return 0;
}

EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc,
                                            struct ibv_grh *grh, uint8_t port) {
  struct ibv_ah_attr attr;
  return ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr) ? NULL : ibv_create_ah(pd, &attr);
}

// The 40 bytes before a message: an IPv6 header, or 20 zeros and an IPv4 header.
static void write_header(void *out, const struct ibv_global_route *route, int device,
                         const struct request *request) {
  // UDP, transport and datagram headers, any immediate, the padded message, and the checksum.
  uint16_t length = 8 + 12 + 8 + (request->wr->opcode == IBV_WR_SEND_WITH_IMM ? 4 : 0) +
                    ((request->length + 3) & ~3) + 4;
  union ibv_gid source = device_gid(device, is_ipv4(&route->dgid));
  if (!is_ipv4(&route->dgid)) {
    struct ibv_grh header = {
        htobe32(6 << 28 | route->traffic_class << 20 | (route->flow_label & 0xfffff)),
        htobe16(length),
        UDP,
        route->hop_limit,
        source,
        route->dgid};
    memcpy(out, &header, sizeof header);
    return;
  }
  length += 20;
  uint8_t ip[20] = {0x45, route->traffic_class, length >> 8, length, 0, 0, 0x40,
                    0,    route->hop_limit,     UDP};
  memcpy(ip + 12, source.raw + 12, 4);
  memcpy(ip + 16, route->dgid.raw + 12, 4);
  uint32_t sum = 0;
  for (int i = 0; i < 20; i += 2) sum += ip[i] << 8 | ip[i + 1];
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  ip[10] = ~sum >> 8;
  ip[11] = ~sum;
  memset(out, 0, IPV4_AT);
  memcpy((char *)out + IPV4_AT, ip, sizeof ip);
}

static int send_to(struct qp *qp, struct peer *peer, uint32_t index,
                   const struct ibv_global_route *route, struct request *request) {
  const struct ibv_send_wr *wr = request->wr;
  struct shared_qp *target = &peer->segment->qps[index];
  uint32_t epoch = target->epoch, carried = sizeof(struct ibv_grh) + request->length;
  if (!target->open || target->type != IBV_QPT_UD || !peer->segment->port_up[target->device])
    return IBV_WC_SUCCESS;
  if (!lane_has_room(peer, carried)) return CONGESTED;
  char local_data[sizeof(struct ibv_grh) + MTU], *data = local_data;
  struct record local, *record = peer->lane ? lane_record(peer, carried, &data) : &local;
  struct span room;
  write_header(data, route, qp->shared->device, request);
  span_of(&room, data + sizeof(struct ibv_grh), request->length);
  if (!span_copy(&room, &request->local, request->length)) return IBV_WC_LOC_PROT_ERR;
  record->kind = RECORD_DATAGRAM;
  record->opcode = wr->opcode;
  record->solicited = wr->send_flags & IBV_SEND_SOLICITED;
  record->qp = index;
  record->carried = carried;
  record->epoch = epoch;
  record->immediate = wr->imm_data;
  record->source_qp = qp->verbs.qp_num;
  record->qkey = wr->wr.ud.remote_qkey;
  if (!peer->lane) {
    record_deliver(record, data);
  } else {
    lane_publish(peer, record);
    if (peer->segment->armed[target->cq] || target->stamps ||
        (target->uses_srq && rq_at(peer->segment, target->rq_offset)->limit))
      node_wake(peer->segment);
  }
  return IBV_WC_SUCCESS;
}

int datagram_send(struct qp *qp, const struct ibv_ah_attr *path, struct request *request) {
  // Soft-RoCE drops a datagram that is too long, and reports success.
  if (request->length > MTU) return IBV_WC_SUCCESS;
  if (request->local.whole < request->length) return IBV_WC_LOC_PROT_ERR;
  if (!port_is_up(qp->shared->device)) return IBV_WC_SUCCESS;
  uint32_t number = request->wr->wr.ud.remote_qpn & MULTICAST_QP;
  struct ibv_global_route route = path->grh;
  if (number == MULTICAST_QP) {
    EACH (at, &memberships) {
      struct membership *member = OWNER(at, struct membership, link);
      if (!memcmp(&member->group, &route.dgid, sizeof route.dgid) &&
          send_to(qp, &self, member->qp->verbs.handle, &route, request))
        return IBV_WC_LOC_PROT_ERR;
    }
    return IBV_WC_SUCCESS;
  }
  struct peer *peer = peer_at(number >> QP_BITS);
  if (!peer) return IBV_WC_SUCCESS;
  int device = peer->segment->qps[number % MAX_QP].device;
  if (!path->is_global)
    route = (struct ibv_global_route){.dgid = device_gid(device, 0), .hop_limit = 1};
  return device_with_gid(&route.dgid) == device
             ? send_to(qp, peer, number % MAX_QP, &route, request)
             : IBV_WC_SUCCESS;
}

void datagram_deliver(struct qp *qp, const struct record *record, const char *data) {
  struct taken_receive receive;
  if (qp->attr.qp_state == IBV_QPS_ERR || record->qkey != qp->attr.qkey) return;
  // Soft-RoCE drops a datagram that does not fit, and keeps the receive for the next.
  if (!rq_read(qp->rq->shared, &receive, false) || record->carried > receive.capacity) return;
  if (!rq_read(qp->rq->shared, &receive, true)) return;
  struct completion done = {.wc = {.wr_id = receive.wr_id,
                                   .opcode = IBV_WC_RECV,
                                   .byte_len = record->carried,
                                   .src_qp = record->source_qp,
                                   .wc_flags = IBV_WC_GRH}};
  if (record->opcode == IBV_WR_SEND_WITH_IMM) {
    done.wc.wc_flags |= IBV_WC_WITH_IMM;
    done.wc.imm_data = record->immediate;
  }
  struct span from, to;
  span_of(&from, (void *)data, record->carried);
  span_resolve(&to, self.segment, qp->rq->shared->domain, receive.sge, receive.count,
               IBV_ACCESS_LOCAL_WRITE, record->carried);
  if (!span_copy(&to, &from, to.whole) || to.whole < record->carried)
    done.wc.status = IBV_WC_LOC_QP_OP_ERR;
  if (done.wc.status) qp_fail(qp);
  receive_complete(qp, &done, record->solicited);
}

// With no group, finds any membership of the queue pair.
static struct membership *membership_of(struct qp *qp, const union ibv_gid *group) {
  EACH (at, &memberships) {
    struct membership *member = OWNER(at, struct membership, link);
    if (member->qp == qp && (!group || !memcmp(&member->group, group, sizeof *group)))
      return member;
  }
  return NULL;
}

static void leave(struct membership *member) {
  list_remove(&member->link);
  free(member);
}

// Whether the queue pair is free of groups. Those of a removed device are left without asking.
bool groups_release(struct qp *qp) {
  for (struct membership *member; (member = membership_of(qp, NULL)); leave(member)) {
    if (!context_of(qp->verbs.context)->dead) return false;
  }
  return true;
}

EXPORT int ibv_attach_mcast(struct ibv_qp *verbs, const union ibv_gid *group, uint16_t lid) {
  (void)lid;
  FALLIBLE(verbs->context);
  if (refused) return refused;
  struct qp *qp = (struct qp *)verbs;
  if (verbs->qp_type != IBV_QPT_UD || !is_multicast(group)) return EINVAL;
  if (!profile.has_multicast) return EOPNOTSUPP;
  if (membership_of(qp, group)) return 0;
  struct membership *member = malloc(sizeof *member);
  if (!member) return ENOMEM;
  *member = (struct membership){.qp = qp, .group = *group};
  list_append(&memberships, &member->link);
  return 0;
}

EXPORT int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid) {
  (void)lid;
  FALLIBLE(NULL);
  if (refused) return refused;
  struct membership *member = membership_of((struct qp *)qp, group);
  if (!member) return EINVAL;
  leave(member);
  return 0;
}
