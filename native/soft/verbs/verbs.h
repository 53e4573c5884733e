// The devices, the profiles and every verb. The device's lock guards all of it, unless a comment
// says otherwise.
#pragma once

#include "entry/entry.h"

// ---- profile.c, device.c

struct profile {
  uint32_t qp_types, opcodes;  // One bit for each that exists.
  uint32_t max_wr, max_cqe, max_sge, max_sge_rd, max_inline, max_rd_atomic;
  int oversize_error;     // From a post with too many segments or too much inline data.
  uint8_t scatter_bytes;  // Receives and reads up to this size are copied inside ibv_poll_cq.
  bool iwarp, has_srq, has_query_qp, has_resize_cq;
  bool cleans_cq;       // A reset or destroyed queue pair's completions leave their queues.
  bool ignores_inline;  // IBV_SEND_INLINE has no effect, so the data needs a valid key.
  bool drains_srq_late, refuses_posts_in_error, reports_local_errors_as_flushes;
  void (*grant)(struct ibv_qp_cap *cap);  // Turns what was asked for into what is granted.
  const char *name;
  uint32_t vendor_id, part_id, flags;
  int node_type, transport, link_layer;
  bool roce;             // It has a table of GIDs that follow IP addresses. Others have one GID.
  bool lacks_cm;         // No address leads to it.
  uint32_t builders[3];  // The IBV_QP_EX_WITH flags of RC, UC and UD; 0 if there is no ibv_qp_ex.
  int full_batch_error;  // From wr_complete, when the batch does not fit in the queue.
  bool has_cq_ex, has_dma_buf, has_multicast;
  uint64_t clock_khz, clock_mask;  // 0 if there are no timestamps.
  struct ibv_cq_moderation_caps moderation;
  struct ibv_odp_caps paging;
};

// Changes only while the process has no object, so it needs no lock.
extern struct profile profile;

int profile_check(void);

// cxgb4 returns negative errno values from its post calls.
static inline int post_error(int error) {
  return profile.iwarp ? -error : error;
}

enum { GIDS = 2, GID_TABLE = 8, ANY_DEVICE = DEVICES, NO_DEVICE };

struct device {
  struct ibv_device verbs;
  bool removed, down;
};

extern struct device devices[DEVICES];
extern struct link contexts;

static inline bool port_is_up(int device) {
  return !devices[device].removed && !devices[device].down;
}

struct context *context_for_cm(int device);
void context_retain(struct context *context);
void context_release(struct context *context);
void context_kill(struct context *context);
void object_created(struct ibv_context *context);
void object_destroyed(struct ibv_context *context);
union ibv_gid device_gid(int device, int index);
int device_with_gid(const union ibv_gid *gid);

// ---- memory.c, unpinned.c, pages.c, span.c, window.c

struct domain {
  struct ibv_pd verbs;
  long users;
};

struct region {
  struct ibv_mr verbs;
  long long pinned;
  long windows;
  struct iovec mapping;  // The device's own view of a dma-buf.
};

// A scatter list as addresses. After a bad entry, `whole` and `reach` fall short of the length
// wanted: `whole` counts the good entries, and `reach` adds the part of the bad one that is in
// range.
struct span {
  int count;
  bool may_fault;
  uint64_t whole, reach;
  struct iovec parts[MAX_SGE];
};

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context);
int ibv_dealloc_pd(struct ibv_pd *pd);
extern long regions_that_may_fault;

bool pages_fault_in(uintptr_t start, size_t bytes, bool writable);
bool range_fault_in(struct iovec range, bool writable);
int region_check_rights(unsigned access);
struct region *region_create(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                             unsigned access, bool may_fault);
int ibv_advise_mr(struct ibv_pd *pd, int advice, uint32_t flags, struct ibv_sge *list,
                  uint32_t count);
bool pages_are_anonymous(uintptr_t start, size_t bytes);
void keys_reset(void);
struct key *key_allocate(enum key_kind kind, struct ibv_pd *pd, void *object);
void key_free(struct key *key);
void span_resolve(struct span *span, struct segment *segment, uint32_t domain,
                  const struct ibv_sge *sge, int count, uint32_t access, uint64_t wanted);
bool span_copy_parts(const struct span *to, const struct span *from, uint64_t bytes);

static inline struct key *key_at(struct segment *segment, uint32_t value) {
  return &segment->keys[(value >> 8) % MAX_KEYS];
}

static inline struct key *key_find(struct segment *segment, uint32_t value) {
  struct key *key = key_at(segment, value);
  return value && ACQUIRE(key->live) == value ? key : NULL;
}

static inline bool key_covers(const struct key *key, uint64_t iova, uint64_t length) {
  return iova >= key->iova && length <= key->length && iova - key->iova <= key->length - length;
}

