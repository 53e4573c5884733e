// Scatter lists: from keys to addresses, and copies between them.
#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs/verbs.h"

// Translates the first `wanted` bytes of a scatter list, and stops at the first bad entry.
void span_resolve(struct span *span, struct segment *segment, uint32_t domain,
                  const struct ibv_sge *sge, int count, uint32_t access, uint64_t wanted) {
  span->count = 0;
  span->may_fault = false;
  span->whole = span->reach = 0;
  for (; count > 0 && span->whole < wanted; sge++, count--) {
    uint64_t length = LESSER(sge->length, wanted - span->whole);
    if (!length) continue;
    struct key *key = key_find(segment, sge->lkey);
    if (!key || key->kind != KEY_REGION || key->domain != domain ||
        (key->access & access) != access || !key_covers(key, sge->addr, 1)) {
      return;
    }
    uint64_t offset = sge->addr - key->iova, in_range = LESSER(length, key->length - offset);
    span->parts[span->count++] = (struct iovec){(void *)(key->address + offset), in_range};
    span->may_fault |= key->may_fault;
    span->reach += in_range;
    if (in_range < length) return;
    span->whole += length;
  }
}

// For a sandbox that forbids process_vm_readv. Raw calls, since the lock is held.
static bool copy_through_pipe(char *to, const char *from, size_t bytes) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return false;
  for (long step; bytes; to += step, from += step, bytes -= step) {
    step = LESSER(bytes, PIPE_BUF);
    if (syscall(SYS_write, ends[1], from, step) != step ||
        syscall(SYS_read, ends[0], to, step) != step)
      break;
  }
  syscall(SYS_close, ends[0]);
  syscall(SYS_close, ends[1]);
  return !bytes;
}

// The kernel reports a missing page as an error, where memmove would raise SIGBUS.
static __attribute__((noinline)) bool copy_in_kernel(char *to, char *from, size_t bytes) {
  ssize_t copied = process_vm_readv(self.segment->pid, &(struct iovec){to, bytes}, 1,
                                    &(struct iovec){from, bytes}, 1, 0);
  return copied < 0 && errno != EFAULT ? copy_through_pipe(to, from, bytes)
                                       : copied == (ssize_t)bytes;
}

// span_copy for any number of parts.
bool span_copy_parts(const struct span *to, const struct span *from, uint64_t bytes) {
  const struct iovec *target = to->parts, *source = from->parts;
  size_t written = 0, taken = 0;
  while (bytes) {
    if (written == target->iov_len) {
      target++;
      written = 0;
    } else if (taken == source->iov_len) {
      source++;
      taken = 0;
    } else {
      size_t step = LESSER(target->iov_len - written, source->iov_len - taken);
      step = LESSER(step, bytes);
      char *into = (char *)target->iov_base + written, *out_of = (char *)source->iov_base + taken;
      if (!UNLIKELY(to->may_fault || from->may_fault)) {
        memmove(into, out_of, step);
      } else if (!copy_in_kernel(into, out_of, step)) {
        return false;
      }
      written += step;
      taken += step;
      bytes -= step;
    }
  }
  return true;
}
