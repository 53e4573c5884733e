/* What tests observe and provoke: counters, violations and injected failures. */
#include "common.h"
#include <stdio.h>

SRWLOCK big_lock = SRWLOCK_INIT;
INT64 total_references;
static INT64 locked_pages, peak_locked_pages, calls_until_failure;
static const char *failed_call;

/* No stdio streams: at exit, a thread that was killed may still own their locks. */
static void write_text(HANDLE file, const char *text) {
  DWORD written;
  WriteFile(file, text, (DWORD)strlen(text), &written, NULL);
}

static void write_audit(const char *violating_call) {
  static WCHAR path[32768];
  if (!GetEnvironmentVariableW(L"" AUDIT_VARIABLE, path, ARRAYSIZE(path))) return;
  HANDLE file = CreateFileW(path, FILE_APPEND_DATA, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                            OPEN_ALWAYS, 0, NULL);
  if (file == INVALID_HANDLE_VALUE) {
    write_text(GetStdHandle(STD_ERROR_HANDLE),
               NAME " stand-in: cannot open the " AUDIT_VARIABLE " file\n");
    return;
  }
  char extra[96] = "", line[256];
  if (violating_call) snprintf(extra, sizeof extra, ",\"violation\":\"%s\"", violating_call);
  snprintf(line, sizeof line,
           "{\"pid\":%lu,\"references\":%lld,\"locked_pages\":%lld,\"peak_locked_pages\":%lld%s}\n",
           GetCurrentProcessId(), total_references, locked_pages, peak_locked_pages, extra);
  write_text(file, line);
  CloseHandle(file);
}

void violation(const char *call, const char *reason) {
  char line[256];
  snprintf(line, sizeof line, NAME " stand-in: violation: %s: %s\n", call, reason);
  write_text(GetStdHandle(STD_ERROR_HANDLE), line);
  write_audit(call);
  for (;;) TerminateProcess(GetCurrentProcess(), VIOLATION_EXIT_STATUS);
}

void *allocate(SIZE_T count, SIZE_T size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) violation("calloc", "the stand-in is out of memory");
  return memory;
}

bool can_lock(UINT64 start, UINT64 length, bool write) {
  DWORD writable =
      PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  DWORD needed = write ? writable : writable | PAGE_READONLY | PAGE_EXECUTE_READ;
  if (start + length <= start) return false;
  MEMORY_BASIC_INFORMATION info;
  for (UINT64 at = start; at < start + length; at = (UINT64)info.BaseAddress + info.RegionSize)
    if (!VirtualQuery((void *)at, &info, sizeof info) || info.State != MEM_COMMIT ||
        !(info.Protect & needed))
      return false;
  return true;
}

void count_locked(UINT64 start, UINT64 length, int sign) {
  locked_pages += sign * (INT64)((start + length - 1) / PAGE - start / PAGE + 1);
  peak_locked_pages = max(peak_locked_pages, locked_pages);
}

bool injected(const char *call) {
  if (calls_until_failure <= 0 || --calls_until_failure) return false;
  failed_call = call;
  return true;
}

EXPORT INT64 HOOK(References)(void) {
  LOCKED;
  return total_references;
}

EXPORT INT64 HOOK(LockedPages)(void) {
  LOCKED;
  return locked_pages;
}

EXPORT void HOOK(FailCall)(INT64 n) {
  LOCKED;
  calls_until_failure = n;
  if (n > 0) failed_call = NULL;
}

EXPORT const char *HOOK(FailedCall)(void) {
  LOCKED;
  return failed_call;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
  (void)reserved;
  if (reason == DLL_PROCESS_ATTACH) {
    /* The worker thread and the counters must last as long as the process. */
    return GetModuleHandleExW(
        GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)module,
        &module);
  }
  if (reason == DLL_THREAD_DETACH) {
    LOCKED;
    thread_ended(GetCurrentThreadId());
  }
  if (reason == DLL_PROCESS_DETACH) write_audit(NULL);
  return TRUE;
}
