// What the kernel knows about a range of pages that is being registered or used.
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs/verbs.h"

enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };  // madvise, since Linux 5.14.
enum { READABLE = 1, WRITABLE = 2, ANONYMOUS = 4 };

// The kernel's struct procmap_query, since Linux 6.11.
struct mapping {
  uint64_t size, query_flags, address, start, end, flags, page_size, offset, inode, unused[4];
};

// Finds the mapping that holds `address`. Older kernels only list them all, in rising order.
static bool find_mapping(FILE *maps, uintptr_t address, struct mapping *found) {
  *found = (struct mapping){.size = sizeof *found, .address = address};
  if (!ioctl(fileno(maps), _IOWR('f', 17, struct mapping), found)) return true;
  char line[128], rights[5];
  // The format takes the start of a line, which holds every field but the name, and drops the rest.
  while (fscanf(maps, " %127[^\n]%*[^\n]", line) == 1 &&
         sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64, &found->start, &found->end,
                rights, &found->inode) == 4) {
    found->flags = (rights[0] == 'r' ? READABLE : 0) | (rights[1] == 'w' ? WRITABLE : 0);
    if (address < found->end) return found->start <= address;
  }
  return false;
}

// Whether the whole range is mapped, with all of the properties.
static bool mapped_as(uintptr_t start, size_t bytes, unsigned properties) {
  FILE *maps = fopen("/proc/self/maps", "rec");  // "c": no cancellation point, for a lock's sake.
  if (!maps) return false;
  uintptr_t end = start + bytes;
  for (struct mapping it; start < end && find_mapping(maps, start, &it); start = it.end) {
    if (properties & ~((it.flags & (READABLE | WRITABLE)) | (it.inode ? 0 : ANONYMOUS))) break;
  }
  fclose(maps);
  return start >= end;
}

bool pages_are_anonymous(uintptr_t start, size_t bytes) {
  return mapped_as(start, bytes, ANONYMOUS);
}

static bool can_populate;

// An old kernel refuses the advice, and an emulator may accept it for any address.
static void probe_populate(void) {
  uintptr_t page = sysconf(_SC_PAGESIZE);
  can_populate = !madvise((void *)((uintptr_t)&page & -page), page, POPULATE_READ) &&
                 madvise((void *)page, page, POPULATE_READ);
}

// Faults the pages in, as pinning does. Returns false if one cannot be used.
bool pages_fault_in(uintptr_t start, size_t bytes, bool writable) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, probe_populate);
  if (!can_populate) return mapped_as(start, bytes, READABLE | (writable ? WRITABLE : 0));
  return !madvise((void *)start, bytes, writable ? POPULATE_WRITE : POPULATE_READ);
}

// pages_fault_in for a range that may start and end anywhere.
bool range_fault_in(struct iovec range, bool writable) {
  uintptr_t skipped = (uintptr_t)range.iov_base % sysconf(_SC_PAGESIZE);
  return !range.iov_len ||
         pages_fault_in((uintptr_t)range.iov_base - skipped, skipped + range.iov_len, writable);
}
