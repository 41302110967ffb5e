#include "daemon/control/link_binder.hpp"

#include <net/if.h>

#include "common/net/link_binding.hpp"
#include "common/net/sockets.hpp"
#include "common/net/unix_socket.hpp"
#include "daemon/control/caller.hpp"

namespace gcipu {

LinkBinder::LinkBinder(Loop& loop, const std::string& control_path)
    : path_(binding_path(control_path)), socket_(loop, bind_unix(path_, SOCK_DGRAM, 0660)) {
  // The service runs in that group already, so this is for a daemon that root starts by hand.
  if (const auto admins = look_up_admin_group(); admins && geteuid() == 0) [[maybe_unused]]
    const int may_fail = lchown(path_.c_str(), 0, *admins);
  socket_.whenever_readable([this] {
    const auto [link, sent] = receive_descriptors(socket_.fd(), IFNAMSIZ);
    // Moving a socket that is tied already would undo a limit that root has set.
    if (sent.size() == 2 && bound_link(sent[0].get()).empty()) bind_to_link(sent[0].get(), link);
  });
}

LinkBinder::~LinkBinder() { unlink(path_.c_str()); }

}  // namespace gcipu
