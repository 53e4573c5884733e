#include "base/base.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

// Spins, then yields, then sleeps. Never a cancellation point, since callers hold locks.
void back_off(unsigned round) {
  if (round < SPINS) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  } else if (round < SPINS + YIELDS) {
    sched_yield();
  } else {
    syscall(SYS_nanosleep, &(struct timespec){0, 50 * MICROSECOND}, NULL);
  }
}

void lock_wait(struct lock *lock) {
  for (unsigned round = 0; round < SPINS; round++) {
    if (!RELAXED(lock->held) && lock_try(lock)) return;
    back_off(round);
  }
  pthread_mutex_lock(&lock->waiters);
  lock->starving = true;
  for (unsigned round = 0; lock->held || atomic_exchange(&lock->held, true); round++)
    back_off(round);
  lock->starving = false;
  pthread_mutex_unlock(&lock->waiters);
}

uint32_t power_of_two_from(uint32_t value) {
  return value <= 1 ? 1 : 1u << (32 - __builtin_clz(value - 1));
}

// Zeroed memory that shares no cache line with another object.
void *allocate_lines(size_t bytes) {
  bytes = (bytes + 63) & ~(size_t)63;
  void *memory = aligned_alloc(64, bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

char last_error[400];

void explain(const char *format, ...) {
  int error = errno;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_error, sizeof last_error, format, arguments);
  va_end(arguments);
  errno = error;
}
