// Completion queues and their channels.
#include "verbs/verbs.h"

struct channel {
  struct ibv_comp_channel verbs;
  struct link link;
  struct event_queue events;
};

struct link channels = EMPTY_LIST(channels);

static uint64_t handles_used[MAX_CQ / 64];

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  FALLIBLE(context);
  if (refused) return null_with(refused);
  struct channel *channel = calloc(1, sizeof *channel);
  int error = channel ? events_open(&channel->events) : ENOMEM;
  if (error) {
    free(channel);
    return null_with(error);
  }
  channel->verbs = (struct ibv_comp_channel){.context = context, .fd = channel->events.fd};
  list_append(&channels, &channel->link);
  object_created(context);
  return &channel->verbs;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *verbs) {
  FALLIBLE(NULL);
  if (refused) return refused;
  if (verbs->refcnt) return EBUSY;
  struct channel *channel = (struct channel *)verbs;
  list_remove(&channel->link);
  events_close(&channel->events);
  object_destroyed(verbs->context);
  free(channel);
  return 0;
}

void channels_break(struct context *context) {
  EACH (at, &channels) {
    struct channel *channel = OWNER(at, struct channel, link);
    if (channel->verbs.context == &context->verbs) events_break(&channel->events);
  }
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq,
                            void **cq_context) {
  struct event *event = events_take(&((struct channel *)channel)->events);
  if (!event) return -1;
  *cq = event->object;
  *cq_context = (*cq)->cq_context;
  free(event);
  return 0;
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {
  ((struct cq *)cq)->unacked -= count;
}

static int free_handle(void) {
  for (size_t i = 0; i < COUNT(handles_used); i++) {
    if (~handles_used[i]) return i * 64 + __builtin_ctzll(~handles_used[i]);
  }
  return -1;
}

// Gives the queue a ring of at least `entries`, and moves the present ones over. Soft-RoCE rounds
// the size in the same way.
static int set_capacity(struct cq *cq, int entries) {
  if (entries < 1 || (uint32_t)entries > profile.max_cqe || (uint32_t)entries < cq->tail - cq->head)
    return EINVAL;
  uint32_t capacity = LESSER(power_of_two_from(entries + 1) - 1, profile.max_cqe);
  uint32_t mask = power_of_two_from(capacity) - 1;
  struct completion *ring = aligned_alloc(64, (mask + 1) * sizeof *ring);
  struct stamp *stamps = ring && cq->stamps ? calloc(mask + 1, sizeof *stamps) : NULL;
  if (!ring || (cq->stamps && !stamps)) {
    free(ring);
    return ENOMEM;
  }
  for (uint32_t i = cq->head; i != cq->tail; i++) {
    ring[i & mask] = cq->ring[i & cq->mask];
    if (stamps) stamps[i & mask] = cq->stamps[i & cq->mask];
  }
  free(cq->ring);
  free(cq->stamps);
  cq->ring = ring;
  cq->stamps = stamps;
  cq->mask = mask;
  cq->known_head = cq->head;
  cq->verbs.cqe = capacity;
  return 0;
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
                                    struct ibv_comp_channel *channel, int vector) {
  FALLIBLE(context);
  if (refused) return null_with(refused);
  if (vector != 0 || (channel && channel->context != context)) return null_with(EINVAL);
  int handle = free_handle();
  struct cq *cq = handle < 0 ? NULL : allocate_lines(sizeof *cq);
  int error = cq ? set_capacity(cq, entries) : ENOMEM;
  if (error) {
    free(cq);
    return null_with(error);
  }
  cq->verbs.context = context;
  cq->verbs.channel = channel;
  cq->verbs.cq_context = cq_context;
  cq->verbs.handle = handle;
  list_init(&cq->moderation.link);
  handles_used[handle / 64] |= UINT64_C(1) << handle % 64;
  self.segment->armed[handle] = UNARMED;
  if (channel) channel->refcnt++;
  object_created(context);
  return &cq->verbs;
}

EXPORT int ibv_resize_cq(struct ibv_cq *verbs, int entries) {
  FALLIBLE(verbs->context);
  if (refused) return refused;
  if (!profile.has_resize_cq) return EOPNOTSUPP;
  struct cq *cq = (struct cq *)verbs;
  lock_take(&cq->poll_lock);
  int error = set_capacity(cq, entries);
  lock_release(&cq->poll_lock);
  return error;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *verbs) {
  FALLIBLE(NULL);
  if (refused) return refused;
  struct cq *cq = (struct cq *)verbs;
  if (cq->users) return EBUSY;
  moderation_clear(cq);
  events_retire(&context_of(verbs->context)->events, &cq->unacked_async);
  if (verbs->channel) {
    events_retire(&((struct channel *)verbs->channel)->events, &cq->unacked);
    verbs->channel->refcnt--;
  }
  handles_used[verbs->handle / 64] &= ~(UINT64_C(1) << verbs->handle % 64);
  object_destroyed(verbs->context);
  free(cq->ring);
  free(cq->stamps);
  free(cq);
  return 0;
}

void completion_discard(const struct completion *completion) {
  if (completion->scattered) free(completion->scatter);
}

// Raises the event that the queue is armed for.
void cq_notify(struct cq *cq) {
  RELEASE(self.segment->armed[cq->verbs.handle], UNARMED);
  events_raise(&((struct channel *)cq->verbs.channel)->events, 0, cq, &cq->unacked);
}

// The rare steps of cq_push stay out of line, so that it saves no registers.
static __attribute__((noinline)) void overrun(struct cq *cq, const struct completion *completion) {
  if (!cq->overrun)
    events_raise(&context_of(cq->verbs.context)->events, IBV_EVENT_CQ_ERR, cq, &cq->unacked_async);
  cq->overrun = true;
  completion_discard(completion);
}

static __attribute__((noinline)) void notify_if_due(struct cq *cq, bool urgent) {
  if ((self.segment->armed[cq->verbs.handle] == ARMED || urgent) && !moderation_holds_back(cq))
    cq_notify(cq);
}

INLINE void publish(struct cq *cq, uint32_t tail, bool solicited) {
  RELEASE(cq->tail, tail + 1);
  if (cq->verbs.channel && self.segment->armed[cq->verbs.handle] != UNARMED)
    notify_if_due(cq, solicited || cq->ring[tail & cq->mask].wc.status);
}

static __attribute__((noinline)) void publish_stamped(struct cq *cq, uint32_t tail,
                                                      bool solicited) {
  cq->stamps[tail & cq->mask] = stamp_now();
  publish(cq, tail, solicited);
}

void cq_push(struct ibv_cq *verbs, const struct completion *completion, bool solicited) {
  struct cq *cq = (struct cq *)verbs;
  uint32_t tail = RELAXED(cq->tail), capacity = verbs->cqe;
  if (UNLIKELY(tail - cq->known_head >= capacity) &&
      tail - (cq->known_head = ACQUIRE(cq->head)) >= capacity) {
    overrun(cq, completion);
    return;
  }
  cq->ring[tail & cq->mask] = *completion;
  if (UNLIKELY(cq->stamps)) {
    publish_stamped(cq, tail, solicited);
  } else {
    publish(cq, tail, solicited);
  }
}

// Offers the queue pair's completions to `take`, newest first, and removes those that it accepts.
void cq_remove(struct ibv_cq *verbs, struct qp *qp,
               bool (*take)(struct qp *qp, const struct completion *completion)) {
  struct cq *cq = (struct cq *)verbs;
  lock_take(&cq->poll_lock);
  uint32_t kept = cq->tail;
  for (uint32_t i = cq->tail; i != cq->head;) {
    struct completion *completion = &cq->ring[--i & cq->mask];
    if (completion->wc.qp_num == qp->verbs.qp_num && take(qp, completion)) continue;
    cq->ring[--kept & cq->mask] = *completion;
    if (cq->stamps) cq->stamps[kept & cq->mask] = cq->stamps[i & cq->mask];
  }
  cq->head = kept;
  lock_release(&cq->poll_lock);
}

static bool discard(struct qp *qp, const struct completion *completion) {
  (void)qp;
  completion_discard(completion);
  return true;
}

// For a queue pair that is reset or destroyed. A NIC's provider removes its completions. With
// Soft-RoCE they stay, but no longer free its slots.
void cq_forget(struct qp *qp) {
  if (profile.cleans_cq && !is_instant(qp->verbs.context)) {
    cq_remove(qp->verbs.send_cq, qp, discard);
    cq_remove(qp->verbs.recv_cq, qp, discard);
    return;
  }
  struct cq *cq = (struct cq *)qp->verbs.send_cq;
  lock_take(&cq->poll_lock);
  if (qp->sends_retired != qp->sends_done) {
    for (uint32_t i = cq->head; i != cq->tail; i++) {
      if (cq->ring[i & cq->mask].sender == qp) cq->ring[i & cq->mask].sender = NULL;
    }
  }
  lock_release(&cq->poll_lock);
}

// Like mlx5, it copies to the posted address and does not ask whether that is still registered.
// Returns the completion's sender.
static __attribute__((noinline)) struct qp *scatter_copy(struct scatter *scatter) {
  struct qp *sender = scatter->sender;
  struct span from;
  span_of(&from, scatter->data, scatter->target.whole);
  span_copy(&scatter->target, &from, from.whole);
  free(scatter);
  return sender;
}

INLINE int take_completions(struct cq *cq, int capacity, struct ibv_wc *wc, struct stamp *stamps) {
  uint64_t due = RELAXED(next_retry);
  bool retry = due && now() >= due;
  if (retry || lanes_pending()) {
    device_enter();
    lanes_drain();
    if (retry) stalled_work_retry();
    device_leave();
  }
  if (RELAXED(cq->head) == RELAXED(cq->tail)) return 0;
  lock_take(&cq->poll_lock);
  uint32_t head = RELAXED(cq->head), tail = ACQUIRE(cq->tail);
  int count = 0;
  for (; count < capacity && head != tail; count++, head++) {
    struct completion *completion = &cq->ring[head & cq->mask];
    wc[count] = completion->wc;
    if (stamps && cq->stamps) stamps[count] = cq->stamps[head & cq->mask];
    struct qp *sender =
        UNLIKELY(completion->scattered) ? scatter_copy(completion->scatter) : completion->sender;
    if (sender) RELEASE(sender->sends_retired, completion->sends_retired);
  }
  RELEASE(cq->head, head);
  lock_release(&cq->poll_lock);
  return count;
}

bool cq_take(struct cq *cq, struct ibv_wc *wc, struct stamp *stamp) {
  return take_completions(cq, 1, wc, stamp);
}

static __attribute__((noinline)) int poll_slowly(struct cq *cq, int capacity, struct ibv_wc *wc) {
  return take_completions(cq, capacity, wc, NULL);
}

int cq_poll(struct ibv_cq *verbs, int capacity, struct ibv_wc *wc) {
  struct cq *cq = (struct cq *)verbs;
  if (RELAXED(cq->head) == RELAXED(cq->tail) && !lanes_pending() && !RELAXED(next_retry)) return 0;
  return poll_slowly(cq, capacity, wc);
}

int cq_arm(struct ibv_cq *cq, int solicited_only) {
  if (!cq->channel) return 0;
  device_enter();
  // What arrived before the call raises no event; what arrives during it must not be missed.
  lanes_drain();
  _Atomic uint8_t *armed = &self.segment->armed[cq->handle];
  if (*armed != ARMED) *armed = solicited_only ? ARMED_SOLICITED : ARMED;
  atomic_thread_fence(memory_order_seq_cst);
  lanes_drain();
  device_leave();
  return 0;
}