static inline void span_of(struct span *span, void *address, size_t length) {
  span->count = 1;
  span->may_fault = false;
  span->whole = span->reach = length;
  span->parts[0] = (struct iovec){address, length};
}

// Both spans are in this process and reach at least `bytes`. Returns false if a page is gone.
static inline bool span_copy(const struct span *to, const struct span *from, uint64_t bytes) {
  if (UNLIKELY(to->count != 1 || from->count != 1 || to->may_fault || from->may_fault || !bytes))
    return span_copy_parts(to, from, bytes);
  memmove(to->parts[0].iov_base, from->parts[0].iov_base, bytes);
  return true;
}

struct qp;
struct ibv_mw *ibv_alloc_mw(struct ibv_pd *pd, int type);
int ibv_dealloc_mw(struct ibv_mw *mw);
int window_bind_type1(struct ibv_qp *qp, struct ibv_mw *mw, void *bind);
int window_bind(struct qp *qp, uint32_t window_key, uint32_t region_key,
                const struct ibv_send_wr *wr);
bool window_can_invalidate(struct segment *segment, uint32_t value);
void window_invalidate(uint32_t value);

// ---- cq.c, cq_ex.c, moderation.c

// Data that waits in a completion, until the poll copies it to its buffer.
struct scatter {
  struct qp *sender;
  struct span target;
  char data[MAX_SCATTER];
};

struct completion {
  struct ibv_wc wc;
  union {
    struct qp *sender;        // Polling a send's completion frees its slots, as on hardware.
    struct scatter *scatter;  // If `scattered`. The completion owns it.
  };
  uint32_t sends_retired;
  bool scattered;
};

struct stamp {
  uint64_t ticks, wall_clock;
};

// The completion that ibv_start_poll or ibv_next_poll gave last. The lock is held until
// ibv_end_poll. The caller may post meanwhile, so nothing else in the device takes it.
struct cursor {
  struct lock lock;
  struct ibv_wc wc;
  struct stamp stamp;
};

struct moderation {
  struct ibv_moderate_cq setting;
  uint32_t completions;  // Those that wait for an event.
  uint64_t deadline;
  struct link link;
};

struct cq {
  union {
    struct ibv_cq verbs;
    struct ibv_cq_ex extended;
  };
  struct completion *ring;
  struct stamp *stamps;  // One for each entry of the ring, or NULL.
  uint32_t mask;
  long users;
  _Atomic uint32_t unacked, unacked_async;
  LINE _Atomic uint32_t tail;
  uint32_t known_head;
  bool overrun;
  // Pollers take this lock alone, and own the head.
  LINE struct lock poll_lock;
  _Atomic uint32_t head;
  LINE struct cursor cursor;
  struct moderation moderation;
};

extern struct link channels;

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context);
int ibv_destroy_comp_channel(struct ibv_comp_channel *channel);
struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
                             struct ibv_comp_channel *channel, int vector);
int ibv_destroy_cq(struct ibv_cq *cq);
void cq_push(struct ibv_cq *cq, const struct completion *completion, bool solicited);
void completion_discard(const struct completion *completion);
void cq_remove(struct ibv_cq *cq, struct qp *qp,
               bool (*take)(struct qp *qp, const struct completion *completion));
void cq_forget(struct qp *qp);
int cq_poll(struct ibv_cq *cq, int capacity, struct ibv_wc *wc);
int cq_arm(struct ibv_cq *cq, int solicited_only);
void channels_break(struct context *context);
bool cq_take(struct cq *cq, struct ibv_wc *wc, struct stamp *stamp);
void cq_notify(struct cq *cq);

struct ibv_cq_ex *ibv_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init);
int ibv_query_rt_values_ex(struct ibv_context *context, struct ibv_values_ex *values);
struct stamp stamp_now(void);

int ibv_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
bool moderation_holds_back(struct cq *cq);
void moderation_clear(struct cq *cq);
void moderation_run(uint64_t time);
void moderation_reset(void);

// ---- Queue pairs and their traffic: qp*.c, receive.c, srq.c, send.c, retry.c, responder.c,
// transfer.c, delayed.c, datagram.c

struct rq {
  struct shared_rq *shared;
  uint32_t offset, depth, max_sge, posted, completed;
};

struct srq {
  struct ibv_srq verbs;
  struct rq rq;
  long users;
  struct qp *newest_user;
  _Atomic uint32_t unacked;
};

