/* Ports, links and rings in shared memory, and the thread that plays the adapter. */
#include "link.h"
#include <stdio.h>

enum { FIRST_FREE_PORT = 49152, TICK_MILLISECONDS = 50 };

static struct link *links;
static HANDLE wake_event;
static bool local_signal;

struct name {
  char text[64];
};

static struct name name_of(const char *kind, UINT64 id) {
  struct name name;
  snprintf(name.text, sizeof name.text, "Local\\networkdirect-stand-in-%s-%llx", kind, id);
  return name;
}

/* An adapter has one address of each family at most. Both families keep the port at one offset. */
static struct name port_name(const SOCKADDR_INET *address) {
  return name_of("port", (UINT64)adapter_with(address) << 32 | (UINT64)address->si_family << 16 |
                             address->Ipv4.sin_port);
}

/* Returns NULL if the memory exists and `create` is set, or the other way round. */
static void *map(struct name name, bool create, DWORD size, HANDLE *mapping) {
  *mapping =
      create ? CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, size, name.text)
             : OpenFileMappingA(FILE_MAP_WRITE, FALSE, name.text);
  bool usable = *mapping && !(create && GetLastError() == ERROR_ALREADY_EXISTS);
  void *view = usable ? MapViewOfFile(*mapping, FILE_MAP_WRITE, 0, 0, size) : NULL;
  if (*mapping && !view) CloseHandle(*mapping);
  return view;
}

static void unmap(void *view, HANDLE mapping) {
  UnmapViewOfFile(view);
  CloseHandle(mapping);
}

struct port_claim *port_claim(SOCKADDR_INET *address) {
  static UINT16 last;
  struct port_claim claim = {0};
  bool any = !address->Ipv4.sin_port;
  for (int tries = any ? 0x10000 - FIRST_FREE_PORT : 1; tries && !claim.shared; tries--) {
    if (any)
      address->Ipv4.sin_port =
          swap16(FIRST_FREE_PORT | (UINT16)(GetCurrentProcessId() * 61 + ++last));
    claim.shared = map(port_name(address), true, sizeof *claim.shared, &claim.mapping);
  }
  return claim.shared ? memcpy(allocate(1, sizeof claim), &claim, sizeof claim) : NULL;
}

void port_release(struct port_claim *claim) {
  if (claim) unmap(claim->shared, claim->mapping);
  free(claim);
}

static struct link *link_open(UINT64 id, bool active, DWORD peer) {
  HANDLE mapping;
  struct side *sides = map(name_of("link", id), active, 2 * sizeof *sides, &mapping);
  if (!sides) return NULL;
  struct link *link = allocate(1, sizeof *link);
  *link = (struct link){.next = links,
                        .sides = sides,
                        .ours = &sides[!active],
                        .theirs = &sides[active],
                        .mapping = mapping};
  if (peer != GetCurrentProcessId()) {
    link->peer_event = OpenEventA(EVENT_MODIFY_STATE, FALSE, name_of("wake", peer).text);
    link->peer_process = OpenProcess(SYNCHRONIZE, FALSE, peer);
    if (!link->peer_event || !link->peer_process) link->theirs->gone = true;
  }
  return links = link;
}

static bool deliver(struct port *port, UINT64 id) {
  for (int slot = 0; slot < PORT_SLOTS; slot++)
    if (atomic_compare_exchange_strong(&port->slots[slot], &(UINT64){0}, id)) return true;
  return false;
}

struct link *link_dial(const SOCKADDR_INET *target, const struct terms *request) {
  static UINT32 serial;
  HANDLE mapping;
  struct port *port = map(port_name(target), false, sizeof *port, &mapping);
  if (!port) return NULL;
  UINT64 id = (UINT64)GetCurrentProcessId() << 32 | ++serial;
  DWORD peer = port->listening_process;
  struct link *link = peer ? link_open(id, true, peer) : NULL;
  if (link) {
    link->ours->terms = *request;
    /* A listener that closes stops listening first, and then empties its slots. */
    if (!deliver(port, id) || !port->listening_process) link->theirs->gone = true;
    port->attention = true;
    if (link->peer_event)
      SetEvent(link->peer_event);
    else
      listeners_run();
  }
  unmap(port, mapping);
  return link;
}

struct link *link_answer(UINT64 id) {
  return link_open(id, false, (DWORD)(id >> 32));
}

void link_signal(struct link *link) {
  bool was_set = atomic_exchange(&link->theirs->attention, true);
  if (!link->peer_event)
    local_signal = true;
  else if (!was_set)
    SetEvent(link->peer_event);
}

void link_close(struct link *link) {
  link->ours->gone = true;
  link_signal(link);
  worker_wake();
  struct link **at = &links;
  while (*at != link) at = &(*at)->next;
  *at = link->next;
  unmap(link->sides, link->mapping);
  if (link->peer_event) CloseHandle(link->peer_event);
  if (link->peer_process) CloseHandle(link->peer_process);
  free(link);
}

/* Serving a link never closes one. */
void links_run(bool as_worker) {
  do {
    local_signal = false;
    for (struct link *link = links; link; link = link->next) {
      if (!link->ours->attention) continue;
      if (as_worker || !link->peer_event) link->ours->attention = false;
      if (link->connector) connector_run(link->connector);
    }
  } while (local_signal);
}

/* Finds peers that have died, and lets every connection look at its deadlines. */
static void tick(void) {
  for (struct link *link = links; link; link = link->next) {
    if (link->peer_process && !link->theirs->gone &&
        WaitForSingleObject(link->peer_process, 0) == WAIT_OBJECT_0)
      link->theirs->gone = true;
    link->ours->attention = true;
  }
}

static DWORD WINAPI worker(void *unused) {
  (void)unused;
  for (UINT64 tick_at = 0;;) {
    WaitForSingleObject(wake_event, TICK_MILLISECONDS);
    LOCKED;
    if (GetTickCount64() >= tick_at) {
      tick();
      tick_at = GetTickCount64() + TICK_MILLISECONDS;
    }
    listeners_run();
    links_run(true);
    requests_publish();
  }
  return 0;
}

void worker_start(void) {
  wake_event = CreateEventA(NULL, FALSE, FALSE, name_of("wake", GetCurrentProcessId()).text);
  if (!wake_event || !CreateThread(NULL, 0, worker, NULL, 0, NULL))
    violation("CreateThread", "the stand-in cannot start its thread");
}

void worker_wake(void) {
  SetEvent(wake_event);
}

/* Frames are multiples of their header's size, and never wrap. */
static UINT64 size_of(const struct frame *frame) {
  return (2 * sizeof *frame + frame->length - 1) / sizeof *frame * sizeof *frame;
}

struct frame *ring_reserve(struct ring *ring, ULONG wanted) {
  UINT64 written = ring->written, consumed = ring->consumed, at = written % RING_BYTES;
  UINT64 room = min(RING_BYTES - (written - consumed), RING_BYTES - at);
  if (!room) return NULL;
  struct frame *frame = (void *)(ring->bytes + at);
  *frame = (struct frame){.length = (ULONG)min(min(wanted, RING_BYTES / 4), room - sizeof *frame)};
  return frame;
}

void ring_commit(struct ring *ring, const struct frame *frame) {
  ring->written += size_of(frame);
}

const struct frame *ring_peek(struct ring *ring) {
  UINT64 consumed = ring->consumed;
  return consumed == ring->written ? NULL : (void *)(ring->bytes + consumed % RING_BYTES);
}

void ring_consume(struct ring *ring, const struct frame *frame) {
  ring->consumed += size_of(frame);
}
