// Type 2 memory windows.
#include "verbs/verbs.h"

struct window {
  struct ibv_mw verbs;
  struct region *region;  // NULL while unbound.
  struct qp *qp;
};

struct ibv_mw *ibv_alloc_mw(struct ibv_pd *pd, int type) {
  FALLIBLE(pd->context);
  if (refused) return null_with(refused);
  if (type != IBV_MW_TYPE_2 || !(profile.flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B))
    return null_with(EOPNOTSUPP);
  struct window *window = calloc(1, sizeof *window);
  struct key *key = window ? key_allocate(KEY_WINDOW, pd, window) : NULL;
  if (!key) {
    free(window);
    return null_with(ENOMEM);
  }
  window->verbs = (struct ibv_mw){pd->context, pd, key->value, key->value >> 8, type};
  ((struct domain *)pd)->users++;
  object_created(pd->context);
  return &window->verbs;
}

static void unbind(struct window *window) {
  if (window->region && !context_of(window->verbs.context)->dead) {
    window->region->windows--;
    window->qp->windows--;
  }
  window->region = NULL;
}

int ibv_dealloc_mw(struct ibv_mw *mw) {
  FALLIBLE(NULL);
  if (refused) return refused;
  key_free(&self.segment->keys[mw->handle]);
  unbind((struct window *)mw);
  ((struct domain *)mw->pd)->users--;
  object_destroyed(mw->context);
  free(mw);
  return 0;
}

int window_bind_type1(struct ibv_qp *qp, struct ibv_mw *mw, void *bind) {
  (void)qp, (void)mw, (void)bind;
  return EOPNOTSUPP;
}

// Returns a completion status. It goes by keys, since the objects may be gone by now.
int window_bind(struct qp *qp, uint32_t window_key, uint32_t region_key,
                const struct ibv_send_wr *wr) {
  const struct ibv_mw_bind_info *bind = &wr->bind_mw.bind_info;
  struct key *key = key_at(self.segment, window_key), *parent = key_find(self.segment, region_key);
  if (key->kind != KEY_WINDOW || key->value != window_key || key->domain != qp->shared->domain)
    return IBV_WC_MW_BIND_ERR;
  struct window *window = key->object;
  bool writes = bind->mw_access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
  if (window->region || !bind->length || !parent || parent->kind != KEY_REGION ||
      parent->domain != key->domain || !(parent->access & IBV_ACCESS_MW_BIND) ||
      parent->access & IBV_ACCESS_ZERO_BASED ||
      (writes && !(parent->access & IBV_ACCESS_LOCAL_WRITE)) ||
      !key_covers(parent, bind->addr, bind->length)) {
    return IBV_WC_MW_BIND_ERR;
  }
  window->region = parent->object;
  window->region->windows++;
  window->qp = qp;
  qp->windows++;
  key->value = (key->value & ~0xffu) | (wr->bind_mw.rkey & 0xff);
  key->access = bind->mw_access_flags;
  key->qp_num = qp->verbs.qp_num;
  key->iova = bind->mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : bind->addr;
  key->may_fault = parent->may_fault;
  key->length = bind->length;
  key->address = parent->address + (bind->addr - parent->iova);
  RELEASE(key->live, key->value);
  return IBV_WC_SUCCESS;
}

bool window_can_invalidate(struct segment *segment, uint32_t value) {
  struct key *key = key_find(segment, value);
  return key && key->kind == KEY_WINDOW;
}

// A remote initiator has already cleared `live` by the time its record leads here.
void window_invalidate(uint32_t value) {
  struct key *key = key_at(self.segment, value);
  if (key->kind != KEY_WINDOW || key->value != value) return;
  key->live = 0;
  unbind(key->object);
}
