// This process's segment, slot and service thread. They exist while any object does.
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "soft.h"

enum { FUTEX_WAIT = 0, FUTEX_WAKE = 1 };
#define TICK (100 * MILLISECOND)

LINE struct peer self;
LINE _Atomic uint64_t next_retry;
long node_users;

static int segment_fd = -1, slot_fd = -1;
static pthread_t service_thread;
static bool stopping;
static uint64_t service_due;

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

// Replaces this thread's robust futex list, which it has no other use for.
static void mark_alive(void) {
  static struct {
    void *first;
    long futex_offset;
    void *pending;
  } list;
  static void *entry;
  entry = &list;
  list.first = &entry;
  list.futex_offset = (long)((uintptr_t)&self.segment->life - (uintptr_t)&entry);
  syscall(SYS_set_robust_list, &list, sizeof list);
  self.segment->life = syscall(SYS_gettid);
}

// Does what a NIC does while the application is elsewhere: raises events and runs timers.
static void *serve(void *unused) {
  prctl(PR_SET_NAME, "softverbs");
  mark_alive();
  uint64_t next_tick = now() + TICK;
  for (device_enter(); !stopping; device_enter()) {
    self.segment->wake = 0;
    atomic_thread_fence(memory_order_seq_cst);
    service_due = 0;
    lanes_drain();
    uint64_t time = now();
    if (next_retry && time >= next_retry) stalled_work_retry();
    if (time >= next_tick) {
      next_tick = time + TICK;
      name_clear_backlog(slot_fd);
      cm_tick(time);
      peers_drop(false);
      tracers_update();
      lanes_reclaim();
    }
    uint64_t due = faults_run(time);
    due = LESSER(due, next_tick);
    if (next_retry) due = LESSER(due, GREATER(next_retry, time + 100 * MICROSECOND));
    service_due = due;
    device_leave();
    struct timespec pause = {0, due - time};
    syscall(SYS_futex, &self.segment->wake, FUTEX_WAIT, 0, &pause, NULL, 0);
  }
  device_leave();
  return unused;
}

static void release(void) {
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

static int cannot(const char *what) {
  int error = errno;
  explain("the software device cannot %s: %m; a sandbox or a resource limit may forbid it", what);
  release();
  return error;
}

static int start_thread(void) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  stopping = false;
  int error = pthread_create(&service_thread, NULL, serve, NULL);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  for (unsigned round = 0; !error && !self.segment->life; round++) back_off(round);
  return error;
}

int node_start(void) {
  if (self.segment) return 0;
  int error = profile_check();
  if (!error) error = faults_configure();
  if (error) return error;

  // A scattered choice keeps a stale queue pair number from meeting a new process.
  uint64_t nonce = (now() ^ (uint64_t)getpid() << 40) * UINT64_C(0x9e3779b97f4a7c15) | 1;
  uint32_t slot = 0;
  for (uint32_t i = 0; slot_fd < 0; i++) {
    slot = 1 + ((nonce >> 32) + i) % (SLOTS - 1);
    slot_fd = name_claim("slot", slot);
    if (slot_fd < 0 && (errno != EADDRINUSE || i == SLOTS))
      return cannot("listen on an abstract Unix socket");
  }

  char name[32];
  snprintf(name, sizeof name, PROTOCOL ".%u", slot);
  if ((segment_fd = memfd_create(name, MFD_CLOEXEC)) < 0) return cannot("call memfd_create");
  struct rlimit file_size;
  errno = EFBIG;  // Growing a file past the limit would raise SIGXFSZ.
  if ((!getrlimit(RLIMIT_FSIZE, &file_size) && file_size.rlim_cur < sizeof(struct segment)) ||
      ftruncate(segment_fd, sizeof(struct segment))) {
    return cannot("size its sparse 1.2 GiB segment (ulimit -f)");
  }
  struct segment *segment = mmap(NULL, sizeof *segment, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_NORESERVE, segment_fd, 0);
  if (segment == MAP_FAILED) return cannot("map its sparse 1.2 GiB segment (ulimit -v)");
  madvise(segment, sizeof *segment, MADV_DONTDUMP);

  segment->pid = getpid();
  segment->slot = slot;
  segment->nonce = nonce;
  segment->address = (uintptr_t)segment;
  for (int i = 0; i < DEVICES; i++) segment->port_up[i] = port_is_up(i);
  self.segment = segment;
  peers[slot] = &self;
  heap_reset();
  keys_reset();
  lanes_start();
  if ((errno = start_thread())) return cannot("start a thread");
  return 0;
}

void node_stop(void) {
  stopping = true;
  node_wake(self.segment);
  device_leave();
  pthread_join(service_thread, NULL);
  device_enter();
  self.segment->life = 0;
  cm_reset();
  peers_drop(true);
  release();
}

// In the child of a fork: forgets the parent's objects without touching what the two share.
void node_abandon(void) {
  if (!self.segment) return;
  for (int slot = 0; slot < SLOTS; slot++) {
    if (peers[slot]) peers[slot]->lane = NULL;
  }
  peers_drop(true);
  cm_reset();
  release();
  node_users = 0;
  memset(qps, 0, sizeof qps);
  list_init(&contexts);
  list_init(&channels);
  list_init(&failing_qps);
  tracers_reset();
  sends_reset();
  delayed_reset();
  groups_reset();
}
