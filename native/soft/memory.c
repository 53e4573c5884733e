// Protection domains, keys and memory regions.
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "soft.h"

enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };  // madvise, since Linux 5.14.
// An entry rests behind this many others before reuse, so a stale key stays invalid for long.
enum { RESTING_KEYS = 1024 };

static uint32_t keys_used, free_keys, first_free, last_free, last_domain;

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  FALLIBLE(context);
  if (refused) return null_with(refused);
  struct domain *domain = calloc(1, sizeof *domain);
  if (!domain) return NULL;
  domain->verbs = (struct ibv_pd){context, ++last_domain};
  object_created(context);
  return &domain->verbs;
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd) {
  FALLIBLE(NULL);
  if (refused) return refused;
  if (((struct domain *)pd)->users) return EBUSY;
  object_destroyed(pd->context);
  free(pd);
  return 0;
}

void keys_reset(void) {
  keys_used = 1;  // Entry 0 is never used, so that no key is 0.
  free_keys = 0;
}

// The entry is not live yet. NULL comes with errno.
struct key *key_allocate(enum key_kind kind, struct ibv_pd *pd, void *object) {
  uint32_t index;
  if (free_keys > RESTING_KEYS || (free_keys && keys_used == MAX_KEYS)) {
    index = first_free;
    first_free = self.segment->keys[index].next_free;
    free_keys--;
  } else if (keys_used < MAX_KEYS) {
    index = keys_used++;
  } else {
    return null_with(ENOMEM);
  }
  struct key *key = &self.segment->keys[index];
  uint8_t tag = key->value ? key->value + 1 : index * 37;
  key->value = index << 8 | tag;
  key->kind = kind;
  key->domain = pd->handle;
  key->object = object;
  return key;
}

// When this returns, no process is using the key.
void key_free(struct key *key) {
  key->live = 0;
  lanes_quiesce();
  key->kind = KEY_FREE;
  uint32_t index = key - self.segment->keys;
  *(free_keys++ ? &self.segment->keys[last_free].next_free : &first_free) = index;
  last_free = index;
}

static bool listed_as_mapped(uintptr_t start, uintptr_t end, bool writable) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) return false;
  uintptr_t from, to;
  char rights[5];
  while (start < end &&
         fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &from, &to, rights) == 3) {
    if (from <= start && start < to && rights[0] == 'r' && (!writable || rights[1] == 'w'))
      start = to;
  }
  fclose(maps);
  return start >= end;
}

static bool can_populate;

// An old kernel refuses the advice, and an emulator may accept it for any address.
static void probe_populate(void) {
  uintptr_t page = sysconf(_SC_PAGESIZE);
  can_populate = !madvise((void *)((uintptr_t)&page & -page), page, POPULATE_READ) &&
                 madvise((void *)page, page, POPULATE_READ);
}

// Faults the pages in, as pinning does.
static bool usable(uintptr_t start, size_t bytes, bool writable) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, probe_populate);
  if (!can_populate) return listed_as_mapped(start, start + bytes, writable);
  return !madvise((void *)start, bytes, writable ? POPULATE_WRITE : POPULATE_READ);
}

static int check_rights(unsigned access) {
  unsigned remote_changes = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
  if (access & ~(IBV_ACCESS_OPTIONAL_RANGE | (2 * IBV_ACCESS_HUGETLB - 1))) return EINVAL;
  if (access & remote_changes && !(access & IBV_ACCESS_LOCAL_WRITE)) return EINVAL;
  return access & IBV_ACCESS_ON_DEMAND ? EOPNOTSUPP : 0;
}

static bool over_limit(size_t bytes) {
  return pin_limit >= 0 &&
         (bytes > (size_t)pin_limit || pinned_bytes > pin_limit - (long long)bytes);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
                                       uint64_t iova, unsigned access) {
  uintptr_t page = sysconf(_SC_PAGESIZE), start = (uintptr_t)address & -page, end;
  bool wraps = __builtin_add_overflow((uintptr_t)address, length, &end) || end + page < end;
  size_t bytes = ((end + page - 1) & -page) - start;
  {
    FALLIBLE(pd->context);
    int error = refused ? refused : check_rights(access);
    if (error) return null_with(error);
    if (wraps || !bytes || (iova ^ (uintptr_t)address) % page) return null_with(EINVAL);
    if (over_limit(bytes)) return null_with(ENOMEM);
  }
  // This can take seconds, so the lock is not held.
  if (!usable(start, bytes, access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)))
    return null_with(EFAULT);

  LOCKED;
  struct region *region = over_limit(bytes) ? NULL : calloc(1, sizeof *region);
  struct key *key = region ? key_allocate(KEY_REGION, pd, region) : NULL;
  if (!key) {
    free(region);
    return null_with(ENOMEM);
  }
  key->access = access;
  key->iova = iova;
  key->length = length;
  key->address = (uintptr_t)address;
  RELEASE(key->live, key->value);
  region->verbs =
      (struct ibv_mr){pd->context, pd, address, length, key->value >> 8, key->value, key->value};
  region->pinned = bytes;
  pinned_bytes += bytes;
  peak_pinned_bytes = GREATER(peak_pinned_bytes, pinned_bytes);
  ((struct domain *)pd)->users++;
  object_created(pd->context);
  return &region->verbs;
}

EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length,
                                      uint64_t iova, int access) {
  return ibv_reg_mr_iova2(pd, address, length, iova, access);
}

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr) {
  FALLIBLE(NULL);
  if (refused) return refused;
  struct region *region = (struct region *)mr;
  // After a removal nothing can unbind a window, and the windows no longer look at their region.
  if (region->windows && !context_of(mr->context)->dead) return EBUSY;
  key_free(&self.segment->keys[mr->handle]);
  pinned_bytes -= region->pinned;
  ((struct domain *)mr->pd)->users--;
  object_destroyed(mr->context);
  free(region);
  return 0;
}

// Translates the first `wanted` bytes of a scatter list, and stops at the first bad entry.
void span_resolve(struct span *span, struct segment *segment, uint32_t domain,
                  const struct ibv_sge *sge, int count, uint32_t access, uint64_t wanted) {
  span->count = 0;
  span->whole = span->reach = 0;
  for (; count > 0 && span->whole < wanted; sge++, count--) {
    uint64_t length = LESSER(sge->length, wanted - span->whole);
    if (!length) continue;
    struct key *key = key_find(segment, sge->lkey);
    if (!key || key->kind != KEY_REGION || key->domain != domain ||
        (key->access & access) != access || !key_covers(key, sge->addr, 1)) {
      return;
    }
    uint64_t offset = sge->addr - key->iova, in_range = LESSER(length, key->length - offset);
    span->parts[span->count++] = (struct iovec){(void *)(key->address + offset), in_range};
    span->reach += in_range;
    if (in_range < length) return;
    span->whole += length;
  }
}

// Both spans are in this process and reach at least `bytes`.
void span_copy(const struct span *to, const struct span *from, uint64_t bytes) {
  const struct iovec *target = to->parts, *source = from->parts;
  size_t written = 0, taken = 0;
  while (bytes) {
    if (written == target->iov_len) {
      target++;
      written = 0;
    } else if (taken == source->iov_len) {
      source++;
      taken = 0;
    } else {
      size_t step = LESSER(target->iov_len - written, source->iov_len - taken);
      step = LESSER(step, bytes);
      memmove((char *)target->iov_base + written, (char *)source->iov_base + taken, step);
      written += step;
      taken += step;
      bytes -= step;
    }
  }
}
