#include "common/net/unix_socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/error.hpp"

namespace gcipu {
namespace {

sockaddr_un address_of(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    throw Error(ErrorKind::invalid_argument, "a socket's path must have from 1 to 107 characters",
                "choose another path with --socket");
  }
  path.copy(address.sun_path, path.size());
  return address;
}

Fd new_unix_socket(int type) {
  const int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  return Fd(check_syscall(fd, "make a socket"));
}

struct DescriptorSpace {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> bytes{};
};

}  // namespace

Fd connect_unix(const std::string& path, int type) {
  const sockaddr_un address = address_of(path);
  Fd connection = new_unix_socket(type);
  // Any user can keep that queue full, and only a blocking call waits for a place in it.
  const timeval limit{.tv_sec = 10};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  fcntl(connection.get(), F_SETFL, 0);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0)
    return {};
  fcntl(connection.get(), F_SETFL, O_NONBLOCK);
  return connection;
}

Fd bind_unix(const std::string& path, int type, mode_t mode) {
  const sockaddr_un address = address_of(path);
  if (struct stat info{}; lstat(path.c_str(), &info) == 0) {
    if (!S_ISSOCK(info.st_mode))
      throw Error(path + " exists and is not a socket", "choose another path with --socket");
    if (connect_unix(path, type) || errno != ECONNREFUSED)
      throw Error("another daemon is listening on " + path, "stop it first");
    unlink(path.c_str());
  }
  Fd bound = new_unix_socket(type);
  const std::string action = "listen on " + path;
  check_syscall(bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                action);
  check_syscall(chmod(path.c_str(), mode), action);
  return bound;
}

Fd listen_unix(const std::string& path) {
  // Anyone may connect, since the daemon checks the caller's credentials before each change.
  Fd listener = bind_unix(path, SOCK_STREAM, 0666);
  check_syscall(listen(listener.get(), SOMAXCONN), "listen on " + path);
  return listener;
}

bool send_descriptors(int socket, std::string text, const std::vector<int>& descriptors) {
  constexpr int room_limit_ms = 10000;
  const size_t size = descriptors.size() * sizeof(int);
  DescriptorSpace control;
  if (CMSG_SPACE(size) > control.bytes.size()) return false;
  const cmsghdr header{CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(control.bytes.data(), &header, sizeof header);
  std::memcpy(control.bytes.data() + CMSG_LEN(0), descriptors.data(), size);
  iovec part{text.data(), text.size()};
  const msghdr message{nullptr, 0, &part, 1, control.bytes.data(), CMSG_SPACE(size), 0};
  // Older kernels queue only ten datagrams, and a tool reaches for every machine at once.
  for (pollfd room{socket, POLLOUT, 0}; sendmsg(socket, &message, MSG_NOSIGNAL) < 0;) {
    if (errno != EAGAIN || poll(&room, 1, room_limit_ms) != 1) return false;
  }
  return true;
}

Received receive_descriptors(int socket, size_t max_text_bytes) {
  Received received{std::string(max_text_bytes, '\0')};
  iovec part{received.text.data(), received.text.size()};
  DescriptorSpace control;
  msghdr message{nullptr, 0, &part, 1, control.bytes.data(), control.bytes.size(), 0};
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return {};
  received.text.resize(static_cast<size_t>(size));
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return received;
  for (size_t at = CMSG_LEN(0); at < header->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, control.bytes.data() + at, sizeof fd);
    received.descriptors.emplace_back(fd);
  }
  return received;
}

}  // namespace gcipu
