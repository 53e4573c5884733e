// Injected port and device faults. They affect this process's view of a device only.
#include <stdio.h>

#include "service/service.h"

static struct {
  enum { UNREAD, WAITING_FOR_RTS, TICKING, OVER } stage;
  bool removal;
  int device;
  uint64_t delay, due;
} planned;

static int device_named(const char *name) {
  for (int i = 0; name && i < DEVICES; i++) {
    if (!strcmp(name, devices[i].verbs.name)) return i;
  }
  return -1;
}

static void announce(int device, int type) {
  if (self.segment) self.segment->port_up[device] = port_is_up(device);
  EACH (at, &contexts) {
    struct context *context = OWNER(at, struct context, link);
    if (context->device != device || context->dead) continue;
    if (context->users) events_raise(&context->events, type, NULL, NULL);
    if (type == IBV_EVENT_DEVICE_FATAL) context_kill(context);
  }
}

static void set_port(int device, bool up) {
  if (devices[device].down == !up) return;
  devices[device].down = !up;
  announce(device, up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
}

static void set_present(int device, bool present) {
  if (devices[device].removed == !present) return;
  devices[device].removed = !present;
  announce(device, present ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_DEVICE_FATAL);
  if (!present) cm_device_removed(device);
}

EXPORT int softverbs_set_port(const char *name, int up) {
  LOCKED;
  int device = device_named(name);
  if (device < 0) return ENODEV;
  set_port(device, up);
  return 0;
}

EXPORT int softverbs_set_present(const char *name, int present) {
  LOCKED;
  int device = device_named(name);
  if (device < 0) return ENODEV;
  set_present(device, present);
  return 0;
}

int faults_configure(void) {
  const char *text = getenv("SOFTVERBS_FAULT");
  if (planned.stage != UNREAD || !text || !*text) return 0;
  char kind[16], name[16], millis[10], extra;
  if (sscanf(text, "%15[^:]:%15[^:]:%9[0-9]%c", kind, name, millis, &extra) != 3 ||
      (strcmp(kind, "port-down") && strcmp(kind, "remove")) || device_named(name) < 0) {
    explain(
        "SOFTVERBS_FAULT is \"%.100s\"; use port-down:DEVICE:MILLIS or remove:DEVICE:MILLIS, with "
        "soft0 or soft1",
        text);
    return EINVAL;
  }
  planned.stage = WAITING_FOR_RTS;
  planned.removal = !strcmp(kind, "remove");
  planned.device = device_named(name);
  planned.delay = atoi(millis) * MILLISECOND;
  return 0;
}

void faults_start_clock(void) {
  if (planned.stage != WAITING_FOR_RTS) return;
  planned.stage = TICKING;
  planned.due = now() + planned.delay;
  node_wake(self.segment);
}

// Returns when to call again.
uint64_t faults_run(uint64_t time) {
  if (planned.stage != TICKING) return UINT64_MAX;
  if (time < planned.due) return planned.due;
  planned.stage = OVER;
  (planned.removal ? set_present : set_port)(planned.device, false);
  return UINT64_MAX;
}
