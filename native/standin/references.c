/* Reference counting, and the checks on every interface pointer. */
#include "standin.h"

struct object *live[KINDS];

void *object_new(SIZE_T size, enum kind kind, const void *methods, const GUID *iid, void *parent,
                 void (*destroy)(void *)) {
  struct object *object = allocate(1, size);
  *object = (struct object){.face = {methods, object},
                            .kind = kind,
                            .iid = iid,
                            .parent = hold(parent),
                            .next = live[kind],
                            .destroy = destroy};
  live[kind] = object;
  return hold(object);
}

void *object_of(void *pointer, enum kind kind, const char *call) {
  if (!pointer) violation(call, "null interface pointer");
  struct object *object = ((struct face *)pointer)->object;
  if (!object->references) violation(call, "the object was already released");
  if (kind != KINDS && object->kind != kind) violation(call, "pointer to the wrong interface");
  return object;
}

void *ancestor(void *pointer, enum kind kind) {
  struct object *object = pointer;
  while (object && object->kind != kind) object = object->parent;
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

void drop(void *pointer) {
  struct object *object = pointer;
  if (!object) return;
  total_references--;
  if (--object->references) return;
  if (release_is_early(object))
    violation("Release", "a call is pending: cancel it and wait for it first");
  struct object **link = &live[object->kind];
  while (*link != object) link = &(*link)->next;
  *link = object->next;
  if (object->destroy) object->destroy(object);
  if (object->file) CloseHandle(object->file);
  drop(object->parent);
  /* The struct is never freed, so that a use after the release is reported. */
}

HRESULT QueryInterface(void *self, REFIID iid, void **out) {
  static const GUID unknown = {0, 0, 0, {0xC0, 0, 0, 0, 0, 0, 0, 0x46}};
  METHOD(object, object, KINDS);
  bool own = IsEqualGUID(iid, &unknown) || IsEqualGUID(iid, object->iid);
  *out = own ? object : other_interface(object, iid);
  if (!*out) return E_NOINTERFACE;
  hold(object);
  return S_OK;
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
