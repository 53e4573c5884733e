/* Overlapped and blocking calls, and the thread that completes them. */
#include "standin.h"

static struct request *requests; /* oldest first */
static CONDITION_VARIABLE work = CONDITION_VARIABLE_INIT, finished = CONDITION_VARIABLE_INIT;

/* A method reports a kernel status as a wrapped Win32 error; GetOverlappedResult reports it raw. */
HRESULT from_kernel(HRESULT status) {
  switch (status) {
    case WV_SUCCESS:
    case WV_TIMEOUT: /* not negative, so the real library loses it */
      return WV_SUCCESS;
    case NT_NOT_FOUND:
      return WV_NOT_FOUND;
    case NT_NOT_CONNECTED:
      return HRESULT_FROM_WIN32(ERROR_BAD_COMMAND);
    case NT_NO_SUCH_DEVICE:
      return HRESULT_FROM_WIN32(433); /* ERROR_NO_SUCH_DEVICE */
    case NT_CQ_ERROR:
      return HRESULT_FROM_WIN32(ERROR_IO_DEVICE);
    case WV_NOT_SUPPORTED:
      return HRESULT_FROM_WIN32(ERROR_NOT_SUPPORTED);
    case WV_NO_MEMORY:
      return HRESULT_FROM_WIN32(ERROR_NOT_ENOUGH_MEMORY);
    case WV_INVALID_PARAMETER:
      return HRESULT_FROM_WIN32(ERROR_INVALID_PARAMETER);
    case WV_CANCELLED:
      return HRESULT_FROM_WIN32(ERROR_OPERATION_ABORTED);
    case WV_CONNECTION_REFUSED:
      return HRESULT_FROM_WIN32(ERROR_CONNECTION_REFUSED);
    case WV_IO_TIMEOUT:
      return HRESULT_FROM_WIN32(ERROR_SEM_TIMEOUT);
    case WV_DEVICE_REMOVED:
      return HRESULT_FROM_WIN32(ERROR_DEVICE_REMOVED);
    default:
      return HRESULT_FROM_WIN32(ERROR_GEN_FAILURE);
  }
}

UINT64 microseconds(void) {
  LARGE_INTEGER now, frequency;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&frequency);
  return (UINT64)((double)now.QuadPart * 1e6 / (double)frequency.QuadPart);
}

static HANDLE file_of(void *owner) {
  return ((struct provider *)ancestor(owner, PROVIDER))->file;
}

static void require_idle(const OVERLAPPED *overlapped) {
  for (struct request *request = requests; request; request = request->next)
    if (request->overlapped == overlapped) violation("OVERLAPPED", "reused while still pending");
}

static HRESULT retire(struct request *request) {
  HRESULT status = request->status;
  if (request->flags_out && status == WV_SUCCESS) *request->flags_out = request->flags;
  if (request->overlapped)
    overlapped_complete(file_of(request->owner), request->overlapped, status);
  struct request **link = &requests;
  while (*link != request) link = &(*link)->next;
  *link = request->next;
  free(request);
  return status;
}

static DWORD WINAPI worker(void *unused) {
  (void)unused;
  LOCKED;
  while (true) {
    bool timers = retry_stalled();
    for (struct request *request = requests, *next; request; request = next) {
      next = request->next;
      if (!request->done && request->deadline) {
        timers = true;
        if (microseconds() >= request->deadline) request_finish(request, WV_TIMEOUT);
      }
      if (request->done && request->overlapped) retire(request);
    }
    WakeAllConditionVariable(&finished);
    SleepConditionVariableSRW(&work, &big_lock, timers ? 2 : INFINITE, 0);
  }
  return 0;
}

void worker_start(void) {
  static HANDLE thread;
  if (!thread) thread = CreateThread(NULL, 0, worker, NULL, 0, NULL);
  if (!thread) violation("CreateThread", "the stand-in cannot start its thread");
}

