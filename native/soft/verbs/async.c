// Asynchronous events of a device and its objects.
#include "verbs/verbs.h"

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *out) {
  struct event *event = events_take(&context_of(context)->events);
  if (!event) return -1;
  *out = (struct ibv_async_event){.element.qp = event->object, .event_type = event->type};
  if (event->type == IBV_EVENT_PORT_ACTIVE || event->type == IBV_EVENT_PORT_ERR)
    out->element.port_num = 1;
  free(event);
  return 0;
}

EXPORT void ibv_ack_async_event(struct ibv_async_event *event) {
  switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
      ((struct cq *)event->element.cq)->unacked_async--;
      break;
    case IBV_EVENT_SRQ_LIMIT_REACHED:
      ((struct srq *)event->element.srq)->unacked--;
      break;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
      ((struct qp *)event->element.qp)->unacked--;
      break;
  }
}
