/* Overlapped calls without a driver. The file is real, so a program can bind it to a completion
 * port, and a write to it makes Windows queue the packet. */
#include "common.h"
#include <winternl.h>

NTSTATUS NTAPI NtWriteFile(HANDLE file, HANDLE event, PIO_APC_ROUTINE routine, void *context,
                           IO_STATUS_BLOCK *status, const void *buffer, ULONG length,
                           LARGE_INTEGER *offset, ULONG *key);

HANDLE overlapped_file_new(void) {
  HANDLE file = CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                            OPEN_EXISTING, FILE_FLAG_OVERLAPPED, NULL);
  if (file == INVALID_HANDLE_VALUE) violation("CreateFile", "the stand-in cannot open NUL");
  return file;
}

/* Bit 0 of the handle only keeps a call off the completion port. */
static HANDLE event_of(const OVERLAPPED *overlapped) {
  return (HANDLE)((ULONG_PTR)overlapped->hEvent & ~(ULONG_PTR)1);
}

static void NTAPI never_called(void *context, IO_STATUS_BLOCK *status, ULONG reserved) {
  (void)context, (void)status, (void)reserved;
}

/* There is no query for this, but a file with a port refuses any call that has an APC routine. */
static bool has_port(HANDLE file) {
  enum { UNKNOWN_CONTROL_CODE = 0x222FFC };
  static IO_STATUS_BLOCK status;
  return NtDeviceIoControlFile(file, NULL, never_called, NULL, &status, UNKNOWN_CONTROL_CODE, NULL,
                               0, NULL, 0) == (NTSTATUS)STATUS_INVALID_PARAMETER;
}

/* A call outlives its thread only if it reports to a completion port alone. */
DWORD overlapped_begin(HANDLE file, OVERLAPPED *overlapped) {
  overlapped->Internal = STATUS_PENDING;
  if (event_of(overlapped) && !ResetEvent(event_of(overlapped)))
    violation("OVERLAPPED", "hEvent is not an event");
  return !overlapped->hEvent && has_port(file) ? 0 : GetCurrentThreadId();
}

void overlapped_complete(HANDLE file, OVERLAPPED *overlapped, HRESULT status) {
  static IO_STATUS_BLOCK written;
  HANDLE event = event_of(overlapped);
  bool to_port = event == overlapped->hEvent;
  overlapped->InternalHigh = 0;
  __atomic_store_n(&overlapped->Internal, (ULONG)status, __ATOMIC_RELEASE);
  if (event && !SetEvent(event)) violation("OVERLAPPED", "its event was closed before completion");
  if (to_port)
    NtWriteFile(file, NULL, NULL, overlapped, &written, "", 1, &(LARGE_INTEGER){0}, NULL);
}
