/* The stand-in's objects. One lock guards them all; every function declared here expects it held,
 * except the methods (named as in the tables), which take it. */
#pragma once

#include "common.h"
#include "interfaces.h"

enum {
  ADAPTERS = 2,
  MAX_DEPTH = 16384, /* of both queues, since Microsoft's programs give both the same */
  MAX_INITIATOR_SGE = 16,
  MAX_RECEIVE_SGE = 12,
  MAX_READ_SGE = 8,
  MAX_INLINE = 512,
  MAX_CQ_DEPTH = 1 << 20,
  MAX_INBOUND_READS = 32,
  MAX_OUTBOUND_READS = 16,
  MAX_TRANSFER = 1 << 30,
  CALLER_DATA = 56,
  CALLEE_DATA = 148,
};

/* Whether to behave as the open ConnectX provider does, where it differs from the documentation. */
extern bool mx;
/* Whether short calls and cancels end on another thread, and some calls take a second step. */
extern bool late;

enum kind { PROVIDER, ADAPTER, CQ, SRQ, REGION, WINDOW, QP, CONNECTOR, LISTENER, KINDS };

#include "references.h"

struct adapter {
  struct object base;
  int index;
  bool removed;
};

struct receive {
  void *context;
  ULONG count;
  ND2_SGE list[MAX_RECEIVE_SGE];
};

/* A request keeps its slot until its result is polled. */
struct receive_queue {
  struct receive *ring;
  ULONG depth, max_sge, head, waiting, unpolled;
};

struct srq {
  struct object base;
  struct receive_queue queue;
  ULONG threshold;
};

/* A request of the initiator queue. */
struct work {
  ND2_REQUEST_TYPE type;
  void *context;
  ULONG flags, count, length;
  UINT32 token;
  UINT64 address;
  union {
    ND2_SGE list[MAX_INITIATOR_SGE];
    char bytes[MAX_INLINE];
  };
};

struct qp {
  struct object base;
  struct cq *receive_cq, *initiator_cq;
  struct srq *srq;
  void *context;
  struct receive_queue receives;
  struct work *work;
  ULONG depth, max_sge, max_inline;
  UINT64 posted, sent, completed, retired;    /* counts of requests, each at most the one before */
  ULONG sent_bytes, read_bytes, served_bytes; /* of the requests that are under way */
  struct receive filling;                     /* by a send that has begun to arrive */
  bool is_filling, connected, failed;
  ULONG inbound, outbound;
  UINT64 give_up_at; /* on a peer that has stopped, or 0 */
  struct connector *connector;
};

enum connector_state {
  FRESH,
  BOUND,
  OFFERED,    /* passed to GetConnectionRequest */
  REQUESTED,  /* passive: to accept or reject */
  ACCEPTING,  /* passive: waits for the peer's CompleteConnect */
  CONNECTING, /* active: waits for the reply */
  REPLIED,    /* active: to complete or reject */
  REFUSED,    /* active: only the rejection's data is left */
  CONNECTED,
  DISCONNECTING,
  SPENT,
};

struct connector {
  struct object base;
  enum connector_state state;
  SOCKADDR_INET local, remote;
  struct port_claim *port;
  struct link *link;
  struct qp *qp;
  struct request *offer; /* while OFFERED */
  UINT64 deadline;       /* of an Accept or a Disconnect, or 0 */
};

/* object.c */
/* Returns the adapter that made an object, or is it. */
struct adapter *adapter_of(const void *object);
/* For a method that needs a working adapter. */
#define VERB(call, object)                                     \
  do {                                                         \
    if (adapter_of(object)->removed) return ND_DEVICE_REMOVED; \
    FALLIBLE(call, ND_INSUFFICIENT_RESOURCES);                 \
  } while (0)
#define OVERLAPPED_METHODS                                               \
  UNKNOWN_METHODS, .CancelOverlappedRequests = CancelOverlappedRequests, \
                   .GetOverlappedResult = OverlappedResult
/* How the objects of one interface are made. Those with a file are the overlapped ones. */
struct class {
  enum kind kind;
  SIZE_T size;
  const void *methods;
  const GUID *iid;
  bool has_file;
  void (*destroy)(void *self);
};
HRESULT instance_new(const struct class *class, struct adapter *adapter, REFIID iid, HANDLE file,
                     void **out);
HRESULT GetNotifyAffinity(void *self, USHORT *group, KAFFINITY *affinity);
/* Answers a method that has a size in and out. */
HRESULT copy_out(void *out, ULONG *bytes, const void *value, ULONG size);

