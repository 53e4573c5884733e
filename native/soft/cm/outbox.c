// Carries the messages of a handshake to their processes, in order.
#include "cm/outbox.h"

struct letter {
  struct link link;
  struct message message;
};

// Messages wait here while a lane is full. Those for this process wait too, so that one id's
// handler never runs inside another's.
static struct link outbox = EMPTY_LIST(outbox);

void outbox_reset(void) {
  EACH (at, &outbox) free(OWNER(at, struct letter, link));
  list_init(&outbox);
}

// NULL if the process has gone.
struct peer *cm_process_of(const struct cm_end *end) {
  struct peer *peer = peer_at(end->slot);
  return peer && peer->segment->nonce == end->nonce ? peer : NULL;
}

// Returns false if the message must wait.
static bool transmit(const struct message *message) {
  struct peer *peer = cm_process_of(&message->to);
  if (peer == &self) {
    cm_deliver((const char *)message);
  } else if (peer) {
    if (!lane_has_room(peer, sizeof *message)) return false;
    char *data;
    struct record *record = lane_record(peer, sizeof *message, &data);
    memcpy(data, message, sizeof *message);
    record->kind = RECORD_CM;
    record->carried = sizeof *message;
    lane_publish(peer, record);
    node_wake(peer->segment);
  }
  return true;
}

void outbox_send(void) {
  static bool running;
  if (running || list_empty(&outbox)) return;
  running = true;
  bool blocked[SLOTS + 1] = {0};  // Keeps each process's messages in order.
  for (struct link *at = outbox.next, *next; at != &outbox; at = next) {
    struct letter *letter = OWNER(at, struct letter, link);
    bool *waits = &blocked[letter->message.to.slot];
    *waits = *waits || !transmit(&letter->message);
    next = at->next;  // Only now: a handler may have appended its answer.
    if (*waits) continue;
    list_remove(at);
    free(letter);
  }
  running = false;
  if (!list_empty(&outbox)) node_retry_at(now() + MILLISECOND);
}

void outbox_post(const struct message *message) {
  struct letter *letter = malloc(sizeof *letter);
  if (!letter) return;  // The other end's deadline covers a lost message.
  letter->message = *message;
  list_append(&outbox, &letter->link);
  outbox_send();
}
