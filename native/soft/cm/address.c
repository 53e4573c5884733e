// Addresses and ports. Only this host's addresses resolve, and no packet is ever sent.
#include <ifaddrs.h>
#include <unistd.h>

#include "cm/cm.h"

enum { FIRST_EPHEMERAL = 32768, EPHEMERAL_PORTS = 28232 };

// A port number that this process holds against the user's other processes.
struct cm_port {
  struct link link;
  int fd;
  uint16_t number;
  int space;
  long users;
};

static struct link ports = EMPTY_LIST(ports);

uint16_t port_of(const union ip_address *address) {
  return ntohs(address->v4.sin_port);  // In the same place for both families.
}

size_t address_size(const struct sockaddr *address) {
  return address->sa_family == AF_INET    ? sizeof(struct sockaddr_in)
         : address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                          : 0;
}

struct in6_addr as_ipv6(const union ip_address *address) {
  if (address->any.sa_family == AF_INET6) return address->v6.sin6_addr;
  struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff}};
  memcpy(mapped.s6_addr + 12, &address->v4.sin_addr, 4);
  return mapped;
}

static bool same_host(const union ip_address *a, const union ip_address *b) {
  struct in6_addr first = as_ipv6(a), second = as_ipv6(b);
  return !memcmp(&first, &second, sizeof first);
}

