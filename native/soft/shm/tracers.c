// Which other processes may copy to and from this one. With Yama at 1 the kernel allows that only
// to ancestors and to one declared process with its descendants, or else to all. So a process
// declares the peer of its connected queue pairs, and opens up to all only while it has several.
#include <sys/prctl.h>

#include "shm/shm.h"

// For each slot, its holder and the number of queue pairs that are connected to it.
static struct {
  uint64_t nonce;
  long users;
} admitted[SLOTS + 1];

static unsigned long declared;  // 0, a pid, or PR_SET_PTRACER_ANY.

// Also withdraws the permission of peers that have died.
void tracers_update(void) {
  unsigned long needed = 0;
  for (uint32_t slot = 0; slot < SLOTS; slot++) {
    struct peer *peer = peers[slot];
    if (!admitted[slot].users || !peer || !peer_alive(peer) ||
        peer->segment->nonce != admitted[slot].nonce)
      continue;
    unsigned long pid = peer->segment->pid;
    if (peer->segment->pid != self.segment->pid)
      needed = !needed || needed == pid ? pid : PR_SET_PTRACER_ANY;
  }
  if (needed != declared) prctl(PR_SET_PTRACER, needed, 0, 0, 0);  // Fails only without Yama.
  declared = needed;
}

// Admits the slot's holder. Returns what tracer_release needs, or 0 if there is nobody to admit.
uint64_t tracer_admit(uint32_t slot) {
  struct peer *peer = peer_at(slot);
  if (!peer || peer == &self) return 0;
  if (admitted[slot].nonce != peer->segment->nonce) admitted[slot].users = 0;
  admitted[slot].nonce = peer->segment->nonce;
  if (!admitted[slot].users++) tracers_update();
  return admitted[slot].nonce;
}

void tracer_release(uint32_t slot, uint64_t nonce) {
  if (nonce && admitted[slot].nonce == nonce && !--admitted[slot].users) tracers_update();
}

// For the child of a fork, which inherits no declaration.
void tracers_reset(void) {
  memset(admitted, 0, sizeof admitted);
  declared = 0;
}
