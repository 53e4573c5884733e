// Runs the cases whose names contain the argument, or all. Prints "ok" or "FAIL" for each.
#include "cases.h"

#include <dirent.h>
#include <poll.h>
#include <sys/prctl.h>

static struct {
  const char *name;
  void (*run)(void);
} cases[200];
static size_t case_count;

void add_case(const char *name, void (*run)(void)) {
  CHECK(case_count < COUNT(cases));
  cases[case_count].name = name;
  cases[case_count++].run = run;
}

struct pair pair_open(enum ibv_qp_type type, size_t bytes, int depth) {
  struct pair pair = {.a = side_open(RTLD_DEFAULT, "soft0", bytes, 2 * depth),
                      .b = side_open(RTLD_DEFAULT, "soft1", bytes, 2 * depth)};
  pair.from = qp_create(&pair.a, type, depth, NULL);
  pair.to = qp_create(&pair.b, type, depth, NULL);
  qp_connect(&pair.a, pair.from, path_to(&pair.b, pair.to));
  qp_connect(&pair.b, pair.to, path_to(&pair.a, pair.from));
  return pair;
}

void pair_close(struct pair *pair) {
  CHECK(!ibv_destroy_qp(pair->from) && !ibv_destroy_qp(pair->to));
  side_close(&pair->a);
  side_close(&pair->b);
}

static pid_t fork_bound(void) {
  pid_t pid = fork();
  CHECK(pid >= 0);
  if (!pid) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return pid;
}

struct child spawn(void (*run)(int socket)) {
  int ends[2];
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  pid_t pid = fork_bound();
  close(ends[!!pid]);
  if (pid) return (struct child){pid, ends[0]};
  run(ends[1]);
  CHECK(!softverbs_objects());
  _exit(0);
}

static int status_of(pid_t pid) {
  int status;
  CHECK(waitpid(pid, &status, 0) == pid);
  return status;
}

void join(struct child child) {
  CHECK(!status_of(child.pid));
  close(child.socket);
}

void kill_child(struct child child) {
  kill(child.pid, SIGKILL);
  CHECK(WTERMSIG(status_of(child.pid)) == SIGKILL);
  close(child.socket);
}

void tell(int socket, const void *data, size_t bytes) {
  CHECK(write(socket, data, bytes) == (ssize_t)bytes);
}

void hear(int socket, void *data, size_t bytes) {
  CHECK(recv(socket, data, bytes, MSG_WAITALL) == (ssize_t)bytes);
}

void meet(int socket) {
  tell(socket, "", 1);
  hear(socket, &(char){0}, 1);
}

bool readable(int fd, int millis) {
  return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, millis) == 1;
}

int next_async_event(struct ibv_context *context) {
  struct ibv_async_event event;
  CHECK(readable(context->async_fd, 30000) && !ibv_get_async_event(context, &event));
  ibv_ack_async_event(&event);
  return event.event_type;
}

static int entries_in(const char *path) {
  DIR *folder = opendir(path);
  int count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static void run_case(void (*run)(void)) {
  alarm(100);
  int descriptors = entries_in("/proc/self/fd"), threads = entries_in("/proc/self/task");
  run();
  CHECK(!softverbs_objects() && !softverbs_pinned_bytes());
  // The connection manager keeps a context, with its descriptor, until the device is removed.
  CHECK(!softverbs_set_present("soft0", 0) && !softverbs_set_present("soft1", 0));
  CHECK(entries_in("/proc/self/fd") == descriptors);
  while (entries_in("/proc/self/task") != threads)
    usleep(1000);  // A joined thread lingers briefly.
  exit(0);
}

int main(int count, char **arguments) {
  int ran = 0, failed = 0;
  for (size_t i = 0; i < case_count; i++) {
    if (count > 1 && !strstr(cases[i].name, arguments[1])) continue;
    double start = seconds();
    pid_t pid = fork_bound();
    if (!pid) run_case(cases[i].run);
    int status = status_of(pid);
    printf("%s %s (%.1f s)\n", status ? "FAIL" : "ok  ", cases[i].name, seconds() - start);
    fflush(stdout);
    ran++;
    failed += !!status;
  }
  return failed || !ran;
}
