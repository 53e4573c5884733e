// Injected faults, and the audit file.
#include <sys/mman.h>
#include <sys/resource.h>

#include "cases.h"

static int write_status(struct pair *p) {
  CHECK(!post(p->from, IBV_WR_RDMA_WRITE, sge_at(&p->a, 0, 8), (uintptr_t)p->b.memory,
              p->b.mr->rkey));
  return next_completion(p->a.cq).status;
}

CASE(the_nth_call_fails_once_with_no_effect) {
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 1);
  long long objects = softverbs_objects();
  softverbs_fail_call(2, ENOSPC);
  CHECK(!ibv_query_gid(s.context, 1, 0, &s.gid) && !softverbs_failed_call());
  CHECK(!ibv_alloc_pd(s.context) && errno == ENOSPC &&
        !strcmp(softverbs_failed_call(), "ibv_alloc_pd"));
  softverbs_fail_call(1, EPERM);
  CHECK(ibv_dereg_mr(s.mr) == EPERM);
  softverbs_fail_call(1, EPERM);
  CHECK(ibv_close_device(s.context) == -1 && errno == EPERM && softverbs_objects() == objects);
  softverbs_fail_call(1, EPERM);
  softverbs_fail_call(0, 0);
  side_close(&s);
}

CASE(the_nth_request_is_refused) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  struct ibv_send_wr *bad, second = {.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED},
                           first = second;
  first.next = &second;
  softverbs_fail_post(3, ENOSPC);
  CHECK(!post_receive(p.to, 0, sge_at(&p.b, 0, 8)));
  CHECK(ibv_post_send(p.from, &first, &bad) == ENOSPC && bad == &second);
  CHECK(ibv_poll_cq(p.a.cq, 2, (struct ibv_wc[2]){0}) == 1 && !write_status(&p));
  pair_close(&p);
}

CASE(a_port_that_is_down_exhausts_retries) {
  CHECK(softverbs_set_port("soft2", 0) == ENODEV);
  for (int far = 0; far < 2; far++) {
    struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
    struct ibv_context *context = far ? p.b.context : p.a.context;
    CHECK(!softverbs_set_port(context->device->name, 0) &&
          next_async_event(context) == IBV_EVENT_PORT_ERR);
    CHECK(write_status(&p) == IBV_WC_RETRY_EXC_ERR);
    CHECK(!softverbs_set_port(context->device->name, 1) &&
          next_async_event(context) == IBV_EVENT_PORT_ACTIVE);
    pair_close(&p);
  }
}

CASE(removal_acts_like_disassociation) {
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  int count;
  CHECK(!post_receive(p.to, 0, sge_at(&p.b, 0, 8)) && !softverbs_set_present("soft1", 0));
  CHECK(next_async_event(p.b.context) == IBV_EVENT_DEVICE_FATAL);
  CHECK(ibv_get_async_event(p.b.context, &(struct ibv_async_event){0}) == -1 && errno == EIO);
  ibv_free_device_list(ibv_get_device_list(&count));
  CHECK(count == 1 && !softverbs_set_present("soft1", 1));
  CHECK(qp_move(&p.b, p.to, IBV_QPS_ERR) == EIO && !ibv_alloc_pd(p.b.context) && errno == EIO);
  CHECK(!post(p.to, IBV_WR_SEND, sge_at(&p.b, 0, 8), 0, 0));
  CHECK(write_status(&p) == IBV_WC_RETRY_EXC_ERR && !ibv_poll_cq(p.b.cq, 1, &(struct ibv_wc){0}));
  pair_close(&p);
  p = pair_open(IBV_QPT_RC, 4096, 4);
  CHECK(!write_status(&p));
  pair_close(&p);
}

static void check_open_fails(int error, const char *explanation) {
  struct ibv_device **list = ibv_get_device_list(NULL);
  CHECK(!ibv_open_device(list[0]) && errno == error && strstr(softverbs_last_error(), explanation));
  ibv_free_device_list(list);
}

CASE(the_environment_plans_a_fault) {
  setenv("SOFTVERBS_FAULT", "remove:soft0:soon", 1);
  check_open_fails(EINVAL, "SOFTVERBS_FAULT");
  setenv("SOFTVERBS_FAULT", "port-down:soft1:20", 1);
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  CHECK(next_async_event(p.b.context) == IBV_EVENT_PORT_ERR);
  pair_close(&p);
}

static void open_under_a_file_size_limit(int socket) {
  (void)socket;
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 29, 1 << 29});
  check_open_fails(EFBIG, "ulimit -f");
}

CASE(a_start_up_failure_is_explained) {
  join(spawn(open_under_a_file_size_limit));
}

static void leak_and_exit(int socket) {
  static struct side leaked;
  (void)socket;
  leaked = side_open(RTLD_DEFAULT, "soft0", 4096, 1);
  exit(!leaked.mr);
}

CASE(the_audit_shows_a_leak) {
  char path[40], line[200] = "", expected[200];
  int fd = memfd_create("audit", 0);
  sprintf(path, "/proc/self/fd/%d", fd);
  setenv("SOFTVERBS_AUDIT", path, 1);
  struct child child = spawn(leak_and_exit);
  join(child);
  unsetenv("SOFTVERBS_AUDIT");
  long page = sysconf(_SC_PAGESIZE);
  sprintf(expected, "{\"pid\":%d,\"objects\":5,\"pinned_bytes\":%ld,\"peak_pinned_bytes\":%ld}\n",
          child.pid, page, page);
  CHECK(read(fd, line, sizeof line - 1) > 0 && !strcmp(line, expected));
  close(fd);
}
