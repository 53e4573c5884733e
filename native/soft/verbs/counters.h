// The counters of each port. They change only under the device's lock.
#pragma once

#include <stdint.h>

struct counters {
  uint64_t bytes, failures;        // Of the send queues. Bytes are those of successes.
  uint64_t not_ready, unanswered;  // Attempts that found no receive, or no peer.
  uint64_t not_ready_exceeded, unanswered_exceeded;
};

extern struct counters port_counters[];
