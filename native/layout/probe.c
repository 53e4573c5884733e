// Compares the Java binding's numbers with the system's headers. facts.awk writes facts.h.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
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
