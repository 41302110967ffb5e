#include "common/unix_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "common/error.hpp"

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

Fd new_socket() {
  return Fd(check_syscall(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                          "make a socket"));
}

}  // namespace

Fd connect_unix(const std::string& path) {
  const sockaddr_un address = address_of(path);
  Fd connection = new_socket();
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return {};
  }
  return connection;
}

Fd listen_unix(const std::string& path) {
  const sockaddr_un address = address_of(path);
  if (struct stat info{}; lstat(path.c_str(), &info) == 0) {
    if (!S_ISSOCK(info.st_mode)) {
      throw Error(path + " exists and is not a socket", "choose another path with --socket");
    }
    if (connect_unix(path) || errno != ECONNREFUSED) {
      throw Error("another daemon is listening on " + path, "stop it first");
    }
    unlink(path.c_str());
  }
  Fd listener = new_socket();
  const std::string action = "listen on " + path;
  check_syscall(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                action);
  // Anyone may read; the caller's credentials decide the rest.
  check_syscall(chmod(path.c_str(), 0666), action);
  check_syscall(listen(listener.get(), SOMAXCONN), action);
  return listener;
}

}  // namespace gcipu
