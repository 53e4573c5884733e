// Lanes: the queue from each initiating process, and the wait for its visit to end.
//
// A target never takes a lock that another process can hold. To withdraw a key or a queue pair it
// changes the segment, then waits for the visits in progress, which never wait for anything.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shm/shm.h"

LINE struct watch watches[WATCHED_LANES];

// The true positions. Initiators see them late, which keeps that cache line quiet.
static struct { uint32_t head, bytes_head; } positions[LANES];

// Where a record's data lies; advances the position in the byte ring if it is there.
char *lane_data(struct lane *lane, struct record *record, uint32_t carried, uint32_t *position) {
  if (carried <= sizeof record->data) return record->data;
  uint32_t size = (carried + 63) & ~63u;
  if (*position % LANE_BYTES + size > LANE_BYTES) *position += LANE_BYTES - *position % LANE_BYTES;
  char *data = lane->bytes + *position % LANE_BYTES;
  *position += size;
  return data;
}

static bool known_room(struct peer *peer, uint32_t carried) {
  struct lane *lane = peer->lane;
  // Twice the size covers the gap that wrapping can leave.
  return lane->tail - peer->known_head < LANE_RECORDS &&
         (carried <= sizeof lane->records->data ||
          lane->bytes_tail - peer->known_bytes_head + 2 * (carried + 64) <= LANE_BYTES);
}

bool lane_has_room(struct peer *peer, uint32_t carried) {
  if (!peer->lane || known_room(peer, carried)) return true;
  peer->known_head = ACQUIRE(peer->lane->head);
  peer->known_bytes_head = ACQUIRE(peer->lane->bytes_head);
  if (known_room(peer, carried)) return true;
  node_wake(peer->segment);
  return false;
}

// The next record, for the caller to fill and publish. There must be room.
struct record *lane_record(struct peer *peer, uint32_t carried, char **data) {
  struct lane *lane = peer->lane;
  struct record *record = &lane->records[lane->tail % LANE_RECORDS];
  uint32_t position = lane->bytes_tail;
  *data = lane_data(lane, record, carried, &position);
  return record;
}

// Ends with a full fence: the target either sees the record, or the caller sees that it is armed.
void lane_publish(struct peer *peer, struct record *record) {
  struct lane *lane = peer->lane;
  lane_data(lane, record, record->carried, &lane->bytes_tail);
  RELEASE(record->sequence, ++lane->tail);
  atomic_thread_fence(memory_order_seq_cst);
  if (lane - peer->segment->lanes >= WATCHED_LANES && !peer->segment->bell) peer->segment->bell = 1;
}

static void watch(uint32_t index) {
  uint32_t head = positions[index].head;
  RELEASE(watches[index].word, &self.segment->lanes[index].records[head % LANE_RECORDS].sequence);
  RELEASE(watches[index].expected, head + 1);
}

void lanes_start(void) {
  memset(positions, 0, sizeof positions);
  for (uint32_t i = 0; i < WATCHED_LANES; i++) watch(i);
}

static void drain(uint32_t index) {
  struct lane *lane = &self.segment->lanes[index];
  uint32_t *head = &positions[index].head, *bytes_head = &positions[index].bytes_head;
  uint32_t start = *head;
  if (ACQUIRE(lane->records[start % LANE_RECORDS].sequence) != start + 1) return;
  lane->draining = true;
  if (UNLIKELY(lane->placing)) lane_await(lane);
  // The bound lets the caller go on while a fast initiator keeps writing.
  while (*head - start < LANE_RECORDS) {
    struct record *record = &lane->records[*head % LANE_RECORDS];
    if (ACQUIRE(record->sequence) != *head + 1) break;
    record_deliver(record, lane_data(lane, record, record->carried, bytes_head));
    ++*head;
  }
  RELEASE(lane->bytes_head, *bytes_head);
  RELEASE(lane->head, *head);
  RELEASE(lane->draining, false);
  if (index < WATCHED_LANES) watch(index);
}

void lanes_drain(void) {
  if (RELAXED(self.segment->bell)) {
    self.segment->bell = 0;
    atomic_thread_fence(memory_order_seq_cst);
  }
  for (uint32_t i = 0, used = self.segment->lanes_used; i < used; i++) drain(i);
}

// The letter that ps shows for a thread; 'X' if it is gone, '?' if that cannot be told.
static char thread_state(int pid, int thread) {
  char text[128];
  snprintf(text, sizeof text, "/proc/%d/task/%d/stat", pid, thread);
  int fd = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return errno == ENOENT || errno == ESRCH ? 'X' : '?';
  ssize_t length = syscall(SYS_read, fd, text, sizeof text - 1);
  syscall(SYS_close, fd);
  text[GREATER(length, 0)] = 0;
  char *name_end = strrchr(text, ')');
  return name_end && name_end[1] ? name_end[2] : '?';
}

// Whether the visitor is certainly not copying. A frozen control group looks like a sleep.
static bool halted(struct lane *lane, uint64_t waited) {
  char state = thread_state(lane->pid, lane->thread);
  return strchr("TtZX", state) || waited > (state == 'R' ? 60 : 5) * SECOND;
}

// Returns once the visit in progress, if any, can no longer touch the target's own memory: true
// if that took a revocation.
bool lane_await(struct lane *lane) {
  uint32_t visit = lane->visits;
  uint64_t start = 0;
  for (unsigned round = 0; visit % 2 && lane->visits == visit; round++) {
    back_off(round);
    if (round < SPINS && !lane->revoked) continue;
    if (!start) start = now();
    if (!halted(lane, now() - start)) continue;
    lane->revoked = true;
    for (int i = 0; i < MAX_SGE; i++) ((volatile struct iovec *)lane->ranges)[i].iov_len = 0;
    atomic_thread_fence(memory_order_seq_cst);
    // It may have run between the look and the revocation.
    if (halted(lane, now() - start)) return lane->visits == visit;
  }
  return false;
}

// Call after withdrawing something from the segment: waits for those who may have seen it, and
// takes in what they delivered.
void lanes_quiesce(void) {
  atomic_thread_fence(memory_order_seq_cst);
  for (uint32_t i = 0, used = self.segment->lanes_used; i < used; i++)
    lane_await(&self.segment->lanes[i]);
  lanes_drain();
}

// Frees the lanes of processes that died, in whatever state they left them.
void lanes_reclaim(void) {
  for (uint32_t i = 0, used = self.segment->lanes_used; i < used; i++) {
    struct lane *lane = &self.segment->lanes[i];
    int pid = lane->pid;
    if (!pid || !kill(pid, 0) || lane->pid != pid) continue;
    drain(i);
    lane->tail = positions[i].head;
    lane->bytes_tail = positions[i].bytes_head;
    lane->placing = false;
    lane->visits += lane->visits % 2;
    uint32_t ticket = self.segment->atomics_holder;
    if (ticket % TICKETS == i + 1)
      atomic_compare_exchange_strong(&self.segment->atomics_holder, &ticket, 0);
    lane->pid = 0;
  }
}
