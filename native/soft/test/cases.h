// Test cases. Each runs in a process of its own, with a deadline, and must leave no object, pinned
// byte, descriptor or thread behind. They are linked with the device, and so call it directly.
#pragma once

#include <rdma/rdma_cma.h>
#include <signal.h>
#include <sys/wait.h>

#include "rig.h"

#define CASE(name)                                            \
  static void name(void);                                     \
  __attribute__((constructor)) static void add_##name(void) { \
    add_case(#name, name);                                    \
  }                                                           \
  static void name(void)

void add_case(const char *name, void (*run)(void));

// Two connected queue pairs in this process, one on each device.
struct pair {
  struct side a, b;
  struct ibv_qp *from, *to;
};

struct pair pair_open(enum ibv_qp_type type, size_t bytes, int depth);
void pair_close(struct pair *pair);

// A child process that runs a function, and a socket to it. The child dies with its parent.
struct child {
  pid_t pid;
  int socket;
};

struct child spawn(void (*run)(int socket));
void join(struct child child);
void kill_child(struct child child);
void tell(int socket, const void *data, size_t bytes);
void hear(int socket, void *data, size_t bytes);
void meet(int socket);
bool readable(int fd, int millis);
int next_async_event(struct ibv_context *context);

long long softverbs_objects(void);
long long softverbs_pinned_bytes(void);
long long softverbs_peak_pinned_bytes(void);
const char *softverbs_last_error(void);
const char *softverbs_failed_call(void);
void softverbs_fail_call(long long n, int error);
void softverbs_fail_post(long long n, int error);
void softverbs_set_pin_limit(long long bytes);
int softverbs_set_port(const char *device, int up);
int softverbs_set_present(const char *device, int present);
void softverbs_hold_cm(int hold);
int softverbs_set_profile(const char *name);
