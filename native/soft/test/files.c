// Registered memory that belongs to a file, which is then truncated.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "cases.h"

enum { BYTES = 8192 };
enum place { SOURCE, INLINE_SOURCE, TARGET };

// Posts one request that has the file at one end. Returns whether either side saw it fail.
static bool fails(enum ibv_qp_type type, enum ibv_wr_opcode opcode, enum place place, int sharing,
                  bool truncated) {
  struct pair p = pair_open(type, BYTES, 4);
  int fd = memfd_create("file", 0);
  CHECK(!ftruncate(fd, BYTES));
  char *file = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, sharing, fd, 0);
  struct ibv_mr *mr = ibv_reg_mr(place == TARGET ? p.b.pd : p.a.pd, file, BYTES, EVERYTHING);
  CHECK(mr && !ftruncate(fd, truncated ? 0 : BYTES));
  struct ibv_sge mapped = {(uintptr_t)file, 48, mr->lkey};
  struct ibv_sge here = place == TARGET ? sge_at(&p.a, 0, 8) : mapped;
  struct ibv_sge there = place == TARGET ? mapped : sge_at(&p.b, 0, 48);
  here.length = 8;
  struct ibv_send_wr *bad,
      wr = {.sg_list = &here,
            .num_sge = 1,
            .opcode = opcode,
            .send_flags = IBV_SEND_SIGNALED | (place == INLINE_SOURCE ? IBV_SEND_INLINE : 0),
            .wr.rdma = {there.addr, there.lkey}};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) wr.wr.atomic.rkey = there.lkey;
  if (type == IBV_QPT_UD) {
    struct ibv_ah_attr route = route_to(p.b.gid);
    wr.wr.ud.ah = ibv_create_ah(p.a.pd, &route);
    wr.wr.ud.remote_qpn = p.to->qp_num;
    wr.wr.ud.remote_qkey = QKEY;
  }
  CHECK(!post_receive(p.to, 1, there) && !ibv_post_send(p.from, &wr, &bad));
  bool failed =
      next_completion(p.a.cq).status || (opcode == IBV_WR_SEND && next_completion(p.b.cq).status);
  CHECK((type != IBV_QPT_UD || !ibv_destroy_ah(wr.wr.ud.ah)) && !ibv_dereg_mr(mr));
  CHECK(!munmap(file, BYTES) && !close(fd));
  pair_close(&p);
  return failed;
}

CASE(requests_on_a_truncated_file_fail_and_raise_no_signal) {
  for (int i = 0; i < 8; i++) {
    bool truncated = i & 1;
    int sharing = i & 2 ? MAP_SHARED : MAP_PRIVATE;
    CHECK(!softverbs_set_profile(i & 4 ? "mlx5" : "default"));
    for (enum place place = SOURCE; place <= TARGET; place++) {
      CHECK(fails(IBV_QPT_RC, IBV_WR_SEND, place, sharing, truncated) == truncated);
      CHECK(fails(IBV_QPT_UD, IBV_WR_SEND, place, sharing, truncated) == truncated);
      CHECK(fails(IBV_QPT_RC, IBV_WR_RDMA_WRITE, place, sharing, truncated) == truncated);
      if (place == INLINE_SOURCE) continue;
      CHECK(fails(IBV_QPT_RC, IBV_WR_RDMA_READ, place, sharing, truncated) == truncated);
      CHECK(fails(IBV_QPT_RC, IBV_WR_ATOMIC_FETCH_AND_ADD, place, sharing, truncated) == truncated);
    }
  }
}

// Makes a system call fail in this process, as an old kernel or a sandbox does.
static void forbid(unsigned call) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(steps), steps}));
}

static void copy_in_a_sandbox(int socket) {
  (void)socket;
  forbid(SYS_ioctl);
  forbid(SYS_process_vm_readv);
  for (int truncated = 0; truncated < 2; truncated++)
    CHECK(fails(IBV_QPT_RC, IBV_WR_RDMA_WRITE, TARGET, MAP_SHARED, truncated) == truncated);
}

CASE(files_are_recognised_and_copied_on_an_old_kernel_in_a_sandbox) {
  join(spawn(copy_in_a_sandbox));
}
