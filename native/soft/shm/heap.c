// Space for receive queues in the segment: powers of two, with a free list for each size.
#include <sys/mman.h>

#include "shm/shm.h"

enum { NONE = UINT32_MAX, LARGEST_PAGE = 65536 };

static uint32_t free_lists[32], used;

void heap_reset(void) {
  memset(free_lists, 0xff, sizeof free_lists);
  used = 0;
}

// Returns the offset of zeroed memory, or -1.
int64_t heap_allocate(size_t bytes) {
  uint32_t size = power_of_two_from(bytes), *list = &free_lists[__builtin_ctz(size)];
  uint32_t offset = *list;
  if (offset != NONE) {
    uint32_t *next = (uint32_t *)(self.segment->heap + offset);
    *list = *next;
    *next = 0;
    return offset;
  }
  // Large blocks start on a page, so that freeing them can give their pages back.
  uint32_t alignment = LESSER(size, LARGEST_PAGE);
  offset = used + -(offsetof(struct segment, heap) + used) % alignment;
  if ((uint64_t)offset + size > HEAP_BYTES) return -1;
  used = offset + size;
  return offset;
}

void heap_free(uint32_t offset, size_t bytes) {
  uint32_t size = power_of_two_from(bytes), *list = &free_lists[__builtin_ctz(size)];
  char *block = self.segment->heap + offset;
  if (size < LARGEST_PAGE || madvise(block, size, MADV_REMOVE)) memset(block, 0, bytes);
  *(uint32_t *)block = *list;
  *list = offset;
}