void worker_wake(void) {
  WakeConditionVariable(&work);
}

struct request *request_begin(void *owner, enum wait wait, OVERLAPPED *overlapped) {
  if (overlapped) require_idle(overlapped);
  DWORD thread = overlapped ? overlapped_begin(file_of(owner), overlapped) : 0;
  struct request **link = &requests;
  while (*link) link = &(*link)->next;
  *link = allocate(1, sizeof **link);
  **link =
      (struct request){.owner = owner, .wait = wait, .overlapped = overlapped, .thread = thread};
  return *link;
}

/* The method's result. Without an OVERLAPPED this blocks, and lets go of the lock meanwhile. */
HRESULT request_return(struct request *request) {
  if (request->deadline) worker_wake();
  if (request->overlapped) return WV_IO_PENDING;
  while (!request->done) SleepConditionVariableSRW(&finished, &big_lock, INFINITE, 0);
  return from_kernel(retire(request));
}

void request_finish(struct request *request, HRESULT status) {
  request->status = status;
  request->done = true;
  worker_wake();
}

struct request *request_find(void *owner, enum wait wait) {
  for (struct request *request = requests; request; request = request->next)
    if (request->owner == owner && !request->done && (wait == ANY_WAIT || request->wait == wait))
      return request;
  return NULL;
}

void requests_finish(void *owner, enum wait wait, HRESULT status) {
  for (struct request *request; (request = request_find(owner, wait));)
    request_finish(request, status);
}

bool requests_outstanding(void *owner) {
  for (struct request *request = requests; request; request = request->next)
    if (request->owner == owner) return true;
  return false;
}

void thread_ended(DWORD thread) {
  for (struct request *request = requests; request; request = request->next) {
    if (request->done || request->thread != thread) continue;
    endpoint_lose_request(request);
    request_finish(request, WV_CANCELLED);
  }
}

/* Closing the file ends the calls that a removal left pending. Their events may be closed. */
void requests_close_file(struct provider *provider) {
  for (struct request *request = requests, *next; request; request = next) {
    next = request->next;
    if (ancestor(request->owner, PROVIDER) != provider) continue;
    if (request->overlapped) request->overlapped->Internal = (ULONG)WV_CANCELLED;
    request->overlapped = NULL;
    request->status = WV_CANCELLED;
    retire(request);
  }
}

HRESULT finish_now(void *owner, OVERLAPPED *overlapped, HRESULT status) {
  if (overlapped && status == WV_SUCCESS) {
    require_idle(overlapped);
    overlapped_complete(file_of(owner), overlapped, status);
  }
  return from_kernel(status);
}

HRESULT finish_later(void *owner, OVERLAPPED *overlapped, HRESULT status) {
  if (overlapped) request_finish(request_begin(owner, SHORT_CALL, overlapped), status);
  return overlapped ? WV_IO_PENDING : from_kernel(status);
}

HRESULT CancelOverlappedRequests(void *self) {
  METHOD(object, object, KINDS);
  for (struct request *request = requests; request; request = request->next)
    if (request->owner == object && !request->done && !request->overlapped && !request->deadline)
      violation(__func__, "would hang behind a blocking call on the same object");
  if (is_removed(object)) return WV_NOT_FOUND;
  if (object->kind == ENDPOINT) endpoint_cancel(object);
  requests_finish(object, ANY_WAIT, WV_CANCELLED);
  return WV_SUCCESS;
}

HRESULT OverlappedResult(void *self, OVERLAPPED *overlapped, DWORD *bytes, BOOL wait) {
  METHOD(object, object, KINDS);
  if (!overlapped || !bytes) violation(__func__, "null OVERLAPPED or byte count");
  while (wait && overlapped->Internal == WV_PENDING)
    SleepConditionVariableSRW(&finished, &big_lock, INFINITE, 0);
  *bytes = (DWORD)overlapped->InternalHigh;
  return (HRESULT)overlapped->Internal;
}
