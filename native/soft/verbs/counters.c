// What each port has counted in this process. Where Soft-RoCE counts the same, it has that name.
#include <inttypes.h>
#include <stdio.h>

#include "verbs/counters.h"
#include "verbs/verbs.h"

struct counters port_counters[DEVICES];

// Returns lines of a name and a value, good until this thread's next call. NULL for another device.
EXPORT const char *softverbs_counters(int device) {
  static __thread char text[320];
  LOCKED;
  if (device < 0 || device >= DEVICES) return NULL;
  const struct counters *port = &port_counters[device];
  snprintf(text, sizeof text,
           "request_bytes %" PRIu64 "\nfailed_requests %" PRIu64 "\nrcvd_rnr_err %" PRIu64
           "\ncompleter_retry_err %" PRIu64 "\nretry_rnr_exceeded_err %" PRIu64
           "\nretry_exceeded_err %" PRIu64 "\n",
           port->bytes, port->failures, port->not_ready, port->unanswered, port->not_ready_exceeded,
           port->unanswered_exceeded);
  return text;
}
