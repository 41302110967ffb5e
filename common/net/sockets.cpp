#include "common/net/sockets.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

#include "common/base/error.hpp"
#include "common/net/link_binding.hpp"

namespace gcipu {
namespace {

Fd new_socket(int type) { return Fd(socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

template <auto call>
int call_with(int fd, const Endpoint& endpoint) {
  const sockaddr_in address{AF_INET, htons(endpoint.port), {htonl(endpoint.address.value)}, {}};
  return call(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

template <auto call>
std::optional<Endpoint> endpoint_from(int fd) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (call(fd, reinterpret_cast<sockaddr*>(&address), &size) < 0) return std::nullopt;
  return Endpoint{{ntohl(address.sin_addr.s_addr)}, ntohs(address.sin_port)};
}

}  // namespace

bool set_option(int fd, int level, int name, int value) {
  return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

bool bind_to_link(int fd, const std::string& link) {
  // The kernel reads an empty name as "any link".
  errno = ENODEV;
  return !link.empty() && setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, link.c_str(),
                                     static_cast<socklen_t>(link.size())) == 0;
}

Fd listen_tcp(const Endpoint& endpoint, const std::string& link) {
  Fd fd = new_socket(SOCK_STREAM);
  const bool listening = fd && set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1) &&
                         // At boot the address may not have arrived yet.
                         set_option(fd.get(), IPPROTO_IP, IP_FREEBIND, 1) &&
                         (link.empty() || bind_to_link(fd.get(), link)) &&
                         call_with<bind>(fd.get(), endpoint) == 0 &&
                         listen(fd.get(), SOMAXCONN) == 0;
  check_syscall(listening ? 0 : -1, fmt::format("listen on port {}", endpoint.port));
  return fd;
}

Fd start_connecting(const Endpoint& target, const std::string& link, void (*prepare)(int fd)) {
  Fd fd = new_socket(SOCK_STREAM);
  if (!fd || !bind_to_link(fd.get(), link)) return {};
  if (prepare != nullptr) prepare(fd.get());
  if (call_with<connect>(fd.get(), target) < 0 && errno != EINPROGRESS) return {};
  return fd;
}

Fd connect_as_user(const Endpoint& target, const std::string& link, const std::string& control_path,
                   int milliseconds) {
  Fd fd = new_socket(SOCK_STREAM);
  bind_to_link_as_user(check_syscall(fd.get(), "make a socket"), link, control_path);
  if (call_with<connect>(fd.get(), target) < 0 && errno != EINPROGRESS) return {};
  pollfd wait{fd.get(), POLLOUT, 0};
  errno = poll(&wait, 1, milliseconds) == 1 ? take_socket_error(fd.get()) : ETIMEDOUT;
  return errno == 0 && fcntl(fd.get(), F_SETFL, 0) == 0 ? std::move(fd) : Fd();
}

int take_socket_error(int fd) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? errno : error;
}

std::optional<Endpoint> local_endpoint(int fd) { return endpoint_from<getsockname>(fd); }
std::optional<Endpoint> peer_endpoint(int fd) { return endpoint_from<getpeername>(fd); }

Fd absorb_udp(uint16_t port, const std::string& link) {
  Fd fd = new_socket(SOCK_DGRAM);
  sock_filter discard BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog filter{1, &discard};
  const bool bound =
      fd && setsockopt(fd.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
      set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1) && bind_to_link(fd.get(), link) &&
      call_with<bind>(fd.get(), {{}, port}) == 0;
  return bound ? std::move(fd) : Fd();
}

}  // namespace gcipu
