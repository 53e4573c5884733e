/* Overlapped calls. */
#include "link.h"

static struct request *requests; /* oldest first */

void check_overlapped(const OVERLAPPED *overlapped, const char *call) {
  if (!overlapped) violation(call, "null OVERLAPPED; there is no blocking form");
  for (struct request *request = requests; request; request = request->next)
    if (request->overlapped == overlapped) violation(call, "the OVERLAPPED is still in use");
}

struct request *request_begin(void *owner, enum wait wait, OVERLAPPED *overlapped) {
  struct request **link = &requests;
  while (*link) link = &(*link)->next;
  struct request *request = *link = allocate(1, sizeof *request);
  *request = (struct request){.owner = owner, .wait = wait, .overlapped = overlapped};
  request->thread = overlapped_begin(request->owner->file, overlapped);
  return request;
}

/* After a first step, the OVERLAPPED holds a success that says nothing of the result. */
static void publish(struct request *request) {
  request->published = true;
  overlapped_complete(request->owner->file, request->overlapped,
                      request->second_step ? ND_SUCCESS : request->status);
  if (request->second_step) return;
  struct request **link = &requests;
  while (*link != request) link = &(*link)->next;
  *link = request->next;
  free(request);
}

static void finish_later(struct request *request, HRESULT status) {
  request->status = status;
  request->done = true;
  request->published = false;
  worker_wake();
}

void request_finish(struct request *request, HRESULT status) {
  request->status = status;
  request->done = true;
  publish(request);
}

void requests_publish(void) {
  for (struct request *request = requests, *next; request; request = next) {
    next = request->next;
    if (request->done && !request->published) publish(request);
  }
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

/* A call that ends at once leaves its OVERLAPPED and its event untouched. */
HRESULT short_call(void *owner, OVERLAPPED *overlapped) {
  static unsigned calls;
  if (!late || ++calls % 3 == 0) return ND_SUCCESS;
  struct request *request = request_begin(owner, SHORT_CALL, overlapped);
  request->second_step = calls % 3 == 1;
  finish_later(request, ND_SUCCESS);
  return ND_PENDING;
}

static void cancel(struct request *request) {
  struct object *owner = request->owner;
  enum wait wait = request->wait;
  if (wait == CONNECT_REQUEST) listener_cancel(request);
  if (late)
    finish_later(request, ND_CANCELED);
  else
    request_finish(request, ND_CANCELED);
  if (wait == HANDSHAKE || wait == DISCONNECT_REPLY) connector_leave((struct connector *)owner);
}

HRESULT CancelOverlappedRequests(void *self) {
  METHOD(object, object, KINDS);
  for (struct request *request; (request = request_find(object, ANY_WAIT));) cancel(request);
  links_run(false);
  return ND_SUCCESS;
}

void thread_ended(DWORD thread) {
  for (struct request *request = requests; request;) {
    bool ends = !request->done && request->thread == thread;
    if (ends) cancel(request);
    request = ends ? requests : request->next;
  }
}

static HRESULT result_of(void *self, OVERLAPPED *overlapped) {
  METHOD(object, object, KINDS);
  if (!overlapped) violation("GetOverlappedResult", "null OVERLAPPED");
  for (struct request *request = requests; request; request = request->next) {
    if (request->overlapped != overlapped) continue;
    if (request->published) {
      request->second_step = false;
      overlapped_begin(request->owner->file, overlapped);
      finish_later(request, request->status);
    }
    return ND_PENDING;
  }
  return (HRESULT)overlapped->Internal;
}

HRESULT OverlappedResult(void *self, OVERLAPPED *overlapped, BOOL wait) {
  HRESULT result;
  while ((result = result_of(self, overlapped)) == ND_PENDING && wait) {
    if (!overlapped->hEvent) violation("GetOverlappedResult", "waiting needs an event");
    WaitForSingleObject(overlapped->hEvent, INFINITE);
  }
  return result;
}

EXPORT INT64 NdStandInPendingCalls(void) {
  LOCKED;
  INT64 count = 0;
  for (struct request *request = requests; request; request = request->next) count++;
  return count;
}
