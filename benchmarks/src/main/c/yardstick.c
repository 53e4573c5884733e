// The yardsticks of the hot-path benchmarks: a JNI call that does nothing, and the measured loops
// written in C. Each loop returns the number of requests that completed.
#include <jni.h>
#include <stdint.h>

#include "abi_verbs.h"

#define METHOD(name) JNIEXPORT jlong JNICALL Java_io_verbs4j_benchmarks_Yardstick_##name
#define JNI_PARAMETERS __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass type

enum { LARGEST_BATCH = 32 };

METHOD(nothing)(JNI_PARAMETERS, jlong a, jlong b, jlong c) {
  return a + b + c;
}

static long drain(struct ibv_cq *cq) {
  struct ibv_wc completions[LARGEST_BATCH];
  int count = cq->context->ops.poll_cq(cq, LARGEST_BATCH, completions);
  long succeeded = 0;
  for (int i = 0; i < count; i++) succeeded += completions[i].status == IBV_WC_SUCCESS;
  return succeeded;
}

METHOD(poll)(JNI_PARAMETERS, jlong queue_pair, jint rounds) {
  struct ibv_qp *qp = (struct ibv_qp *)queue_pair;
  long completed = 0;
  while (rounds--) completed += drain(qp->send_cq);
  return completed;
}

static long post_and_poll(struct ibv_qp *qp, struct ibv_mr *mr, int rounds, int batch, int opcode,
                          int flags, int bytes) {
  struct ibv_sge segments[LARGEST_BATCH];
  struct ibv_send_wr requests[LARGEST_BATCH] = {0}, *refused;
  long completed = 0;
  for (int i = 0; i < batch; i++) {
    requests[i].sg_list = &segments[i];
    requests[i].next = i + 1 < batch ? &requests[i + 1] : NULL;
  }
  while (rounds--) {
    for (int i = 0; i < batch; i++) {
      segments[i] = (struct ibv_sge){(uintptr_t)mr->addr, bytes, mr->lkey};
      requests[i].wr_id = completed + i;
      requests[i].num_sge = 1;
      requests[i].opcode = opcode;
      requests[i].send_flags = flags | (i + 1 == batch ? IBV_SEND_SIGNALED : 0);
      requests[i].wr.rdma.remote_addr = (uintptr_t)mr->addr;
      requests[i].wr.rdma.rkey = mr->rkey;
    }
    if (qp->context->ops.post_send(qp, requests, &refused)) break;
    completed += batch * drain(qp->send_cq);
  }
  return completed;
}

METHOD(write)(JNI_PARAMETERS, jlong queue_pair, jlong region, jint bytes, jint rounds, jint batch) {
  return post_and_poll((struct ibv_qp *)queue_pair, (struct ibv_mr *)region, rounds, batch,
                       IBV_WR_RDMA_WRITE, 0, bytes);
}

METHOD(sendInline)(JNI_PARAMETERS, jlong queue_pair, jlong region, jint bytes, jint rounds) {
  return post_and_poll((struct ibv_qp *)queue_pair, (struct ibv_mr *)region, rounds, 1, IBV_WR_SEND,
                       IBV_SEND_INLINE, bytes);
}

METHOD(receive)(JNI_PARAMETERS, jlong queue_pair, jlong region, jint bytes, jint rounds) {
  struct ibv_qp *qp = (struct ibv_qp *)queue_pair;
  struct ibv_mr *mr = (struct ibv_mr *)region;
  long completed = 0;
  while (rounds--) {
    struct ibv_sge segment = {(uintptr_t)mr->addr, bytes, mr->lkey};
    struct ibv_recv_wr request = {.wr_id = completed, .sg_list = &segment, .num_sge = 1}, *refused;
    if (qp->context->ops.post_recv(qp, &request, &refused)) break;
    completed += drain(qp->recv_cq);
  }
  return completed;
}
