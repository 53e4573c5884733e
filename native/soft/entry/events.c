// Event queues. Each has a semaphore eventfd that holds at least one token for each queued event,
// so the caller's poll() and O_NONBLOCK work as they do on the kernel's descriptors.
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "entry/entry.h"

enum { NO_WAIT = 8 };  // RWF_NOWAIT, which older C libraries lack.

// Raw system calls, because the C library's are cancellation points and the lock is held.
static void add_token(struct event_queue *queue) {
  syscall(SYS_write, queue->fd, &(uint64_t){1}, sizeof(uint64_t));
}

// If this fails, a reader finds the queue empty and reads again.
static void remove_token(struct event_queue *queue) {
  uint64_t token;
  syscall(SYS_preadv2, queue->fd, &(struct iovec){&token, sizeof token}, 1, -1L, -1L, NO_WAIT);
}

int events_open(struct event_queue *queue) {
  *queue = (struct event_queue){.fd = eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC)};
  return queue->fd < 0 ? errno : 0;
}

void events_close(struct event_queue *queue) {
  for (struct event *event; (event = queue->first); free(event)) queue->first = event->next;
  if (queue->fd >= 0) close(queue->fd);
  queue->fd = -1;
}

void events_append(struct event_queue *queue, struct event *event) {
  event->next = NULL;
  *(queue->first ? &queue->last->next : &queue->first) = event;
  queue->last = event;
  add_token(queue);
}

void events_raise(struct event_queue *queue, int type, void *object, _Atomic uint32_t *unacked) {
  struct event *event = queue->fd < 0 || queue->broken ? NULL : malloc(sizeof *event);
  if (!event) return;
  *event = (struct event){.object = object, .unacked = unacked, .type = type};
  events_append(queue, event);
}

// Unlinks and returns the first queued event that would be counted in `unacked`.
struct event *events_withdraw(struct event_queue *queue, _Atomic uint32_t *unacked) {
  for (struct event *event = queue->first, *before = NULL; event;
       before = event, event = event->next) {
    if (event->unacked != unacked) continue;
    *(before ? &before->next : &queue->first) = event->next;
    if (queue->last == event) queue->last = before;
    remove_token(queue);
    return event;
  }
  return NULL;
}

// Before an object is freed: discards its queued events and waits until the rest are acknowledged.
void events_retire(struct event_queue *queue, _Atomic uint32_t *unacked) {
  for (struct event *event; (event = events_withdraw(queue, unacked));) free(event);
  control_await_acks(unacked);
}

// From now on the descriptor stays readable, and reads give EIO once the queue is empty.
void events_break(struct event_queue *queue) {
  if (queue->broken || queue->fd < 0) return;
  queue->broken = true;
  add_token(queue);
}

// Call without the lock. Blocks unless the descriptor is non-blocking; NULL comes with errno.
struct event *events_take(struct event_queue *queue) {
  for (;;) {
    uint64_t token;
    if (read(queue->fd, &token, sizeof token) < 0) return NULL;
    device_enter();
    struct event *event = queue->first;
    bool broken = queue->broken;
    if (event) {
      queue->first = event->next;
      if (event->unacked) ++*event->unacked;
    } else if (broken) {
      add_token(queue);
    }
    device_leave();
    if (event) return event;
    if (broken) return null_with(EIO);
  }
}
