/* The objects behind interface pointers, and their reference counts. Each stand-in includes this
 * after its `enum kind`, whose last value is KINDS. */
#pragma once

/* What an interface pointer addresses. An object has one for each table of methods. */
struct face {
  const void *methods;
  struct object *object;
};

struct object {
  struct face face;
  enum kind kind;
  const GUID *iid;
  ULONG references;
  struct object *parent; /* which it holds, or NULL */
  HANDLE file;           /* an overlapped file that is closed with it, or NULL */
  struct object *next;   /* among the live objects of its kind */
  void (*destroy)(void *self);
};

extern struct object *live[KINDS];
/* Starts a method: takes the lock, and names the object behind `self`. */
#define METHOD(type, name, kind) \
  LOCKED;                        \
  __attribute__((unused)) struct type *name = object_of(self, kind, __func__)
#define EACH(type, name, kind) \
  for (struct type *name = (void *)live[kind]; name; name = (void *)name->base.next)
#define UNKNOWN_METHODS .QueryInterface = QueryInterface, .AddRef = AddRef, .Release = Release

/* Returns a zeroed struct that starts with an object, which has one reference. */
void *object_new(SIZE_T size, enum kind kind, const void *methods, const GUID *iid, void *parent,
                 void (*destroy)(void *));
/* Checks an interface pointer, and returns its object. KINDS accepts any kind. */
void *object_of(void *pointer, enum kind kind, const char *call);
/* Returns the object itself or its ancestor of a kind, or NULL. */
void *ancestor(void *object, enum kind kind);
void *hold(void *object);
void drop(void *object);
HRESULT QueryInterface(void *self, REFIID iid, void **out);
ULONG AddRef(void *self);
ULONG Release(void *self);

/* Each stand-in defines these two. */
/* Says whether the last release would leave an overlapped call pending on freed memory. */
bool release_is_early(void *object);
/* Returns the pointer for an interface that an object has beside its own, or NULL. */
void *other_interface(struct object *object, REFIID iid);
