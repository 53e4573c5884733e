// The way into and out of the device: locks, injected failures, counts, and event queues.
#pragma once

#include "shm/shm.h"

// ---- control.c: entry to the exported calls, and the counts of objects and bytes

extern long long object_count, pinned_bytes, peak_pinned_bytes, pin_limit, posts_until_failure;
extern int post_failure;

int control_enter(const char *fallible_call, struct ibv_context *context);
void control_leave(int *unused);
void control_await_acks(_Atomic uint32_t *unacked);

// Each holds the lock to the end of the block. FALLIBLE sets `refused` to an injected error, or to
// EIO if the context's device was removed.
#define FALLIBLE(context) \
  int refused __attribute__((cleanup(control_leave))) = control_enter(__func__, context)
#define LOCKED \
  int entered __attribute__((cleanup(control_leave), unused)) = control_enter(NULL, NULL)

static inline int injected_post_error(void) {
  return UNLIKELY(posts_until_failure) && --posts_until_failure == 0 ? post_failure : 0;
}

// ---- events.c: a queue behind a descriptor

struct event {
  struct event *next;
  void *object;
  _Atomic uint32_t *unacked;
  int type;
};

struct event_queue {
  int fd;
  bool broken;
  struct event *first, *last;
};

int events_open(struct event_queue *queue);
void events_close(struct event_queue *queue);
void events_append(struct event_queue *queue, struct event *event);
void events_raise(struct event_queue *queue, int type, void *object, _Atomic uint32_t *unacked);
struct event *events_withdraw(struct event_queue *queue, _Atomic uint32_t *unacked);
void events_retire(struct event_queue *queue, _Atomic uint32_t *unacked);
void events_break(struct event_queue *queue);
struct event *events_take(struct event_queue *queue);

// ---- An open device

struct context {
  union {
    struct verbs_context extended;
    struct {
      char slots[offsetof(struct verbs_context, context)];
      struct ibv_context verbs;
    };
  };
  struct link link;
  struct event_queue events;
  int device;
  long users;           // Its opener, and each object under it.
  bool dead, internal;  // The connection manager's contexts are internal, and are never freed.
  struct ibv_pd *default_domain;  // For rdma_create_qp without a domain.
  long default_domain_users;
};

static inline struct context *context_of(struct ibv_context *verbs) {
  return OWNER(verbs, struct context, verbs);
}

// ---- The device's lock. Failed queue pairs are flushed on the way out, where nothing is half
// done.

extern struct lock device_lock;
extern struct link failing_qps;

static inline void device_enter(void) {
  lock_take(&device_lock);
}

static inline void device_leave(void) {
  if (UNLIKELY(!list_empty(&failing_qps))) qps_settle();
  lock_release(&device_lock);
}
