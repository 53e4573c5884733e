// Entry to and exit from control calls, injected call failures, and the counts of objects and
// bytes.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "entry/entry.h"

LINE struct lock device_lock;
LINE struct link failing_qps = EMPTY_LIST(failing_qps);
long long object_count, pinned_bytes, peak_pinned_bytes, pin_limit = -1, posts_until_failure;
int post_failure;

// Taken before the device's lock. It keeps other control calls out while the last one to leave
// waits for the service thread, which needs the device's lock to finish.
static pthread_mutex_t control_mutex = PTHREAD_MUTEX_INITIALIZER;
// The connection manager makes verbs calls of its own; only the outermost call locks and counts.
static __thread int depth, cancel_state;
static long long calls_until_failure;
static int call_failure;
static const char *failed_call;

int control_enter(const char *fallible_call, struct ibv_context *context) {
  if (depth++ == 0) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&control_mutex);
    device_enter();
    if (self.segment) {
      lanes_drain();
      qps_settle();
    }
    if (fallible_call && calls_until_failure && --calls_until_failure == 0) {
      failed_call = fallible_call;
      return call_failure;
    }
  }
  if (!context) return 0;
  // The connection manager's context outlives the segment, so its next use may have to start one.
  return context_of(context)->dead ? EIO : node_start();
}

void control_leave(int *unused) {
  (void)unused;
  if (--depth) return;
  int error = errno;
  if (self.segment && !node_users) node_stop();
  device_leave();
  pthread_mutex_unlock(&control_mutex);
  pthread_setcancelstate(cancel_state, NULL);
  errno = error;
}

// Lets go of the locks while it waits. Like libibverbs, it waits for as long as it takes.
void control_await_acks(_Atomic uint32_t *unacked) {
  while (*unacked) {
    device_leave();
    pthread_mutex_unlock(&control_mutex);
    usleep(200);
    pthread_mutex_lock(&control_mutex);
    device_enter();
  }
}

EXPORT const char *softverbs_last_error(void) {
  static __thread char copy[sizeof last_error];
  LOCKED;
  return strcpy(copy, last_error);
}

EXPORT long long softverbs_objects(void) {
  LOCKED;
  return object_count;
}

EXPORT long long softverbs_pinned_bytes(void) {
  LOCKED;
  return pinned_bytes;
}

EXPORT long long softverbs_peak_pinned_bytes(void) {
  LOCKED;
  return peak_pinned_bytes;
}

EXPORT void softverbs_fail_call(long long n, int error) {
  LOCKED;
  calls_until_failure = GREATER(n, 0);
  call_failure = error > 0 ? error : EIO;
  if (n > 0) failed_call = NULL;
}

EXPORT const char *softverbs_failed_call(void) {
  LOCKED;
  return failed_call;
}

EXPORT void softverbs_fail_post(long long n, int error) {
  LOCKED;
  posts_until_failure = GREATER(n, 0);
  post_failure = error > 0 ? error : EIO;
}

EXPORT void softverbs_set_pin_limit(long long bytes) {
  LOCKED;
  pin_limit = bytes;
}

static void before_fork(void) {
  pthread_mutex_lock(&control_mutex);
  device_enter();
}

static void after_fork_in_parent(void) {
  device_leave();
  pthread_mutex_unlock(&control_mutex);
}

// The child starts afresh: as with a NIC, it must not use its parent's objects.
static void after_fork_in_child(void) {
  device_lock = (struct lock){0};
  control_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  object_count = pinned_bytes = peak_pinned_bytes = 0;
  node_abandon();
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// Takes no lock: another thread may hold it for good by now.
__attribute__((destructor)) static void write_audit(void) {
  const char *path = getenv("SOFTVERBS_AUDIT");
  if (!path || !*path) return;
  int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (fd < 0 ||
      dprintf(fd,
              "{\"pid\":%d,\"objects\":%lld,\"pinned_bytes\":%lld,\"peak_pinned_bytes\":%lld}\n",
              getpid(), object_count, pinned_bytes, peak_pinned_bytes) < 0) {
    fprintf(stderr, "softverbs: cannot append to SOFTVERBS_AUDIT (%s): %m\n", path);
  }
  if (fd >= 0) close(fd);
}
