// Lists, locks, time and error reports.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define ACQUIRE(variable) atomic_load_explicit(&(variable), memory_order_acquire)
#define RELEASE(variable, value) atomic_store_explicit(&(variable), value, memory_order_release)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

struct link {
  struct link *next, *previous;
};

#define EMPTY_LIST(list) \
  { &(list), &(list) }
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
// The body may remove the current item, and no other.
#define EACH(at, list)                                                  \
  for (struct link *at = (list)->next, *after = at->next; at != (list); \
       at = after, after = at->next)

static inline void list_init(struct link *link) {
  link->next = link->previous = link;
}

static inline bool list_empty(const struct link *link) {
  return link->next == link;
}

static inline void list_remove(struct link *link) {
  link->next->previous = link->previous;
  link->previous->next = link->next;
  list_init(link);
}

static inline void list_append(struct link *list, struct link *link) {
  *link = (struct link){list, list->previous};
  list->previous->next = link;
  list->previous = link;
}

// A spin lock that a busy thread cannot keep from a waiting one. All zeros is unlocked.
struct lock {
  _Atomic bool held, starving;
  pthread_mutex_t waiters;
};

void lock_wait(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
  return !RELAXED(lock->starving) &&
         !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void lock_take(struct lock *lock) {
  if (UNLIKELY(!lock_try(lock))) lock_wait(lock);
}

static inline void lock_release(struct lock *lock) {
  RELEASE(lock->held, false);
}

enum { SPINS = 400, YIELDS = 50 };  // The rounds of back_off before it sleeps.

uint64_t now(void);
void back_off(unsigned round);
uint32_t power_of_two_from(uint32_t value);
void *allocate_lines(size_t bytes);

// Records the cause of a failure that errno alone would not make clear. Needs the device's lock.
void explain(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern char last_error[400];

// The two error conventions that use errno.
static inline void *null_with(int error) {
  errno = error;
  return NULL;
}

static inline int minus_one_with(int error) {
  if (!error) return 0;
  errno = error;
  return -1;
}
