// Regions that pin nothing: prefetching for those that are paged on demand, and dma-buf.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "verbs/verbs.h"

// Gives the range's address, or the error that mlx5 has for its key. EFAULT is for a range that
// leaves its region.
static int find_prefetchable(struct ibv_pd *pd, const struct ibv_sge *sge, bool writes,
                             struct iovec *range) {
  const struct key *key = key_find(self.segment, sge->lkey);
  if (key && key->kind != KEY_REGION) return EINVAL;
  if (!key || ((struct region *)key->object)->pinned) return ENOENT;
  if (key->domain != pd->handle || (writes && !(key->access & IBV_ACCESS_LOCAL_WRITE)))
    return EPERM;
  if (!key_covers(key, sge->addr, sge->length)) return EFAULT;
  *range = (struct iovec){(void *)(key->address + (sge->addr - key->iova)), sge->length};
  return 0;
}

// The work is always done at once. Without the flag that waits, its failure goes unreported.
int ibv_advise_mr(struct ibv_pd *pd, int advice, uint32_t flags, struct ibv_sge *list,
                  uint32_t count) {
  {
    FALLIBLE(pd->context);
    if (refused) return refused;
    if (!profile.paging.general_caps || (unsigned)advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
      return EOPNOTSUPP;
    if (flags & ~IBV_ADVISE_MR_FLAG_FLUSH || !count) return EINVAL;
  }
  bool writes = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
  for (uint32_t i = 0; i < count; i++) {
    struct iovec range;
    int error;
    {
      LOCKED;
      error = find_prefetchable(pd, &list[i], writes, &range);
    }
    // This can take seconds, so the lock is not held.
    if (!error && advice != IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT &&
        !range_fault_in(range, writes))
      error = EFAULT;
    if (error && (error != EFAULT || flags)) return error;
  }
  return 0;
}

static int check_buffer(int fd, uint64_t offset, size_t length) {
  struct stat file;
  if (fstat(fd, &file)) return errno;
  uint64_t size = file.st_size;
  return S_ISDIR(file.st_mode) || !length || length > size || offset > size - length ? EINVAL : 0;
}

// The device reaches the buffer through a mapping of its own, so any descriptor that can be mapped
// stands in for a dma-buf. The mapping keeps the buffer after the caller has closed its descriptor.
EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                        uint64_t iova, int fd, int access) {
  enum {
    RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
             IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_RELAXED_ORDERING
  };
  FALLIBLE(pd->context);
  if (refused) return null_with(refused);
  if (!profile.has_dma_buf) return null_with(EOPNOTSUPP);
  size_t page = sysconf(_SC_PAGESIZE), skipped = offset % page;
  if (access & ~RIGHTS || region_check_rights(access) || iova % page != skipped)
    return null_with(EINVAL);
  int error = check_buffer(fd, offset, length);
  if (error) return null_with(error);
  int protection = PROT_READ | (access & IBV_ACCESS_LOCAL_WRITE ? PROT_WRITE : 0);
  char *mapping = mmap(NULL, skipped + length, protection, MAP_SHARED, fd, offset - skipped);
  if (mapping == MAP_FAILED) return null_with(errno == ENOMEM ? ENOMEM : EINVAL);
  struct region *region = region_create(pd, mapping + skipped, length, iova, access, true);
  if (!region) {
    munmap(mapping, skipped + length);
    return null_with(ENOMEM);
  }
  region->verbs.addr = (void *)offset;
  region->mapping = (struct iovec){mapping, skipped + length};
  return &region->verbs;
}
