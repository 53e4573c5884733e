/* The stand-in's objects. One lock guards them all; every function declared here expects it held,
 * except the methods (named as in the tables), which take it. */
#pragma once

#include "common.h"
#include "interfaces.h"

enum {
  ADAPTERS = 2,
  GIDS = 4,
  MAX_MTU = 2048, /* of mlx4 on RoCE */
  GRH = 40,
  PRIVATE_DATA = 56,
  DEFAULT_PKEY = 0xFFFF,
  MAX_24_BITS = 0xFFFFFF,
  MAX_WR = 16384,
  MAX_SGE = 32,
  MAX_INLINE = 512,
  MAX_CQ_ENTRIES = 1 << 20,
  MAX_READS = 16,
  MAX_REGIONS = 1 << 16,
  MAX_GROUPS = 16,
  MAX_MESSAGE = 1 << 30,
};

/* Kernel statuses that have no WV_ name. */
#define NT_NOT_FOUND ((HRESULT)0xC0000225)
#define NT_NOT_CONNECTED ((HRESULT)0xC0000184)
#define NT_NO_SUCH_DEVICE ((HRESULT)0xC000000E)
#define NT_SRQ_LIMIT ((HRESULT)0x101)
#define NT_CQ_ERROR ((HRESULT)0xC00000E9)
/* How a method reports any failed hardware verb. */
#define VERB_FAILED from_kernel(WV_UNSUCCESSFUL)

enum kind {
  PROVIDER,
  DEVICE,
  DOMAIN,
  CQ,
  SRQ,
  QP,
  ADDRESS_HANDLE,
  WINDOW,
  ENDPOINT,
  DATAGRAM_ENDPOINT,
  KINDS
};

#include "references.h"

struct adapter {
  NET64 guid;
  WV_GID gids[GIDS];
  UINT32 mtu; /* in use, which no query of the port gives */
  bool down;
};
struct provider {
  struct object base;
  HANDLE file;
};
struct device {
  struct object base;
  struct adapter *adapter;
  bool failed;
  bool removed; /* with no event: the driver has destroyed its objects, and forgotten it */
  DWORD events;
};
struct domain {
  struct object base;
  struct device *device;
};
struct address_handle {
  struct object base;
  WV_ADDRESS_VECTOR vector;
  ULONG_PTR key;
};

struct receive {
  UINT64 id;
  UINT32 count;
  WV_SGE list[MAX_SGE];
};

/* As on hardware, a request keeps its slot until its completion is polled. */
struct receive_queue {
  struct receive *ring;
  SIZE_T depth, max_sge, head, waiting, unpolled;
};

struct srq {
  struct object base;
  struct receive_queue queue;
  SIZE_T limit;
};

struct send {
  WV_SEND_REQUEST request;
  UINT64 length;
  WV_NETWORK_ROUTE route; /* of a datagram */
  union {
    WV_SGE list[MAX_SGE];
    char bytes[MAX_INLINE];
  };
};

enum stall { RUNNING, NO_RECEIVE, NO_ANSWER };

struct qp {
  struct object base;
  struct face plain; /* IWVQueuePair, a different pointer as in the real library */
  struct domain *domain;
  struct cq *send_cq, *receive_cq;
  struct srq *srq;
  void *context;
  WV_QP_ATTRIBUTES attributes;
  struct receive_queue receives;
  struct send *sends;
  UINT64 posted, executed, retired;
  bool ever_posted;
  enum stall stall;
  UINT64 give_up_at;
  WV_GID groups[MAX_GROUPS];
  int group_count;
};

struct entry {
  WV_COMPLETION completion;
  struct qp *qp;
  UINT64 retires;
};

struct cq {
  struct object base;
  struct entry *ring;
  SIZE_T size, head, count;
  WV_CQ_NOTIFY_TYPE armed; /* WvCqError when not armed */
  bool overrun;
};

/* object.c */
#define OVERLAPPED_METHODS                                               \
  UNKNOWN_METHODS, .CancelOverlappedRequests = CancelOverlappedRequests, \
                   .GetOverlappedResult = OverlappedResult
bool is_removed(void *object);

