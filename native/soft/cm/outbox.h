// The messages of a handshake, and the queue that they leave through.
#pragma once

#include "cm/cm.h"

enum kind { REQUEST, REPLY, READY, REJECT, UNREACHABLE, DISCONNECT };

struct message {
  enum kind kind;
  int reason;
  struct cm_end from, to;  // to.id is 0 until the sender has learnt it.
  union ip_address source, destination;
  uint8_t length;
  char data[MAX_DATA];
};

void outbox_post(const struct message *message);
void outbox_send(void);
void outbox_reset(void);
struct peer *cm_process_of(const struct cm_end *end);
