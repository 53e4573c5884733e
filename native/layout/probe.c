// Compares the Java binding's numbers with the system's headers. facts.awk writes facts.h.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <iba/ib_types.h>
#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

// The binding opens its eventfd with the flags of open().
_Static_assert(EFD_NONBLOCK == O_NONBLOCK && EFD_CLOEXEC == O_CLOEXEC, "eventfd has other flags");

// For the offsets that differ by processor. The Java source says `AARCH64 ? this : that`.
#ifdef __aarch64__
#define AARCH64 1
#else
#define AARCH64 0
#endif

// The distance of a field of verbs_context before the ibv_context.
#define BEFORE_CONTEXT(field) \
  (offsetof(struct verbs_context, context) - offsetof(struct verbs_context, field))

// The binding fills and reads the start of an extended struct as it does the plain one.
#define SAME(field) \
  (offsetof(struct ibv_qp_init_attr_ex, field) == offsetof(struct ibv_qp_init_attr, field))
_Static_assert(SAME(send_cq) && SAME(recv_cq) && SAME(srq) && SAME(cap) && SAME(qp_type),
               "the starts differ");
_Static_assert(offsetof(struct ibv_device_attr_ex, orig_attr) == 0,
               "the plain attributes are not first");

// DatagramService.QUEUE_KEY is outside the back end.
_Static_assert(RDMA_UDP_QKEY == 0x01234567, "the UDP port space has another Q_Key");

#define FACT(name, java_value, ...)                                   \
  {                                                                   \
    long java = (java_value), c = (__VA_ARGS__);                      \
    if (java == c) {                                                  \
      printf("ok   %s\n", name);                                      \
    } else {                                                          \
      printf("FAIL %s is %ld in Java and %ld in C\n", name, java, c); \
    }                                                                 \
  }

int main(void) {
#include "facts.h"
  return 0;
}
