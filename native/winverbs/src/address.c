/* The two adapters, their addresses, and the paths between them. */
#include "standin.h"

enum { IBAT_VERSION = 6 };

#define LINK_LOCAL(n)                                           \
  {                                                             \
    { 0xFE, 0x80, [8] = 0x00, 0x57, 0x56, 0xFF, 0xFE, 0, 0, n } \
  }
#define LOOPBACK(n)                     \
  {                                     \
    { [10] = 0xFF, 0xFF, 127, 0, 0, n } \
  }

struct adapter adapters[ADAPTERS] = {
    {.guid = swap64(0x025756FFFE000001),
     .mtu = 1024,
     .gids = {LINK_LOCAL(1), LOOPBACK(1), {{[15] = 1}}}},
    {.guid = swap64(0x025756FFFE000002), .mtu = 1024, .gids = {LINK_LOCAL(2), LOOPBACK(2)}},
};

static const WV_GID any_ipv6, any_ipv4 = {{[10] = 0xFF, 0xFF}};

bool same_gid(const WV_GID *a, const WV_GID *b) {
  return !memcmp(a, b, sizeof *a);
}

bool is_wildcard(const WV_GID *gid) {
  return same_gid(gid, &any_ipv6) || same_gid(gid, &any_ipv4);
}

bool is_multicast(const WV_GID *gid) {
  return gid->Raw[0] == 0xFF || (!memcmp(gid, &any_ipv4, 12) && gid->Raw[12] >> 4 == 0xE);
}

/* False for an unknown family, such as Linux's number for IPv6. */
bool gid_of(const SOCKADDR *address, WV_GID *gid) {
  *gid = any_ipv4;
  if (address->sa_family == AF_INET)
    memcpy(gid->Raw + 12, &((const SOCKADDR_IN *)address)->sin_addr, 4);
  else if (address->sa_family == AF_INET6)
    memcpy(gid, &((const SOCKADDR_IN6 *)address)->sin6_addr, 16);
  else
    return false;
  return true;
}

struct adapter *adapter_with(const WV_GID *gid) {
  if (is_wildcard(gid)) return NULL;
  for (int a = 0; a < ADAPTERS; a++)
    for (int g = 0; g < GIDS; g++)
      if (same_gid(gid, &adapters[a].gids[g])) return &adapters[a];
  return NULL;
}

WV_DEVICE_ADDRESS device_address(const struct adapter *adapter) {
  return (WV_DEVICE_ADDRESS){.DeviceGuid = adapter->guid, .Pkey = DEFAULT_PKEY, .PortNumber = 1};
}

/* RoCE has no LIDs, so each vector needs a global route from one of the port's own GIDs. */
bool vector_is_valid(const struct device *device, const WV_ADDRESS_VECTOR *vector) {
  return vector->PortNumber == 1 && vector->Route.Valid && vector->ServiceLevel < 16 &&
         swap32(vector->Route.FlowLabel) < 1 << 20 &&
         adapter_with(&vector->Route.SGid) == device->adapter;
}

IBAT_PATH path_between(const WV_GID *source, const WV_GID *destination) {
  /* The top bits of Mtu, Rate and PacketLife say "exactly". */
  return (IBAT_PATH){.DGid = *destination,
                     .SGid = *source,
                     .HopFlow = swap32(64),
                     .PathCount = 0x81,
                     .Pkey = DEFAULT_PKEY,
                     .Mtu = 0x83,
                     .Rate = 0x83,
                     .PacketLife = 0x8F};
}

static INT64 incomplete_lookups;

/* The next look-ups find the neighbour entry still incomplete. */
EXPORT void WvStandInDelayPaths(INT64 lookups) {
  LOCKED;
  incomplete_lookups = lookups;
}

/* Answers in place of the address translation driver, with 0 or a Win32 error. */
EXPORT INT64 WvStandInResolvePath(const void *input60, void *path64) {
  LOCKED;
  FALLIBLE("ResolvePath", ERROR_NOT_ENOUGH_MEMORY);
  IBAT_PATH_INPUT input;
  memcpy(&input, input60, sizeof input);
  WV_GID source, destination;
  if (input.Version != IBAT_VERSION || input.Local.Sa.sa_family != input.Remote.Sa.sa_family ||
      !gid_of(&input.Local.Sa, &source) || !gid_of(&input.Remote.Sa, &destination))
    return ERROR_INVALID_PARAMETER;
  if (!adapter_with(&source)) return ERROR_NOT_FOUND;
  if (incomplete_lookups > 0) {
    incomplete_lookups--;
    return ERROR_SEM_TIMEOUT;
  }
  if (!adapter_with(&destination)) return ERROR_BAD_NET_NAME;
  IBAT_PATH path = path_between(&source, &destination);
  memcpy(path64, &path, sizeof path);
  return ERROR_SUCCESS;
}
