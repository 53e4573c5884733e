// The service thread, and the start and end of this process's part in the device.
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "service/service.h"

#define TICK (100 * MILLISECOND)

static pthread_t service_thread;
static bool stopping;

// Makes the segment's `life` a robust futex of this thread, so that the kernel marks it if the
// process dies. That replaces the C library's list, which this thread does not use.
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
      slot_clear_backlog();
      peers_drop(false);
      cm_tick(time);
      tracers_update();
      lanes_reclaim();
    }
    uint64_t due = faults_run(time);
    due = LESSER(due, next_tick);
    if (next_retry) due = LESSER(due, GREATER(next_retry, time + 100 * MICROSECOND));
    service_due = due;
    device_leave();
    node_sleep(due - time);
  }
  device_leave();
  return unused;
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
  if (!error) error = segment_create();
  if (error) return error;
  for (int i = 0; i < DEVICES; i++) self.segment->port_up[i] = port_is_up(i);
  keys_reset();
  return (errno = start_thread()) ? segment_failure("start a thread") : 0;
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
  segment_release();
}

// In the child of a fork: forgets the parent's objects without touching what the two share.
void node_abandon(void) {
  if (!self.segment) return;
  for (int slot = 0; slot < SLOTS; slot++) {
    if (peers[slot]) peers[slot]->lane = NULL;
  }
  peers_drop(true);
  cm_reset();
  segment_release();
  node_users = 0;
  memset(qps, 0, sizeof qps);
  list_init(&contexts);
  list_init(&channels);
  list_init(&failing_qps);
  tracers_reset();
  stalled_work_reset();
  delayed_reset();
  moderation_reset();
  groups_reset();
}
