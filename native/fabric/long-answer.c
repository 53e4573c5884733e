// Preloaded before the simulator's library, which carries only the first segment of an answer. This
// stretches a table of nodes to RECORDS copies of its first record, and hands it to libibumad as
// the kernel does: a read with too little room gets the header and ENOSPC, and the answer stays.
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <linux/poll.h>  // The C library's header says that poll never reads its array.
#include <stddef.h>
#include <string.h>
#include <unistd.h>

enum { RECORDS = 5000, RECORD_SIZE = 112, FIRST_SIMULATED_FD = 1024 };

static struct ib_user_mad *waiting;
static int waiting_fd = -1;

static struct ib_user_mad *stretch(void *first_segment) {
  size_t headers = umad_size() + offsetof(struct umad_sa_packet, data);
  struct ib_user_mad *answer = malloc(headers + RECORDS * RECORD_SIZE);
  if (!answer) abort();
  memcpy(answer, first_segment, headers);
  answer->length = headers + RECORDS * RECORD_SIZE;
  for (int i = 0; i < RECORDS; i++) {
    char *record = (char *)answer + headers + i * RECORD_SIZE;
    memcpy(record, (char *)first_segment + headers, RECORD_SIZE);
    memcpy(record, &(uint16_t){htons(i + 1)}, 2);  // Its LID.
  }
  return answer;
}

ssize_t read(int fd, void *buffer, size_t room) {
  if (fd != waiting_fd) {
    ssize_t length = ((__typeof__(&read))dlsym(RTLD_NEXT, "read"))(fd, buffer, room);
    if (fd < FIRST_SIMULATED_FD || length <= 0) return length;
    struct umad_hdr *header = umad_get_mad(buffer);
    if (header->method != UMAD_SA_METHOD_GET_TABLE_RESP ||
        ntohs(header->attr_id) != UMAD_SA_ATTR_NODE_REC)
      return length;
    waiting = stretch(buffer);
    waiting_fd = fd;
  }
  size_t length = waiting->length;
  memcpy(buffer, waiting, room < length ? room : length);
  if (room < length) {
    errno = ENOSPC;
    return -1;
  }
  free(waiting);
  waiting_fd = -1;
  return length;
}

int poll(struct pollfd *fds, unsigned long count, int timeout) {
  if (count != 1 || waiting_fd < 0 || fds->fd != waiting_fd)
    return ((__typeof__(&poll))dlsym(RTLD_NEXT, "poll"))(fds, count, timeout);
  fds->revents = POLLIN;
  return 1;
}
