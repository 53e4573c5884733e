/* The wire: named shared memory between the two ends of a connection, which may be in different
 * processes of one host. No socket is used. Each end writes only its own side. */
#pragma once

#include "standin.h"
#include <stdatomic.h>

enum { RING_BYTES = 128 << 10, PORT_SLOTS = 1024 };

/* A part of a request or of a read's answer. Its bytes follow it. */
struct frame {
  UINT64 address;
  ULONG type, flags, token, total, offset, length;
};

struct ring {
  _Atomic UINT64 written;
  _Alignas(64) _Atomic UINT64 consumed; /* by the other end */
  _Alignas(64) char bytes[RING_BYTES];
};

struct terms {
  SOCKADDR_INET address;
  ULONG inbound, outbound;
  UINT8 data[CALLEE_DATA];
};

struct side {
  atomic_bool attention; /* set by the other end, when there is something to look at */
  atomic_bool offered, confirmed, rejected, gone; /* the handshake, and the disconnect */
  atomic_bool stopped;                            /* its queue pair has failed */
  _Atomic UINT64 served;   /* how many of the other end's requests it has carried out */
  _Atomic HRESULT refusal; /* the status of the next one, if that has failed */
  struct terms terms;
  struct ring requests, answers;
};

struct link {
  struct link *next;
  struct side *sides, *ours, *theirs;
  HANDLE mapping, peer_event, peer_process; /* the last two are NULL within one process */
  struct connector *connector;              /* NULL while it waits at a listener */
  struct link *next_waiting;
};

/* A port, as other processes find it. Each slot holds 0, or the id of a link that wants to connect.
 */
struct port {
  _Atomic DWORD listening_process;
  atomic_bool attention;
  _Atomic UINT64 slots[PORT_SLOTS];
};

struct port_claim {
  HANDLE mapping;
  struct port *shared;
};

/* Chooses a port if the address has none. Returns NULL if it is taken. */
struct port_claim *port_claim(SOCKADDR_INET *address);
void port_release(struct port_claim *claim);

/* Makes a link, and delivers the request. Returns NULL if nobody listens. */
struct link *link_dial(const SOCKADDR_INET *target, const struct terms *request);
/* Returns NULL if the other end has already let go of it. */
struct link *link_answer(UINT64 id);
void link_close(struct link *link);
/* Has the other end look at the link. */
void link_signal(struct link *link);
/* Serves the links that want attention. Only the worker clears that flag for another process, which
 * therefore need not wake it for each request. */
void links_run(bool as_worker);

/* Returns a frame with room for up to `wanted` bytes, as its length says, or NULL if the ring is
 * full. */
struct frame *ring_reserve(struct ring *ring, ULONG wanted);
void ring_commit(struct ring *ring, const struct frame *frame);
const struct frame *ring_peek(struct ring *ring);
void ring_consume(struct ring *ring, const struct frame *frame);

void worker_start(void);
void worker_wake(void);
