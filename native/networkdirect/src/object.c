/* Reference counting, and the checks on every interface pointer. */
#include "standin.h"

struct object *live[KINDS];

HRESULT object_new(const struct class *class, struct adapter *adapter, REFIID iid, HANDLE file,
                   void **out) {
  if (!IsEqualGUID(iid, class->iid)) return E_NOINTERFACE;
  HANDLE process = GetCurrentProcess(), own = NULL;
  if (class->has_file &&
      !DuplicateHandle(process, file, process, &own, 0, FALSE, DUPLICATE_SAME_ACCESS))
    return ND_INVALID_HANDLE;
  struct object *object = allocate(1, class->size);
  *object = (struct object){.methods = class->methods,
                            .kind = class->kind,
                            .iid = class->iid,
                            .adapter = class->kind == ADAPTER ? (void *)object : hold(adapter),
                            .file = own,
                            .next = live[class->kind],
                            .destroy = class->destroy};
  live[class->kind] = object;
  *out = hold(object);
  return ND_SUCCESS;
}

/* KINDS accepts any kind. */
void *object_of(void *pointer, enum kind kind, const char *call) {
  struct object *object = pointer;
  if (!object) violation(call, "null interface pointer");
  if (!object->references) violation(call, "the object was already released");
  if (kind != KINDS && object->kind != kind) violation(call, "pointer to the wrong interface");
  return object;
}

void *hold(void *pointer) {
  struct object *object = pointer;
  if (object) {
    object->references++;
    total_references++;
  }
  return object;
}

/* The struct is never freed, so that a use after the release is reported. */
void drop(void *pointer) {
  struct object *object = pointer;
  if (!object) return;
  total_references--;
  if (--object->references) return;
  if (requests_outstanding(object))
    violation("Release", "a call is pending: cancel it and collect it first");
  struct object **link = &live[object->kind];
  while (*link != object) link = &(*link)->next;
  *link = object->next;
  if (object->destroy) object->destroy(object);
  if (object->file) CloseHandle(object->file);
  if (object->kind != ADAPTER) drop(object->adapter);
}

HRESULT QueryInterface(void *self, REFIID iid, void **out) {
  static const GUID unknown = {0, 0, 0, {0xC0, 0, 0, 0, 0, 0, 0, 0x46}};
  METHOD(object, object, KINDS);
  bool known = IsEqualGUID(iid, &unknown) || IsEqualGUID(iid, object->iid) ||
               (object->file && IsEqualGUID(iid, &IID_IND2Overlapped));
  *out = known ? hold(object) : NULL;
  return known ? ND_SUCCESS : E_NOINTERFACE;
}

ULONG AddRef(void *self) {
  METHOD(object, object, KINDS);
  hold(object);
  return object->references;
}

ULONG Release(void *self) {
  METHOD(object, object, KINDS);
  drop(object);
  return object->references;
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
