// Finding other processes. A process holds a slot or a port by listening on an abstract Unix socket
// of that name, which vanishes with it. No data passes there: a connection only reveals the
// holder's pid, and its segment is then opened through /proc, which the kernel allows to the same
// user only. So the holder need not be running, or even willing to answer.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "shm/shm.h"

enum { THREAD_ID_BITS = 0x3fffffff };  // The kernel clears these in a dead thread's robust futex.

struct peer *peers[SLOTS + 1];

static socklen_t name_of(struct sockaddr_un *address, const char *kind, unsigned number) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, PROTOCOL ".%u.%s.%u",
                        geteuid(), kind, number);
  return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static int new_socket(void) {
  return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static void close_keeping_errno(int fd) {
  int error = errno;
  close(fd);
  errno = error;
}

// Returns the descriptor that holds the name, or -1 with errno.
int name_claim(const char *kind, unsigned number) {
  struct sockaddr_un address;
  socklen_t length = name_of(&address, kind, number);
  int fd = new_socket();
  if (fd < 0) return -1;
  if (!bind(fd, (struct sockaddr *)&address, length) && !listen(fd, SOMAXCONN)) return fd;
  close_keeping_errno(fd);
  return -1;
}

void name_clear_backlog(int fd) {
  for (int i = 0, caller; i < SOMAXCONN && (caller = accept4(fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;
       i++)
    close(caller);
}

// Returns the pid of the name's holder, or 0 with errno.
static pid_t name_holder(const char *kind, unsigned number) {
  struct sockaddr_un address;
  socklen_t length = name_of(&address, kind, number), size = sizeof(struct ucred);
  struct ucred holder = {0};
  int fd = new_socket();
  if (fd < 0) return 0;
  if (!connect(fd, (struct sockaddr *)&address, length))
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &holder, &size);
  close(fd);
  errno = ESRCH;
  return holder.uid == geteuid() ? holder.pid : 0;
}

bool peer_alive(const struct peer *peer) {
  return RELAXED(peer->segment->life) & THREAD_ID_BITS;
}

uint64_t peers_dropped;

static void drop(uint32_t slot) {
  peers_dropped++;
  struct peer *peer = peers[slot];
  if (peer->lane) peer->lane->pid = 0;
  munmap(peer->segment, sizeof *peer->segment);
  free(peer);
  peers[slot] = NULL;
}

void peers_drop(bool all) {
  for (uint32_t slot = 0; slot < SLOTS; slot++) {
    if (peers[slot] && peers[slot] != &self && (all || !peer_alive(peers[slot]))) drop(slot);
  }
}

static int take_lane(struct peer *peer) {
  struct segment *segment = peer->segment;
  for (uint32_t i = 0; i < LANES; i++) {
    struct lane *lane = &segment->lanes[i];
    if (!atomic_compare_exchange_strong(&lane->pid, &(int){0}, self.segment->pid)) continue;
    uint32_t used = segment->lanes_used;
    while (used <= i && !atomic_compare_exchange_weak(&segment->lanes_used, &used, i + 1)) continue;
    peer->lane = lane;
    peer->known_head = lane->head;
    peer->known_bytes_head = lane->bytes_head;
    return 0;
  }
  explain("process %d already has %d peers on the software device", segment->pid, LANES);
  return EUSERS;
}

// Whether a refusal is only Yama's, which the peer lifts when it connects a queue pair to us.
static bool peer_can_admit_us(void) {
  char scope = 0, byte;
  int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  bool at_one = read(fd, &scope, 1) == 1 && scope == '1';
  close(fd);
  // A sandbox that forbids the call forbids it on this process too.
  return at_one && process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                                    &(struct iovec){&scope, 1}, 1, 0) == 1;
}

static int check_access(struct segment *segment) {
  char byte;
  struct iovec here = {&byte, 1}, there = {(void *)segment->address, 1};
  if (process_vm_readv(segment->pid, &here, 1, &there, 1, 0) == 1) return 0;
  if (errno == ESRCH || errno == EFAULT) return ESRCH;
  int error = errno;
  if (error == EPERM && peer_can_admit_us()) return 0;
  errno = error;
  explain(
      "the software device cannot reach process %d: process_vm_readv: %m; allow that call in "
      "the sandbox, and set kernel.yama.ptrace_scope to 0 or 1",
      segment->pid);
  return errno;
}

static int attach(pid_t pid, uint32_t slot, int fd) {
  struct stat file;
  if (fstat(fd, &file) || file.st_size != sizeof(struct segment)) return ESRCH;
  struct peer *peer = calloc(1, sizeof *peer);
  if (!peer) return ENOMEM;
  struct segment *segment =
      mmap(NULL, sizeof *segment, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
  if (segment == MAP_FAILED) {
    explain("the software device cannot map the segment of process %d: %m", pid);
    free(peer);
    return ENOMEM;
  }
  madvise(segment, sizeof *segment, MADV_DONTDUMP);
  peer->segment = segment;
  peers[slot] = peer;
  int error = peer_alive(peer) && segment->pid == pid ? check_access(segment) : ESRCH;
  if (!error) error = take_lane(peer);
  if (error) drop(slot);
  return error;
}

// Attaches every segment of a process; it has two if it loaded two copies of this library.
static int attach_process(pid_t pid) {
  char text[64];
  snprintf(text, sizeof text, "/proc/%d/fd", pid);
  DIR *folder = opendir(text);
  if (!folder) {
    if (errno == ENOENT) return ESRCH;
    explain("the software device cannot reach process %d: %s: %m", pid, text);
    return errno;
  }
  int error = ESRCH;
  for (struct dirent *entry; (entry = readdir(folder));) {
    ssize_t length = readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1);
    text[GREATER(length, 0)] = 0;
    unsigned slot;
    if (sscanf(text, "/memfd:" PROTOCOL ".%u", &slot) != 1 || slot >= SLOTS) continue;
    if (peers[slot] && !peer_alive(peers[slot])) drop(slot);
    int fd = peers[slot] ? -1 : openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC);
    if (fd < 0) continue;
    error = attach(pid, slot, fd);
    close(fd);
  }
  closedir(folder);
  return error;
}

// Leaves the cause in errno in case the name's holder is still unknown afterwards.
static void attach_holder(const char *kind, unsigned number) {
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pid_t pid = name_holder(kind, number);
  int error = pid ? attach_process(pid) : errno;
  pthread_setcancelstate(cancel_state, NULL);
  errno = error ? error : ESRCH;
}

// These two return NULL with ESRCH if there is no such process, or another errno if it is barred.
struct peer *peer_at(uint32_t slot) {
  if (peers[slot] && peer_alive(peers[slot])) return peers[slot];
  attach_holder("slot", slot);
  return peers[slot] && peer_alive(peers[slot]) ? peers[slot] : NULL;
}

static struct peer *known_with_port(bool udp, uint16_t port) {
  for (uint32_t slot = 0; slot < SLOTS; slot++) {
    struct peer *peer = peers[slot];
    if (peer && peer_alive(peer) && peer->segment->cm_ports[udp][port / 8] >> port % 8 & 1)
      return peer;
  }
  return NULL;
}

struct peer *peer_with_port(bool udp, uint16_t port) {
  struct peer *peer = known_with_port(udp, port);
  if (peer) return peer;
  attach_holder(udp ? "udp" : "port", port);
  return known_with_port(udp, port);
}
