#include "common/net/link_binding.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "common/base/error.hpp"
#include "common/base/names.hpp"
#include "common/net/sockets.hpp"
#include "common/net/unix_socket.hpp"

namespace gcipu {

std::string binding_path(const std::string& control_path) { return control_path + ".bind"; }

std::string bound_link(int fd) {
  std::array<char, IFNAMSIZ + 1> name{};
  socklen_t size = IFNAMSIZ;
  getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, name.data(), &size);
  return name.data();
}

void bind_to_link_as_user(int fd, const std::string& link, const std::string& control_path) {
  constexpr int reply_limit_ms = 10000;
  if (bind_to_link(fd, link)) return;
  if (errno != EPERM) check_syscall(-1, "use the link " + link);
  const Fd daemon = connect_unix(binding_path(control_path), SOCK_DGRAM);
  if (!daemon && errno == EACCES) {
    throw Error(ErrorKind::not_permitted,
                fmt::format("before Linux 5.7, only root and the group {} may reach the machines",
                            admin_group),
                "use sudo, or join that group and log in again");
  }
  Pipe done = make_pipe();
  // This closes our copy of the pipe's other end, so the wait ends when the daemon closes its copy.
  send_descriptors(daemon.get(), link, {fd, Fd(std::move(done.write_end)).get()});
  pollfd wait{done.read_end.get(), POLLIN, 0};
  poll(&wait, 1, reply_limit_ms);
  if (bound_link(fd) != link) {
    throw Error("the daemon did not tie a connection to " + link,
                "see `gcctl status`; if the daemon is older than this tool, restart it");
  }
}

}  // namespace gcipu
