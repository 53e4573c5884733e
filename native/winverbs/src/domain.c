/* IWVProtectionDomain: registered memory, keys and address handles. */
#include "standin.h"

/* A key has its top bit set and bit 7 clear, so with its bytes reversed it is never valid.
 * Bits 8 to 23 are the slot. One more bit keeps an lkey from passing as an rkey. */
#define KEY_MARK 0x80000000u
#define REMOTE_MARK 0x40000000u

static struct region {
  const struct domain *domain;
  UINT64 start, length;
  DWORD access;
  UINT32 key;
} regions[MAX_REGIONS];

static struct region *region_of(const struct domain *domain, UINT32 lkey) {
  struct region *region = &regions[(lkey >> 8) % MAX_REGIONS];
  return region->domain == domain && region->key == lkey ? region : NULL;
}

bool region_allows(const struct domain *domain, enum key_kind kind, UINT32 key, UINT64 address,
                   UINT64 length, DWORD access) {
  const struct region *region = region_of(domain, kind == REMOTE_KEY ? key ^ REMOTE_MARK : key);
  return region && (region->access & access) == access && address >= region->start &&
         length <= region->length && address - region->start <= region->length - length;
}

static void deregister(struct region *region) {
  count_locked(region->start, region->length, -1);
  region->domain = NULL;
}

/* Linux's remote-write flag is the bare bit 2, which is only half of WinVerbs' flag. */
bool access_is_valid(DWORD access) {
  DWORD known = WV_ACCESS_REMOTE_READ | WV_ACCESS_REMOTE_WRITE | WV_ACCESS_REMOTE_ATOMIC |
                WV_ACCESS_MW_BIND | WV_ACCESS_NON_CACHABLE;
  return !(access & ~known) &&
         (access & WV_ACCESS_REMOTE_WRITE) != (WV_ACCESS_REMOTE_WRITE & ~WV_ACCESS_LOCAL_WRITE);
}

static HRESULT RegisterMemory(void *self, void *buffer, SIZE_T length, DWORD access,
                              OVERLAPPED *overlapped, WV_MEMORY_KEYS *keys) {
  static UINT32 serial;
  METHOD(domain, domain, DOMAIN);
  if (!keys) violation(__func__, "null keys; the OVERLAPPED comes before them");
  VERB("ProtectionDomain.RegisterMemory", domain->device);
  bool write = access & WV_ACCESS_LOCAL_WRITE;
  if (!access_is_valid(access) || (access & WV_ACCESS_REMOTE_ATOMIC && !write) ||
      !can_lock((UINT64)buffer, length, write))
    return VERB_FAILED;
  for (int tried = 0; tried < MAX_REGIONS; tried++) {
    UINT32 slot = ++serial % MAX_REGIONS;
    struct region *region = &regions[slot];
    if (region->domain) continue;
    *region = (struct region){domain, (UINT64)buffer, length, access,
                              KEY_MARK | slot << 8 | (serial / MAX_REGIONS & 0x7F)};
    count_locked(region->start, region->length, 1);
    *keys = (WV_MEMORY_KEYS){region->key, swap32(region->key ^ REMOTE_MARK)};
    return finish_now(domain, overlapped, WV_SUCCESS);
  }
  return VERB_FAILED;
}

static HRESULT DeregisterMemory(void *self, UINT32 lkey, OVERLAPPED *overlapped) {
  METHOD(domain, domain, DOMAIN);
  FALLIBLE("ProtectionDomain.DeregisterMemory", VERB_FAILED);
  struct region *region = region_of(domain, lkey);
  if (region) deregister(region);
  return finish_now(domain, overlapped, region ? WV_SUCCESS : NT_NOT_FOUND);
}

static HRESULT AllocateMemoryWindow(void *self, void **out) {
  static const IWVMemoryWindow methods = {UNKNOWN_METHODS};
  METHOD(domain, domain, DOMAIN);
  VERB("ProtectionDomain.AllocateMemoryWindow", domain->device);
  *out = object_new(sizeof(struct object), WINDOW, &methods, &IID_IWVMemoryWindow, domain, NULL);
  return WV_SUCCESS;
}

static HRESULT CreateAddressHandle(void *self, WV_ADDRESS_VECTOR *vector, void **out,
                                   ULONG_PTR *key) {
  static const IWVAddressHandle methods = {UNKNOWN_METHODS};
  static ULONG_PTR last_key = 0xA4ull << 40; /* wide, so that a key cut to 32 bits is caught */
  METHOD(domain, domain, DOMAIN);
  VERB("ProtectionDomain.CreateAddressHandle", domain->device);
  if (!vector_is_valid(domain->device, vector)) return VERB_FAILED;
  struct address_handle *handle =
      object_new(sizeof *handle, ADDRESS_HANDLE, &methods, &IID_IWVAddressHandle, domain, NULL);
  handle->vector = *vector;
  *key = handle->key = ++last_key;
  *out = handle;
  return WV_SUCCESS;
}

static const IWVProtectionDomain methods = {
    OVERLAPPED_METHODS,
    .CreateSharedReceiveQueue = CreateSharedReceiveQueue,
    .CreateConnectQueuePair = CreateConnectQueuePair,
    .CreateDatagramQueuePair = CreateDatagramQueuePair,
    .RegisterMemory = RegisterMemory,
    .DeregisterMemory = DeregisterMemory,
    .AllocateMemoryWindow = AllocateMemoryWindow,
    .CreateAddressHandle = CreateAddressHandle,
};

void domain_deregister_all(void *self) {
  for (int slot = 0; slot < MAX_REGIONS; slot++)
    if (regions[slot].domain == self) deregister(&regions[slot]);
}

struct domain *domain_new(struct device *device) {
  struct domain *domain = object_new(sizeof *domain, DOMAIN, &methods, &IID_IWVProtectionDomain,
                                     device, domain_deregister_all);
  domain->device = device;
  return domain;
}
