// Copies to and from the memory of a target, during a visit to it.
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs/verbs.h"

// span_transfer for a target in another process.
int span_transfer_remote(struct peer *peer, const struct span *here, const struct span *there,
                         uint64_t bytes, bool outward) {
  struct lane *lane = peer->lane;
  int count = 0;
  for (uint64_t left = bytes; left; count++) {
    size_t length = LESSER(left, there->parts[count].iov_len);
    lane->ranges[count] = (struct iovec){there->parts[count].iov_base, length};
    left -= length;
  }
  atomic_thread_fence(memory_order_seq_cst);
  if (lane->revoked) return REVOKED;
  // The kernel marks a process dead before its pid can be reused.
  if (!peer_alive(peer)) return NO_ANSWER;
  long moved = syscall(outward ? SYS_process_vm_writev : SYS_process_vm_readv, peer->segment->pid,
                       here->parts, (long)here->count, lane->ranges, (long)count, 0L);
  if (moved == (long)bytes) return 0;
  for (int i = 0; i < count; i++) {
    if (!lane->ranges[i].iov_len) return REVOKED;
  }
  return (moved < 0 && errno == ESRCH) || !peer_alive(peer) ? NO_ANSWER : UNREACHABLE_MEMORY;
}

static int place_record(struct peer *peer, struct record *record, char *data) {
  struct segment *segment = peer->segment;
  struct shared_qp *target = &segment->qps[record->qp];
  if (record->placed || record->carried <= target->scatter_bytes ||
      record->epoch != target->epoch || !key_find(segment, record->lkey)) {
    return 0;
  }
  struct span here, there;
  span_of(&here, data, record->carried);
  span_of(&there, (void *)record->address, record->carried);
  int result = span_transfer_remote(peer, &here, &there, record->carried, true);
  if (!result) record->placed = true;
  return LESSER(result, 0);
}

// A small send waits in the lane until the target looks, and a request that touches the target's
// memory directly must not overtake it. So this copies such sends to their buffers first, which
// works even if the target is stopped. Returns 0, or why the request must wait.
int place_earlier_sends(struct peer *peer) {
  struct lane *lane = peer->lane;
  int result = 0;
  if (lane->tail - ACQUIRE(lane->head) > lane->tail - peer->carried_tail) {
    lane->placing = true;
    if (lane->draining) result = CONGESTED;
    // If the target gives up waiting and drains meanwhile, the visit is revoked and moves nothing.
    for (uint32_t at = lane->head, bytes = lane->bytes_head; !result && at != lane->tail; at++) {
      struct record *record = &lane->records[at % LANE_RECORDS];
      char *data = lane_data(lane, record, record->carried, &bytes);
      if (record->kind == RECORD_RECEIVE) result = place_record(peer, record, data);
    }
    RELEASE(lane->placing, false);
  }
  peer->has_unplaced = result;
  return result;
}
