// Preloaded into a stock tool that cannot have a network namespace: whatever it binds, it binds on
// loopback.
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t length) {
  struct sockaddr_in ipv4;
  struct sockaddr_in6 ipv6;
  if (address->sa_family == AF_INET) {
    ipv4 = *(const struct sockaddr_in *)address;
    ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, fd, &ipv4, sizeof ipv4);
  }
  if (address->sa_family == AF_INET6) {
    ipv6 = *(const struct sockaddr_in6 *)address;
    ipv6.sin6_addr = in6addr_loopback;
    return syscall(SYS_bind, fd, &ipv6, sizeof ipv6);
  }
  return syscall(SYS_bind, fd, address, length);
}