/* request.c */
enum wait {
  ANY_WAIT,
  SHORT_CALL,
  PORT_EVENT,
  CQ_EVENT,
  CQ_FAILURE,
  SRQ_LIMIT,
  CONNECT_REQUEST,
  HANDSHAKE,
  DISCONNECT_REPLY,
  PEER_DISCONNECT
};
struct request {
  struct request *next;
  void *owner;
  enum wait wait;
  OVERLAPPED *overlapped;
  DWORD *flags_out, flags;
  DWORD thread;    /* whose end cancels it, or 0 */
  UINT64 deadline; /* 0: none */
  HRESULT status;
  bool done;
};
HRESULT from_kernel(HRESULT status);
UINT64 microseconds(void);
void worker_start(void);
void worker_wake(void);
struct request *request_begin(void *owner, enum wait wait, OVERLAPPED *overlapped);
HRESULT request_return(struct request *request);
void request_finish(struct request *request, HRESULT status);
struct request *request_find(void *owner, enum wait wait);
void requests_finish(void *owner, enum wait wait, HRESULT status);
bool requests_outstanding(void *owner);
void requests_close_file(struct provider *provider);
HRESULT finish_now(void *owner, OVERLAPPED *overlapped, HRESULT status);
HRESULT finish_later(void *owner, OVERLAPPED *overlapped, HRESULT status);
HRESULT CancelOverlappedRequests(void *self);
HRESULT OverlappedResult(void *self, OVERLAPPED *overlapped, DWORD *bytes, BOOL wait);

/* For a method that needs a working adapter. */
#define VERB(call, device)                                      \
  do {                                                          \
    if ((device)->removed) return WV_NOT_FOUND;                 \
    if (injected(call) || (device)->failed) return VERB_FAILED; \
  } while (0)

/* address.c */
extern struct adapter adapters[ADAPTERS];
bool same_gid(const WV_GID *a, const WV_GID *b);
bool is_multicast(const WV_GID *gid);
bool gid_of(const SOCKADDR *address, WV_GID *gid);
bool is_wildcard(const WV_GID *gid);
struct adapter *adapter_with(const WV_GID *gid);
WV_DEVICE_ADDRESS device_address(const struct adapter *adapter);
bool vector_is_valid(const struct device *device, const WV_ADDRESS_VECTOR *vector);
IBAT_PATH path_between(const WV_GID *source, const WV_GID *destination);

/* device.c */
struct adapter *adapter_at(INT64 index, const char *call);
void describe_adapter(const struct adapter *adapter, WV_DEVICE_ATTRIBUTES *out);
struct device *device_new(struct provider *provider, struct adapter *adapter);

/* domain.c */
enum key_kind { LOCAL_KEY, REMOTE_KEY };
struct domain *domain_new(struct device *device);
void domain_deregister_all(void *domain);
bool access_is_valid(DWORD access);
bool region_allows(const struct domain *domain, enum key_kind kind, UINT32 key, UINT64 address,
                   UINT64 length, DWORD access);

/* cq.c */
struct cq *cq_new(struct device *device, SIZE_T size);
void cq_add(struct cq *cq, struct qp *qp, WV_COMPLETION completion, bool solicited);
void cq_forget(struct cq *cq, struct qp *qp);

/* receive.c */
void receive_queue_init(struct receive_queue *queue, SIZE_T depth, SIZE_T max_sge);
HRESULT receive_queue_add(struct receive_queue *queue, UINT64 id, const WV_SGE *list, SIZE_T count);
struct receive_queue *receives_of(struct qp *qp);
const struct receive *receive_take(struct qp *qp);
HRESULT CreateSharedReceiveQueue(void *self, SIZE_T depth, SIZE_T max_sge, SIZE_T limit,
                                 void **out);

/* qp.c */
HRESULT CreateConnectQueuePair(void *self, WV_QP_CREATE *create, void **out);
HRESULT CreateDatagramQueuePair(void *self, WV_QP_CREATE *create, void **out);
bool qp_modify(struct qp *qp, const WV_QP_ATTRIBUTES *wanted, DWORD options);
int qp_group_index(const struct qp *qp, const WV_GID *gid);
HRESULT QueryQueuePair(void *self, WV_QP_ATTRIBUTES *out);
HRESULT ModifyQueuePair(void *self, WV_QP_ATTRIBUTES *wanted, DWORD options,
                        OVERLAPPED *overlapped);
HRESULT AttachMulticast(void *self, WV_GID *gid, NET16 lid, OVERLAPPED *overlapped);
HRESULT DetachMulticast(void *self, WV_GID *gid, NET16 lid, OVERLAPPED *overlapped);

/* post.c */
extern const IWVQueuePair plain_qp_methods;
extern const IWVConnectQueuePair connect_qp_methods;
extern const IWVDatagramQueuePair datagram_qp_methods;

/* transfer.c */
void qp_run(struct qp *qp);
void qp_fail(struct qp *qp);
bool retry_stalled(void);

/* endpoint.c */
void *endpoint_new(struct provider *provider);
void endpoint_cancel(void *endpoint);
void endpoint_lose_request(const struct request *request);
void endpoints_lose(const struct adapter *adapter);
