/* The states of a connect endpoint, and what it keeps in each. */
#pragma once
#include "standin.h"

enum state {
  FRESH,
  BOUND,
  LISTENING,
  OFFERED,    /* passed to GetRequest */
  REQUESTED,  /* passive: to accept or reject */
  ACCEPTING,  /* passive: waits for the active side's Accept */
  CONNECTING, /* active: waits for the reply */
  REPLIED,    /* active: to accept or reject */
  CONNECTED,
  CLOSED,
};

struct endpoint {
  struct object base;
  enum state state;
  WV_CONNECT_ATTRIBUTES attributes; /* Param is what the peer sent */
  WV_CONNECT_PARAM sent;
  WV_GID local, remote;
  bool owns_port, has_route, peer_left;
  bool deaf; /* a listener whose requests go to an endpoint that nobody waits on */
  struct qp *qp;
  struct endpoint *peer;
  struct endpoint *listener; /* while OFFERED, or CONNECTING with no peer yet */
  struct request *offer;     /* while OFFERED */
  UINT64 ticket;             /* the order of arrival at the listener */
};
