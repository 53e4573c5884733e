/* What the stand-ins for WinVerbs and NetworkDirect share. One lock guards each stand-in, and every
 * function declared here expects it held. The build defines NAME, AUDIT_VARIABLE and HOOK. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <winsock2.h>
#include <ws2tcpip.h>

#define EXPORT __declspec(dllexport)

enum { PAGE = 4096, VIOLATION_EXIT_STATUS = 70 };

#define swap16 __builtin_bswap16
#define swap32 __builtin_bswap32
#define swap64 __builtin_bswap64

extern SRWLOCK big_lock;
static inline void unlock_at_scope_end(SRWLOCK **lock) {
  ReleaseSRWLockExclusive(*lock);
}
#define LOCKED                                                  \
  __attribute__((cleanup(unlock_at_scope_end))) SRWLOCK *held = \
      (AcquireSRWLockExclusive(&big_lock), &big_lock)

/* audit.c */
extern INT64 total_references;
/* Ends the process, for a call that would crash or corrupt the real library. */
_Noreturn void violation(const char *call, const char *reason);
void *allocate(SIZE_T count, SIZE_T size);
bool can_lock(UINT64 start, UINT64 length, bool write);
/* Counts a range's pages as locked (1) or unlocked (-1). */
void count_locked(UINT64 start, UINT64 length, int sign);
/* Counts a call, and says whether it is the one that a test wants to fail. */
bool injected(const char *call);
#define FALLIBLE(call, code)         \
  do {                               \
    if (injected(call)) return code; \
  } while (0)

/* overlapped.c: what Windows does for a driver's overlapped calls. */
HANDLE overlapped_file_new(void);
/* Marks a call as pending. Returns the thread whose end cancels it, or 0 if there is none. */
DWORD overlapped_begin(HANDLE file, OVERLAPPED *overlapped);
/* Stores the status, sets the event, and queues a packet if the file has a completion port. */
void overlapped_complete(HANDLE file, OVERLAPPED *overlapped, HRESULT status);

/* Each stand-in defines this, to cancel the calls of a thread that is ending. */
void thread_ended(DWORD thread);
