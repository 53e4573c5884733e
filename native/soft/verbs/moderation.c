// Moderation: an armed queue's event waits for a count of completions, or for a period after the
// first of them.
#include "verbs/verbs.h"

static struct link waiting_cqs = EMPTY_LIST(waiting_cqs);

void moderation_reset(void) {
  list_init(&waiting_cqs);
}

int ibv_modify_cq(struct ibv_cq *verbs, struct ibv_modify_cq_attr *attr) {
  FALLIBLE(verbs->context);
  if (refused) return refused;
  if (!profile.moderation.max_cq_count) return EOPNOTSUPP;
  if (attr->attr_mask != IBV_CQ_ATTR_MODERATE ||
      attr->moderate.cq_period > profile.moderation.max_cq_period)
    return EINVAL;
  ((struct cq *)verbs)->moderation.setting = attr->moderate;
  return 0;
}

// Counts a completion that is due an event. A count or a period of 0 switches moderation off.
bool moderation_holds_back(struct cq *cq) {
  struct moderation *it = &cq->moderation;
  if (++it->completions >= it->setting.cq_count || !it->setting.cq_period) {
    moderation_clear(cq);
    return false;
  }
  if (it->completions == 1) {
    it->deadline = now() + it->setting.cq_period * MICROSECOND;
    list_append(&waiting_cqs, &it->link);
    node_retry_at(it->deadline);
  }
  return true;
}

void moderation_clear(struct cq *cq) {
  cq->moderation.completions = 0;
  list_remove(&cq->moderation.link);
}

void moderation_run(uint64_t time) {
  EACH (at, &waiting_cqs) {
    struct cq *cq = OWNER(at, struct cq, moderation.link);
    if (time < cq->moderation.deadline) {
      node_retry_at(cq->moderation.deadline);
    } else {
      moderation_clear(cq);
      cq_notify(cq);
    }
  }
}
