/* IND2MemoryRegion and IND2MemoryWindow. */
#include "standin.h"

/* A token has its top bit set and bit 7 clear, so with its bytes reversed it is never valid. Bits 8
 * to 23 are the slot. A remote token has one more bit, and is big-endian. */
#define TOKEN_MARK 0x80000000u
#define REMOTE_MARK 0x40000000u

enum { SLOTS = 1 << 16 };

/* A region or a window. It has a token while it is registered or bound. */
struct memory {
  struct object base;
  UINT64 start, length;
  ULONG flags;
  UINT32 token;
  int windows;           /* bound to a region */
  struct memory *region; /* of a window */
  const struct qp *qp;   /* of a window */
};

static struct memory *slots[SLOTS];

static bool grant(struct memory *memory, UINT64 start, UINT64 length, ULONG flags) {
  static UINT32 serial;
  for (int tried = 0; tried < SLOTS; tried++) {
    UINT32 slot = ++serial % SLOTS;
    if (slots[slot]) continue;
    slots[slot] = memory;
    memory->token = TOKEN_MARK | slot << 8 | (serial / SLOTS & 0x7F);
    memory->start = start;
    memory->length = length;
    memory->flags = flags;
    return true;
  }
  return false;
}

static void revoke(void *self) {
  struct memory *memory = self;
  if (memory->token) slots[(memory->token >> 8) % SLOTS] = NULL;
  if (memory->region) memory->region->windows--;
  memory->token = 0;
  memory->region = NULL;
}

static const struct memory *find(const struct qp *qp, UINT32 token, UINT64 address, UINT64 length,
                                 ULONG flags) {
  const struct memory *memory = slots[(token >> 8) % SLOTS];
  return memory && memory->token == token && adapter_of(memory) == adapter_of(qp) &&
                 (memory->flags & flags) == flags && address >= memory->start &&
                 length <= memory->length && address - memory->start <= memory->length - length
             ? memory
             : NULL;
}

bool allows_local(const struct qp *qp, const ND2_SGE *piece, ULONG flags) {
  const struct memory *memory =
      find(qp, piece->MemoryRegionToken, (UINT64)piece->Buffer, piece->BufferLength, flags);
  return !piece->BufferLength || (memory && memory->base.kind == REGION);
}

bool allows_remote(const struct qp *qp, UINT32 token, UINT64 address, ULONG length, ULONG flags) {
  const struct memory *memory = find(qp, swap32(token) ^ REMOTE_MARK, address, length, flags);
  return !length || (memory && (memory->base.kind == REGION || mx || memory->qp == qp));
}

static HRESULT Register(void *self, const void *buffer, SIZE_T bytes, ULONG flags,
                        OVERLAPPED *overlapped) {
  METHOD(memory, region, REGION);
  check_overlapped(overlapped, __func__);
  VERB("MemoryRegion.Register", region);
  ULONG known = ND_MR_FLAG_ALLOW_REMOTE_READ | ND_MR_FLAG_ALLOW_REMOTE_WRITE |
                ND_MR_FLAG_RDMA_READ_SINK | ND_MR_FLAG_DO_NOT_SECURE_VM;
  bool write = flags & ND_MR_FLAG_ALLOW_LOCAL_WRITE;
  if (region->token) return ND_INVALID_DEVICE_STATE;
  if (flags & ~known || (flags & ND_MR_FLAG_ALLOW_REMOTE_WRITE && !write))
    return ND_INVALID_PARAMETER;
  if (!can_lock((UINT64)buffer, bytes, write)) return ND_ACCESS_VIOLATION;
  if (!grant(region, (UINT64)buffer, bytes, flags)) return ND_INSUFFICIENT_RESOURCES;
  count_locked(region->start, region->length, 1);
  return short_call(region, overlapped);
}

static HRESULT Deregister(void *self, OVERLAPPED *overlapped) {
  METHOD(memory, region, REGION);
  check_overlapped(overlapped, __func__);
  FALLIBLE("MemoryRegion.Deregister", ND_INSUFFICIENT_RESOURCES);
  if (!region->token) return ND_INVALID_DEVICE_STATE;
  if (region->windows) return ND_DEVICE_BUSY;
  count_locked(region->start, region->length, -1);
  revoke(region);
  return short_call(region, overlapped);
}

static UINT32 GetLocalToken(void *self) {
  METHOD(memory, memory, KINDS);
  if (requests_outstanding(memory)) violation(__func__, "the registration has not ended");
  return memory->token;
}

static UINT32 GetRemoteToken(void *self) {
  return swap32(GetLocalToken(self) ^ REMOTE_MARK);
}

/* Microsoft's samples release a region that a bound window kept them from deregistering. That only
 * leaves its pages locked, as the audit then shows. */
static void destroy_region(void *self) {
  const struct memory *region = self;
  if (region->token && !region->windows)
    violation("Release", "the region is still registered, so its pages stay locked");
}

HRESULT CreateMemoryRegion(void *self, REFIID iid, HANDLE file, void **out) {
  static const IND2MemoryRegion methods = {OVERLAPPED_METHODS, .Register = Register,
                                           .Deregister = Deregister, .GetLocalToken = GetLocalToken,
                                           .GetRemoteToken = GetRemoteToken};
  static const struct class class = {REGION, sizeof(struct memory), &methods, &IID_IND2MemoryRegion,
                                     true,   destroy_region};
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateMemoryRegion", adapter);
  return instance_new(&class, adapter, iid, file, out);
}

HRESULT CreateMemoryWindow(void *self, REFIID iid, void **out) {
  static const IND2MemoryWindow methods = {UNKNOWN_METHODS, .GetRemoteToken = GetRemoteToken};
  static const struct class class = {
      WINDOW, sizeof(struct memory), &methods, &IID_IND2MemoryWindow, false, revoke};
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateMemoryWindow", adapter);
  return instance_new(&class, adapter, iid, NULL, out);
}

HRESULT window_bind(struct qp *qp, void *window_pointer, void *region_pointer, UINT64 start,
                    UINT64 length, ULONG flags) {
  struct memory *window = object_of(window_pointer, WINDOW, "Bind"),
                *region = object_of(region_pointer, REGION, "Bind");
  bool write = flags & ND_OP_FLAG_ALLOW_WRITE;
  ULONG rights = (write ? ND_MR_FLAG_ALLOW_REMOTE_WRITE : 0) |
                 (flags & ND_OP_FLAG_ALLOW_READ ? ND_MR_FLAG_ALLOW_REMOTE_READ : 0);
  if (qp->failed) return ND_SUCCESS; /* the request is flushed */
  if (!rights || adapter_of(window) != adapter_of(qp)) return ND_INVALID_PARAMETER;
  if (window->token) return ND_INVALID_DEVICE_REQUEST;
  if (!find(qp, region->token, start, length, write ? ND_MR_FLAG_ALLOW_LOCAL_WRITE : 0))
    return ND_ACCESS_VIOLATION;
  if (!grant(window, start, length, rights)) return ND_INSUFFICIENT_RESOURCES;
  window->region = region;
  window->qp = qp;
  region->windows++;
  return ND_SUCCESS;
}

HRESULT window_invalidate(struct qp *qp, void *pointer) {
  struct memory *window = object_of(pointer, WINDOW, "Invalidate");
  if (qp->failed) return ND_SUCCESS;
  if (!window->token || window->qp != qp) return ND_INVALID_DEVICE_REQUEST;
  revoke(window);
  return ND_SUCCESS;
}