/* request.c */
enum wait {
  ANY_WAIT,
  SHORT_CALL,
  NOTIFY,
  NOTIFY_ERROR,
  CONNECT_REQUEST,
  HANDSHAKE,
  DISCONNECT_REPLY,
  PEER_DISCONNECT
};
struct request {
  struct request *next;
  struct object *owner;
  enum wait wait;
  OVERLAPPED *overlapped;
  DWORD thread; /* whose end cancels it, or 0 */
  HRESULT status;
  bool done;        /* it has its status */
  bool published;   /* its OVERLAPPED says so */
  bool second_step; /* GetOverlappedResult will answer ND_PENDING once more */
};
void check_overlapped(const OVERLAPPED *overlapped, const char *call);
struct request *request_begin(void *owner, enum wait wait, OVERLAPPED *overlapped);
void request_finish(struct request *request, HRESULT status);
struct request *request_find(void *owner, enum wait wait);
void requests_finish(void *owner, enum wait wait, HRESULT status);
bool requests_outstanding(void *owner);
void requests_publish(void);
/* The result of a short call that has succeeded. */
HRESULT short_call(void *owner, OVERLAPPED *overlapped);
HRESULT CancelOverlappedRequests(void *self);
HRESULT OverlappedResult(void *self, OVERLAPPED *overlapped, BOOL wait);

/* adapter.c */
/* Returns the index of the adapter that has an address, or -1. */
int adapter_with(const SOCKADDR_INET *address);
bool read_address(const SOCKADDR *address, ULONG bytes, SOCKADDR_INET *out);
ULONG address_size(const SOCKADDR_INET *address);
/* Replaces a wildcard with the adapter's address of that family. */
void resolve_wildcard(const struct adapter *adapter, SOCKADDR_INET *address);

/* memory.c */
HRESULT CreateMemoryRegion(void *self, REFIID iid, HANDLE file, void **out);
HRESULT CreateMemoryWindow(void *self, REFIID iid, void **out);
bool allows_local(const struct qp *qp, const ND2_SGE *piece, ULONG flags);
bool allows_remote(const struct qp *qp, UINT32 token, UINT64 address, ULONG length, ULONG flags);
HRESULT window_bind(struct qp *qp, void *window, void *region, UINT64 start, UINT64 length,
                    ULONG flags);
HRESULT window_invalidate(struct qp *qp, void *window);

/* cq.c */
HRESULT CreateCompletionQueue(void *self, REFIID iid, HANDLE file, ULONG depth, USHORT group,
                              KAFFINITY affinity, void **out);
void cq_add(struct cq *cq, struct qp *qp, ND2_RESULT result, bool solicited);
void cq_detach(struct cq *cq, struct qp *qp);

/* receive.c */
HRESULT CreateSharedReceiveQueue(void *self, REFIID iid, HANDLE file, ULONG depth, ULONG sges,
                                 ULONG threshold, USHORT group, KAFFINITY affinity, void **out);
void receive_queue_init(struct receive_queue *queue, ULONG depth, ULONG max_sge);
HRESULT receive_queue_add(struct receive_queue *queue, void *context, const ND2_SGE *list,
                          ULONG count);
struct receive_queue *receives_of(struct qp *qp);
bool receive_take(struct qp *qp, struct receive *out);

/* qp.c */
HRESULT CreateQueuePair(void *self, REFIID iid, void *receive_cq, void *initiator_cq, void *context,
                        ULONG receive_depth, ULONG initiator_depth, ULONG receive_sges,
                        ULONG initiator_sges, ULONG inline_bytes, void **out);
HRESULT CreateQueuePairWithSrq(void *self, REFIID iid, void *receive_cq, void *initiator_cq,
                               void *shared, void *context, ULONG initiator_depth,
                               ULONG initiator_sges, ULONG inline_bytes, void **out);

/* transfer.c */
void qp_run(struct qp *qp);
void qp_fail(struct qp *qp);

/* connector.c */
HRESULT CreateConnector(void *self, REFIID iid, HANDLE file, void **out);
void connector_run(struct connector *connector);
void connector_take_request(struct connector *connector, struct link *link);
void connector_leave(struct connector *connector);

/* listener.c */
HRESULT CreateListener(void *self, REFIID iid, HANDLE file, void **out);
void listeners_run(void);
void listener_cancel(const struct request *request);
