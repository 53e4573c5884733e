// What the C tests share. They use the distribution's headers, and load the device as the JVM does.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FROM(library, name) ((__typeof__(&name))dlsym(library, #name))
#define CHECK(condition)                                                                  \
  ((condition) ? (void)0                                                                  \
               : (fprintf(stderr, "%s:%d: not true: %s (errno %d)\n", __FILE__, __LINE__, \
                          #condition, errno),                                             \
                  abort()))

enum {
  QKEY = 0x1234,
  REMOTE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
  EVERYTHING = IBV_ACCESS_LOCAL_WRITE | REMOTE | IBV_ACCESS_MW_BIND,
};

// A device with a domain, a completion queue and registered memory.
struct side {
  void *library;
  struct ibv_context *context;
  struct ibv_pd *pd;
  struct ibv_comp_channel *channel;
  struct ibv_cq *cq;
  struct ibv_mr *mr;
  unsigned char *memory;
  union ibv_gid gid;
};

struct path {
  uint32_t qp_num;
  union ibv_gid gid;
  int access, mtu, timeout, rnr_retry;
};

void *load(const char *path);
double seconds(void);
struct side side_open(void *library, const char *device, size_t bytes, int completions);
void side_close(struct side *side);
struct ibv_qp *qp_create(struct side *side, enum ibv_qp_type type, int depth, struct ibv_srq *srq);
struct path path_to(const struct side *side, const struct ibv_qp *qp);
struct ibv_ah_attr route_to(union ibv_gid gid);
void qp_connect(struct side *side, struct ibv_qp *qp, struct path path);
int qp_move(struct side *side, struct ibv_qp *qp, enum ibv_qp_state state);
enum ibv_qp_state qp_state(struct side *side, struct ibv_qp *qp);
struct ibv_sge sge_at(const struct side *side, size_t offset, uint32_t length);
int post_receive(struct ibv_qp *qp, uint64_t id, struct ibv_sge sge);
// Signaled. An atomic adds 1.
int post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct ibv_sge sge, uint64_t address,
         uint32_t rkey);
bool poll_within(struct ibv_cq *cq, struct ibv_wc *wc, double limit);
struct ibv_wc next_completion(struct ibv_cq *cq);
