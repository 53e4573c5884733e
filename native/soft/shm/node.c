// This process's segment and slot, and the wake-up of a service thread.
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shm/shm.h"

enum { FUTEX_WAIT = 0, FUTEX_WAKE = 1 };

LINE struct peer self;
LINE _Atomic uint64_t next_retry;
long node_users;
uint64_t service_due;

static int segment_fd = -1, slot_fd = -1;

void node_wake(struct segment *segment) {
  if (!segment->wake && !atomic_exchange(&segment->wake, 1)) {
    syscall(SYS_futex, &segment->wake, FUTEX_WAKE, 1, NULL, NULL, 0);
  }
}

// Pollers retry on time; the service thread is the fallback, and may be a little late.
void node_retry_at(uint64_t time) {
  if (!next_retry || time < next_retry) next_retry = time;
  if (time + MILLISECOND < service_due) {
    service_due = time;
    node_wake(self.segment);
  }
}

// Returns early after node_wake. Call without the lock.
void node_sleep(uint64_t nanoseconds) {
  struct timespec pause = {0, nanoseconds};
  syscall(SYS_futex, &self.segment->wake, FUTEX_WAIT, 0, &pause, NULL, 0);
}

void slot_clear_backlog(void) {
  name_clear_backlog(slot_fd);
}

void segment_release(void) {
  if (self.segment) {
    peers[self.segment->slot] = NULL;
    munmap(self.segment, sizeof *self.segment);
  }
  if (segment_fd >= 0) close(segment_fd);
  if (slot_fd >= 0) close(slot_fd);
  self.segment = NULL;
  segment_fd = slot_fd = -1;
  next_retry = 0;
}

// Explains errno, undoes segment_create, and returns errno.
int segment_failure(const char *what) {
  int error = errno;
  explain("the software device cannot %s: %m; a sandbox or a resource limit may forbid it", what);
  segment_release();
  return error;
}

int segment_create(void) {
  // The slot is pseudo-random, so that a stale queue pair number rarely names a new process.
  uint64_t nonce = (now() ^ (uint64_t)getpid() << 40) * UINT64_C(0x9e3779b97f4a7c15) | 1;
  uint32_t slot = 0;
  for (uint32_t i = 0; slot_fd < 0; i++) {
    slot = 1 + ((nonce >> 32) + i) % (SLOTS - 1);
    slot_fd = name_claim("slot", slot);
    if (slot_fd < 0 && (errno != EADDRINUSE || i == SLOTS))
      return segment_failure("listen on an abstract Unix socket");
  }

  char name[32];
  snprintf(name, sizeof name, PROTOCOL ".%u", slot);
  if ((segment_fd = memfd_create(name, MFD_CLOEXEC)) < 0)
    return segment_failure("call memfd_create");
  struct rlimit file_size;
  errno = EFBIG;  // Growing a file past the limit would raise SIGXFSZ.
  if ((!getrlimit(RLIMIT_FSIZE, &file_size) && file_size.rlim_cur < sizeof(struct segment)) ||
      ftruncate(segment_fd, sizeof(struct segment))) {
    return segment_failure("size its sparse 1.2 GiB segment (ulimit -f)");
  }
  struct segment *segment = mmap(NULL, sizeof *segment, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_NORESERVE, segment_fd, 0);
  if (segment == MAP_FAILED) return segment_failure("map its sparse 1.2 GiB segment (ulimit -v)");
  madvise(segment, sizeof *segment, MADV_DONTDUMP);

  segment->pid = getpid();
  segment->slot = slot;
  segment->nonce = nonce;
  segment->address = (uintptr_t)segment;
  self.segment = segment;
  peers[slot] = &self;
  heap_reset();
  lanes_start();
  return 0;
}
