// This process among the others: its segment, its peers, and the lanes between them. A process
// with a segment is a node. The device's lock guards all of it, unless a comment says otherwise.
#pragma once

#include "base/base.h"
#include "shm/segment.h"
#include "upcalls.h"

struct peer {
  struct segment *segment;
  struct lane *lane;  // Ours in its segment; NULL for this process itself.
  uint32_t known_head, known_bytes_head;
  uint32_t carried_tail;  // The lane's tail after the last send that carried its data.
  bool has_unplaced;      // Such data may not have reached its buffer yet.
};

extern struct peer self;
extern struct peer *peers[SLOTS + 1];
extern long node_users;              // The segment exists while this is not 0.
extern _Atomic uint64_t next_retry;  // When stalled work is due; 0 if there is none.
extern uint64_t service_due;         // When the service thread will wake by itself.

int segment_create(void);
void segment_release(void);
int segment_failure(const char *what);
void slot_clear_backlog(void);
void node_sleep(uint64_t nanoseconds);
void node_wake(struct segment *segment);
void node_retry_at(uint64_t time);

int name_claim(const char *kind, unsigned number);
void name_clear_backlog(int fd);
struct peer *peer_at(uint32_t slot);
struct peer *peer_with_port(bool udp, uint16_t port);
bool peer_alive(const struct peer *peer);
void peers_drop(bool all);
extern uint64_t peers_dropped;  // How often a peer has been found dead.

struct watch {
  _Atomic uint32_t *_Atomic word;
  _Atomic uint32_t expected;
};
extern struct watch watches[WATCHED_LANES];

void tracers_update(void);
uint64_t tracer_admit(uint32_t slot);
void tracer_release(uint32_t slot, uint64_t nonce);
void tracers_reset(void);

char *lane_data(struct lane *lane, struct record *record, uint32_t carried, uint32_t *position);
void lanes_start(void);
void lanes_drain(void);
void lanes_quiesce(void);
void lanes_reclaim(void);
bool lane_await(struct lane *lane);
bool lane_has_room(struct peer *peer, uint32_t carried);
struct record *lane_record(struct peer *peer, uint32_t carried, char **data);
void lane_publish(struct peer *peer, struct record *record);

// Needs no lock.
static inline bool lanes_pending(void) {
  bool pending = RELAXED(self.segment->bell);
  for (int i = 0; i < WATCHED_LANES; i++) {
    pending |= RELAXED(*RELAXED(watches[i].word)) == RELAXED(watches[i].expected);
  }
  return pending;
}

void heap_reset(void);
int64_t heap_allocate(size_t bytes);
void heap_free(uint32_t offset, size_t bytes);
