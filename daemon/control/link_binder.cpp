#include "daemon/control/link_binder.hpp"

#include "common/link_binding.hpp"
#include "common/sockets.hpp"
#include "common/unix_socket.hpp"
#include "daemon/control/caller.hpp"

namespace gcipu {

LinkBinder::LinkBinder(Loop& loop, const std::string& control_path)
    : path_(binding_path(control_path)), socket_(loop, bind_unix_datagrams(path_)) {
  // The service runs in that group already, so this is for a daemon that root starts by hand.
  if (const auto admins = look_up_admin_group(); admins && geteuid() == 0) {
    [[maybe_unused]] const int may_fail = lchown(path_.c_str(), 0, *admins);
  }
  socket_.whenever_readable([this] {
    const auto request = receive_binding_request(socket_.fd());
    // Moving a socket that is tied already would undo a limit that root has set.
    if (request && bound_link(request->socket.get()).empty())
      bind_to_link(request->socket.get(), request->link);
  });
}

LinkBinder::~LinkBinder() { unlink(path_.c_str()); }

}  // namespace gcipu
