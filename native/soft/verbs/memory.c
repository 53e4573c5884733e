// Protection domains, keys and memory regions.
#include <sys/mman.h>
#include <unistd.h>

#include "verbs/verbs.h"

// An entry rests behind this many others before reuse, so a stale key stays invalid for long.
enum { RESTING_KEYS = 1024 };

long regions_that_may_fault;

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

int region_check_rights(unsigned access) {
  unsigned remote_changes = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
  if (access & ~(IBV_ACCESS_OPTIONAL_RANGE | (2 * IBV_ACCESS_HUGETLB - 1))) return EINVAL;
  if (access & remote_changes && !(access & IBV_ACCESS_LOCAL_WRITE)) return EINVAL;
  return access & IBV_ACCESS_ON_DEMAND && !profile.paging.general_caps ? EOPNOTSUPP : 0;
}

static bool over_limit(size_t bytes) {
  return pin_limit >= 0 &&
         (bytes > (size_t)pin_limit || pinned_bytes > pin_limit - (long long)bytes);
}

// A region that pins nothing yet. NULL means that memory or keys have run out.
struct region *region_create(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                             unsigned access, bool may_fault) {
  struct region *region = calloc(1, sizeof *region);
  struct key *key = region ? key_allocate(KEY_REGION, pd, region) : NULL;
  if (!key) {
    free(region);
    return null_with(ENOMEM);
  }
  key->access = access;
  key->may_fault = may_fault;
  regions_that_may_fault += may_fault;
  key->iova = iova;
  key->length = length;
  key->address = (uintptr_t)address;
  RELEASE(key->live, key->value);
  region->verbs =
      (struct ibv_mr){pd->context, pd, address, length, key->value >> 8, key->value, key->value};
  ((struct domain *)pd)->users++;
  object_created(pd->context);
  return region;
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
                                       uint64_t iova, unsigned access) {
  uintptr_t page = sysconf(_SC_PAGESIZE), start = (uintptr_t)address & -page, end;
  bool wraps = __builtin_add_overflow((uintptr_t)address, length, &end) || end + page < end;
  size_t bytes = ((end + page - 1) & -page) - start;
  {
    FALLIBLE(pd->context);
    int error = refused ? refused : region_check_rights(access);
    if (error) return null_with(error);
    bool implicit = access & IBV_ACCESS_ON_DEMAND && !address && length == SIZE_MAX;
    if (implicit ? iova || access & IBV_ACCESS_HUGETLB
                 : wraps || !bytes || (iova ^ (uintptr_t)address) % page)
      return null_with(EINVAL);
    // Such pages need not exist until a request touches them.
    if (access & IBV_ACCESS_ON_DEMAND)
      return (struct ibv_mr *)region_create(pd, address, length, iova, access, true);
    if (over_limit(bytes)) return null_with(ENOMEM);
  }
  // This can take seconds, so the lock is not held.
  if (!pages_fault_in(start, bytes, access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)))
    return null_with(EFAULT);
  bool may_fault = !pages_are_anonymous(start, bytes);

  LOCKED;
  struct region *region =
      over_limit(bytes) ? NULL : region_create(pd, address, length, iova, access, may_fault);
  if (!region) return null_with(ENOMEM);
  region->pinned = bytes;
  pinned_bytes += bytes;
  peak_pinned_bytes = GREATER(peak_pinned_bytes, pinned_bytes);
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
  regions_that_may_fault -= self.segment->keys[mr->handle].may_fault;
  key_free(&self.segment->keys[mr->handle]);
  if (region->mapping.iov_base) munmap(region->mapping.iov_base, region->mapping.iov_len);
  pinned_bytes -= region->pinned;
  ((struct domain *)mr->pd)->users--;
  object_destroyed(mr->context);
  free(region);
  return 0;
}
