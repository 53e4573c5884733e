/* What the output of windows.awk is written in. It follows one stand-in's interfaces.h. */
#include <stddef.h>

#define FACT(java, c, where) _Static_assert((UINT32)(java) == (UINT32)(c), where)
#define SLOT(interface, method) (offsetof(interface, method) / sizeof(void *))
#define WIDTH(type, field) sizeof(((type *)0)->field)
/* Two 32-bit fields that one store sets. */
#define PAIR(type, first, second) \
  (offsetof(type, second) == offsetof(type, first) + 4 ? offsetof(type, first) : ~0u)

/* The names under which internal.com knows what both libraries define alike. */
#ifdef WV_SUCCESS
#define OVERLAPPED_INTERFACE IWVOverlapped
#define NOTIFY_ANY WvCqNextCompletion
#define NOTIFY_SOLICITED WvCqSolicited
#else
#define OVERLAPPED_INTERFACE IND2Overlapped
#define NOTIFY_ANY ND_CQ_NOTIFY_ANY
#define NOTIFY_SOLICITED ND_CQ_NOTIFY_SOLICITED
#endif
