/* How objects are made, and what the shared reference counting needs to know of them. */
#include "standin.h"

HRESULT instance_new(const struct class *class, struct adapter *adapter, REFIID iid, HANDLE file,
                     void **out) {
  if (!IsEqualGUID(iid, class->iid)) return E_NOINTERFACE;
  HANDLE process = GetCurrentProcess(), own = NULL;
  if (class->has_file &&
      !DuplicateHandle(process, file, process, &own, 0, FALSE, DUPLICATE_SAME_ACCESS))
    return ND_INVALID_HANDLE;
  struct object *object =
      object_new(class->size, class->kind, class->methods, class->iid, adapter, class->destroy);
  object->file = own;
  *out = object;
  return ND_SUCCESS;
}

struct adapter *adapter_of(const void *object) {
  return ancestor((void *)object, ADAPTER);
}

bool release_is_early(void *object) {
  return requests_outstanding(object);
}

void *other_interface(struct object *object, REFIID iid) {
  return object->file && IsEqualGUID(iid, &IID_IND2Overlapped) ? object : NULL;
}

HRESULT GetNotifyAffinity(void *self, USHORT *group, KAFFINITY *affinity) {
  METHOD(object, object, KINDS);
  *group = 0;
  *affinity = 1;
  return ND_SUCCESS;
}

HRESULT copy_out(void *out, ULONG *bytes, const void *value, ULONG size) {
  bool fits = out && *bytes >= size;
  if (fits) memcpy(out, value, size);
  *bytes = size;
  return fits ? ND_SUCCESS : ND_BUFFER_OVERFLOW;
}
