/* What the shared reference counting needs to know of WinVerbs. */
#include "standin.h"

bool is_removed(void *object) {
  const struct device *device = ancestor(object, DEVICE);
  return device && device->removed;
}

bool release_is_early(void *object) {
  return requests_outstanding(object) && !is_removed(object);
}

void *other_interface(struct object *object, REFIID iid) {
  bool plain = object->kind == QP && IsEqualGUID(iid, &IID_IWVQueuePair);
  return plain ? &((struct qp *)object)->plain : NULL;
}