struct qp {
  union {
    struct ibv_qp verbs;
    struct ibv_qp_ex extended;
  };
  struct ibv_qp_attr attr;  // attr.qp_state is the true state; verbs.state is the caller's cache.
  struct shared_qp *shared;
  struct rq own_rq, *rq;
  bool signal_all, flushed;
  int dest_device;
  uint64_t dest_nonce;
  uint64_t admitted_nonce;  // From tracer_admit, while the queue pair answers another process.
  uint32_t sends_posted, sends_done;
  _Atomic uint32_t sends_retired, unacked;
  struct waiting_send *first_waiting, *last_waiting;
  int stall_cause;
  uint64_t stalled_since, retry_time;
  struct link stalled, failing;
  struct link delayed;
  uint64_t delayed_since;
  struct pending_read *first_read, *last_read;
  uint32_t pending_reads;
  struct late_receive *late_receives;
  bool draining;
  uint32_t stream;  // iWARP: the number of the id whose connection it uses, or 0.
  long windows;
  struct ibv_qp **cm_reference;
  struct batch *batch;  // Only an extended queue pair has one.
};

// What an attempt to send gives, when it is not a completion status.
enum {
  NO_ANSWER = -1,  // The target is absent, or not connected to this queue pair.
  NOT_READY = -2,  // The target has no receive.
  CONGESTED = -3,  // The target's lane is full or busy.
  HELD = -4,       // A read or atomic on a queue pair that allows none; it waits for ever.
  REVOKED = -5,    // The target cancelled the visit, which must start again.
  PENDING = -6,    // Accepted; delayed.c completes it later.
};
enum { UNREACHABLE_MEMORY = 1 };  // From span_transfer.
enum { MULTICAST_QP = 0xffffff };

struct request {
  const struct ibv_send_wr *wr;
  uint64_t length;
  uint8_t rnr_timer;  // The responder's, after NOT_READY.
  struct scatter *scatter;
  struct span local;
};

struct address {
  struct ibv_ah verbs;
  struct ibv_ah_attr attr;
};

struct taken_receive {
  uint64_t wr_id, capacity;
  uint32_t count;
  struct ibv_sge sge[MAX_SGE];
};

// Whether the provider refuses a request that it would otherwise flush. cxgb4 sees the true state,
// and mana only the one that its caller last set.
static inline bool refuses_posts(const struct qp *qp) {
  return UNLIKELY(profile.refuses_posts_in_error) &&
         (profile.iwarp ? qp->attr.qp_state : qp->verbs.state) == IBV_QPS_ERR;
}

extern struct qp *qps[MAX_QP];
extern bool streams_broken;  // An iWARP queue pair has stopped, and its connection must end.

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
struct ibv_qp *ibv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init);
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int ibv_destroy_qp(struct ibv_qp *qp);
void qp_start_stream(struct qp *qp, const struct ibv_qp_attr *attr);
void qp_open(struct qp *qp);
void qp_release_peer(struct qp *qp);
void qp_fail(struct qp *qp);
void qp_clear(struct qp *qp);
void qp_raise(struct qp *qp, int type);

int rq_create(struct rq *rq, struct ibv_pd *pd, uint32_t depth, uint32_t max_sge);
void rq_destroy(struct rq *rq);
bool rq_read(struct shared_rq *rq, struct taken_receive *receive, bool take);
int receive_post(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int receive_post_shared(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
void receive_complete(struct qp *qp, struct completion *completion, bool solicited);
void receives_flush(struct qp *qp, bool report);

extern const uint8_t completion_opcodes[16];
int send_post(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int send_post_all(struct qp *qp, const struct ibv_send_wr *first);
void send_report(struct qp *qp, const struct ibv_send_wr *wr, uint64_t length, int status,
                 struct scatter *scatter);
void sends_resume(struct qp *qp);
void sends_flush(struct qp *qp, bool report);

int send_stall(struct qp *qp, const struct request *request, int cause);
void stalled_work_reset(void);
void stalled_work_retry(void);

int span_transfer_remote(struct peer *peer, const struct span *here, const struct span *there,
                         uint64_t bytes, bool outward);
int place_earlier_sends(struct peer *peer);
int responder_visit(struct qp *qp, struct request *request);

int read_start(struct qp *qp, struct request *request);
bool reads_failed(const struct qp *qp);
void reads_finish(struct qp *qp, bool report);
void drain_start(struct qp *qp);
void delayed_run(uint64_t time);
void delayed_discard(struct qp *qp);
void delayed_reset(void);

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid);
int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid);
int address_check(const struct ibv_ah_attr *attr);
int datagram_send(struct qp *qp, const struct ibv_ah_attr *path, struct request *request);
void datagram_deliver(struct qp *qp, const struct record *record, const char *data);
bool groups_release(struct qp *qp);
void groups_reset(void);

void instant_install(struct ibv_context_ops *ops);

static inline bool is_instant(const struct ibv_context *context) {
  return context->ops.poll_cq != cq_poll;
}
