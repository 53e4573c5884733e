// The memory that a process shares with its peers. It holds what an initiator needs to play the
// responder's part itself: queue pair attributes, receive queues, keys, and a lane to report in.
// The segment is sparse; only the pages in use exist.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>

#include "abi_extended.h"

// Part of every socket name. Raise it with any change here, so that versions never meet.
#define PROTOCOL "softverbs4"
#define LINE _Alignas(64)

enum {
  DEVICES = 2,
  QP_BITS = 14,  // A queue pair number is a process's slot, then an index of this width.
  MAX_QP = 1 << QP_BITS,
  SLOTS = 1023,  // Slot 0 is unused, and slot 1023 would hold the multicast number.
  MAX_CQ = 1 << 16,
  MAX_CQE = 1 << 20,
  MAX_KEYS = 1 << 20,
  MAX_WR = 1 << 14,
  MAX_SGE = 32,
  MAX_INLINE = 512,
  MAX_SCATTER = 32,  // The most data that a completion can hold for its poller to copy.
  MAX_RD_ATOMIC = 128,
  MAX_MESSAGE = 1 << 30,
  LANES = 256,
  WATCHED_LANES = 2,  // Pollers read these directly; the others ring the bell.
  TICKETS = 2 * LANES,
  LANE_RECORDS = 1024,
  LANE_BYTES = 1 << 18,
  MAX_CARRIED = 8192,  // Above this, one system call beats two copies.
  HEAP_BYTES = 1 << 30,
};

enum key_kind { KEY_FREE, KEY_REGION, KEY_WINDOW };

struct key {
  _Atomic uint32_t live;  // The key's value while it grants access, else 0.
  uint32_t value, kind, domain, access;
  uint32_t qp_num;  // The only queue pair that may use a bound window.
  uint64_t iova, length, address;
  uint32_t next_free;
  bool may_fault;  // A file or paged on demand: its pages can vanish, so only the kernel may copy.
  void *object;    // Meaningful to the owner only.
};

struct receive {
  _Atomic uint32_t sequence;  // Its position in the queue plus one, once posted.
  uint32_t count;
  uint64_t wr_id;
  struct ibv_sge sge[];
};

struct shared_rq {
  LINE _Atomic uint32_t head;
  LINE uint32_t mask;
  uint32_t stride, domain;
  _Atomic uint32_t limit;
  _Atomic bool replaced;  // A resize is moving its receives to a new ring.
  LINE char entries[];
};

struct shared_qp {
  LINE _Atomic uint32_t epoch;  // Changes with each flush or reset; outdates records in flight.
  _Atomic bool open;            // Whether it answers requests.
  uint8_t type, device, min_rnr_timer, max_dest_rd_atomic;
  bool uses_srq;
  uint8_t scatter_bytes;  // Messages up to this size reach their buffer inside ibv_poll_cq.
  bool stamps;            // Its receives get timestamps, so they must complete as they arrive.
  uint32_t domain, access, dest_qp_num, rq_psn, cq, rq_offset;
  // A shared receive taken for a long copy, which the owner flushes if the initiator dies.
  _Atomic bool claimed;
  uint64_t claimed_wr_id;
};

enum record_kind { RECORD_RECEIVE, RECORD_FAULT, RECORD_DATAGRAM, RECORD_CM };

// What an initiator tells a target. Up to 19 bytes of data share the header's cache line.
struct record {
  LINE _Atomic uint32_t sequence;
  uint8_t kind;
  uint8_t code;  // A completion status, or the event type of a fault.
  uint8_t opcode;
  bool solicited;
  uint16_t qp, carried;
  uint32_t epoch, length, immediate;
  union {
    struct {
      uint64_t wr_id, address;
    };
    struct {
      uint32_t source_qp, qkey;
    };
  };
  uint32_t lkey;  // Of the region that `address` is in.
  bool placed;    // The initiator has already copied the carried data to `address`.
  char data[83];
};

// One initiating process's way into a target: a single-producer queue, and the state of its visit.
struct lane {
  LINE _Atomic int pid;          // 0 when free.
  LINE _Atomic uint32_t visits;  // Odd during a visit.
  _Atomic bool revoked;
  _Atomic int thread;
  uint32_t tail, bytes_tail;
  // The kernel reads the target's ranges from here, so a stopped initiator can be disarmed.
  struct iovec ranges[MAX_SGE];
  LINE _Atomic uint32_t head;
  _Atomic uint32_t bytes_head;
  // The target and the initiator both copy carried data to its buffer. Each sets its flag and then
  // reads the other's, so that they never do it at the same time.
  _Atomic bool draining, placing;
  struct record records[LANE_RECORDS];
  char bytes[LANE_BYTES];
};

enum arming { UNARMED, ARMED_SOLICITED, ARMED };

struct segment {
  // The service thread's id, as a robust futex: the kernel marks it when the process dies.
  LINE _Atomic uint32_t life;
  int pid;
  uint32_t slot;
  uint64_t nonce;  // Tells apart the successive holders of a slot.
  uint64_t address;
  _Atomic bool port_up[DEVICES];
  _Atomic uint32_t lanes_used;
  LINE _Atomic uint32_t bell;
  LINE _Atomic uint32_t wake;
  // 0, or a ticket: visit number * TICKETS + lane + 1, where the owner counts as lane LANES.
  LINE _Atomic uint32_t atomics_holder;
  LINE _Atomic uint8_t cm_ports[2][65536 / 8];  // The TCP port space, then the UDP one.
  _Atomic uint8_t armed[MAX_CQ];
  struct shared_qp qps[MAX_QP];
  struct key keys[MAX_KEYS];
  struct lane lanes[LANES];
  LINE char heap[HEAP_BYTES];
};

static inline struct shared_rq *rq_at(struct segment *segment, uint32_t offset) {
  return (struct shared_rq *)(segment->heap + offset);
}

static inline struct receive *receive_at(struct shared_rq *rq, uint32_t position) {
  return (struct receive *)(rq->entries + (size_t)(position & rq->mask) * rq->stride);
}