static bool is_wildcard(const union ip_address *address) {
  return address->any.sa_family == AF_INET ? !address->v4.sin_addr.s_addr
                                           : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

bool is_group(const union ip_address *address) {
  struct in6_addr ip = as_ipv6(address);
  return IN6_IS_ADDR_V4MAPPED(&ip) ? ip.s6_addr[12] >> 4 == 0xe : IN6_IS_ADDR_MULTICAST(&ip);
}

static bool on_an_interface(const union ip_address *address) {
  struct ifaddrs *list;
  if (getifaddrs(&list)) return false;
  bool found = false;
  for (struct ifaddrs *it = list; it && !found; it = it->ifa_next) {
    found = it->ifa_addr && address_size(it->ifa_addr) &&
            same_host(address, (union ip_address *)it->ifa_addr);
  }
  freeifaddrs(list);
  return found;
}

int device_with_address(const union ip_address *address) {
  struct in6_addr ip = as_ipv6(address);
  if (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == 127)
    return !memcmp(ip.s6_addr + 13, "\0\0\2", 3);
  return IN6_IS_ADDR_LOOPBACK(&ip) || on_an_interface(address) ? 0 : NO_DEVICE;
}

// Whether the id's bound address takes in `address`.
static bool covers(struct cm_id *id, const union ip_address *address) {
  const union ip_address *own = source_of(id);
  if (!is_wildcard(own)) return same_host(own, address);
  return own->any.sa_family == address->any.sa_family || !id->one_family;
}

struct cm_id *cm_listener_for(int space, const union ip_address *address) {
  EACH (at, &cm_ids) {
    struct cm_id *id = OWNER(at, struct cm_id, link);
    if (id->state == CM_LISTENING && id->rdma.ps == space &&
        port_of(source_of(id)) == port_of(address) && covers(id, address))
      return id;
  }
  return NULL;
}

static bool conflicts(struct cm_id *id, struct cm_port *port, bool may_share) {
  EACH (at, &cm_ids) {
    struct cm_id *other = OWNER(at, struct cm_id, link);
    if (other == id || other->port != port ||
        (may_share && other->reuse_address && other->state != CM_LISTENING))
      continue;
    bool apart = source_of(id)->any.sa_family != source_of(other)->any.sa_family &&
                 id->one_family && other->one_family;
    if (!apart && (is_wildcard(source_of(id)) || is_wildcard(source_of(other)) ||
                   same_host(source_of(id), source_of(other))))
      return true;
  }
  return false;
}

static uint16_t next_ephemeral(void) {
  static uint32_t count;
  return FIRST_EPHEMERAL + ((self.segment->nonce >> 32) + count++) % EPHEMERAL_PORTS;
}

static struct cm_port *claim_port(int space, uint16_t number) {
  struct cm_port *port = calloc(1, sizeof *port);
  if (!port) return NULL;
  int tries = number ? 1 : EPHEMERAL_PORTS;
  do {
    port->number = number ? number : next_ephemeral();
    port->fd = name_claim(space == RDMA_PS_TCP ? "port" : "udp", port->number);
  } while (port->fd < 0 && errno == EADDRINUSE && --tries);
  if (port->fd < 0) {
    int error = errno;
    free(port);
    return null_with(error);
  }
  list_append(&ports, &port->link);
  port->space = space;
  self.segment->cm_ports[space == RDMA_PS_UDP][port->number / 8] |= 1 << port->number % 8;
  return port;
}

static int take_port(struct cm_id *id) {
  struct cm_port *port = NULL;
  EACH (at, &ports) {
    struct cm_port *held = OWNER(at, struct cm_port, link);
    if (held->space == id->rdma.ps && held->number == port_of(source_of(id))) port = held;
  }
  if (port && conflicts(id, port, id->reuse_address)) return EADDRINUSE;
  if (!port && !(port = claim_port(id->rdma.ps, port_of(source_of(id))))) return errno;
  port->users++;
  id->port = port;
  source_of(id)->v4.sin_port = htons(port->number);
  return 0;
}

static void close_port(struct cm_port *port) {
  list_remove(&port->link);
  close(port->fd);
  free(port);
}

void cm_unbind(struct cm_id *id) {
  struct cm_port *port = id->port;
  id->port = NULL;
  if (!port || --port->users) return;
  self.segment->cm_ports[port->space == RDMA_PS_UDP][port->number / 8] &= ~(1 << port->number % 8);
  close_port(port);
}

void cm_ports_tick(void) {
  EACH (at, &ports) name_clear_backlog(OWNER(at, struct cm_port, link)->fd);
}

void cm_ports_reset(void) {
  EACH (at, &ports) close_port(OWNER(at, struct cm_port, link));
}

// An active side that asks for no port reserves none, and so needs no descriptor.
static int bind_to(struct cm_id *id, const struct sockaddr *address, bool reserve) {
  if (id->state != CM_IDLE) return EINVAL;
  if (!address_size(address)) return EAFNOSUPPORT;
  union ip_address *own = memcpy(source_of(id), address, address_size(address));
  if (address->sa_family == AF_INET) id->one_family = true;
  int device = is_wildcard(own) ? ANY_DEVICE : device_with_address(own);
  int error = device == NO_DEVICE ? EADDRNOTAVAIL : reserve || port_of(own) ? take_port(id) : 0;
  if (!error && device != ANY_DEVICE) error = cm_id_set_device(id, device);
  if (error) {
    cm_unbind(id);
    memset(own, 0, sizeof *own);
    return error;
  }
  id->state = CM_BOUND;
  return 0;
}

EXPORT int rdma_bind_addr(struct rdma_cm_id *rdma, struct sockaddr *address) {
  FALLIBLE_ON(rdma);
  return minus_one_with(address ? bind_to(id, address, true) : EINVAL);
}

EXPORT int rdma_listen(struct rdma_cm_id *rdma, int backlog) {
  (void)backlog;
  FALLIBLE_ON(rdma);
  if (id->local.udp && profile.iwarp) return minus_one_with(EOPNOTSUPP);
  int error =
      id->state == CM_IDLE ? bind_to(id, &(struct sockaddr){.sa_family = AF_INET}, true) : 0;
  if (error) return minus_one_with(error);
  if (id->state == CM_LISTENING) return 0;
  if (id->state != CM_BOUND || !id->port) return minus_one_with(EINVAL);
  if (conflicts(id, id->port, false)) return minus_one_with(EADDRINUSE);
  id->state = CM_LISTENING;
  return 0;
}

void cm_set_gids(struct cm_id *id, int remote_device) {
  id->remote.device = remote_device;
  id->rdma.route.addr.addr.ibaddr =
      (struct rdma_ib_addr){device_gid(id->local.device, 1), device_gid(remote_device, 1), 0xffff};
}

static void make_loopback(union ip_address *address) {
  if (address->any.sa_family == AF_INET) {
    address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  } else {
    address->v6.sin6_addr = in6addr_loopback;
  }
}

// Returns the errno that the event carries.
static int resolve(struct cm_id *id) {
  union ip_address *from = source_of(id), *to = destination_of(id);
  if (is_wildcard(to)) make_loopback(to);
  int device = is_group(to) ? id->local.device : device_with_address(to);
  if (device == NO_DEVICE) return EHOSTUNREACH;
  if (devices[device].removed) return ENODEV;
  if (!port_is_up(device) || (id->rdma.verbs && !port_is_up(id->local.device))) return ENETUNREACH;
  int error = cm_id_set_device(id, device);
  if (error) return error;
  uint16_t port = port_of(from) ? port_of(from) : next_ephemeral();
  if (is_wildcard(from) && is_group(to)) {
    make_loopback(from);
  } else if (is_wildcard(from)) {
    *from = *to;
  }
  from->v4.sin_port = htons(port);
  cm_set_gids(id, device);
  id->state = CM_ADDRESS_RESOLVED;
  return 0;
}

static int resolve_address(struct cm_id *id, struct sockaddr *from, struct sockaddr *to) {
  if (!to || !address_size(to)) return EINVAL;
  union ip_address wildcard = {.v6.sin6_family = to->sa_family};
  if (!from || !from->sa_family) from = &wildcard.any;
  if (id->state != CM_IDLE) from = &source_of(id)->any;
  if (id->state > CM_BOUND || from->sa_family != to->sa_family) return EINVAL;
  int error = id->state == CM_IDLE ? bind_to(id, from, false) : 0;
  if (error) return error;
  memcpy(destination_of(id), to, address_size(to));
  error = resolve(id);
  cm_raise(id, NULL, error ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED, -error, NULL,
           0);
  return 0;
}

EXPORT int rdma_resolve_addr(struct rdma_cm_id *rdma, struct sockaddr *from, struct sockaddr *to,
                             int timeout) {
  (void)timeout;
  RETURN_WHEN_COMPLETE(rdma, resolve_address(id, from, to));
}

static int resolve_route(struct cm_id *id) {
  if (id->state != CM_ADDRESS_RESOLVED) return EINVAL;
  bool up = port_is_up(id->local.device) && port_is_up(id->remote.device);
  if (up) id->state = CM_ROUTE_RESOLVED;
  cm_raise(id, NULL, up ? RDMA_CM_EVENT_ROUTE_RESOLVED : RDMA_CM_EVENT_ROUTE_ERROR,
           up ? 0 : -ENETUNREACH, NULL, 0);
  return 0;
}

EXPORT int rdma_resolve_route(struct rdma_cm_id *rdma, int timeout) {
  (void)timeout;
  RETURN_WHEN_COMPLETE(rdma, resolve_route(id));
}

EXPORT uint16_t rdma_get_src_port(struct rdma_cm_id *id) {
  return source_of((struct cm_id *)id)->v4.sin_port;
}

EXPORT uint16_t rdma_get_dst_port(struct rdma_cm_id *id) {
  return destination_of((struct cm_id *)id)->v4.sin_port;
}
