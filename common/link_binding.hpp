#pragma once

#include <optional>
#include <string>

#include "common/fd.hpp"

// Before Linux 5.7, an ordinary user cannot tie a socket to a link. There a tool sends its socket
// to the daemon, which does it for members of the admin group.
namespace gcipu {

struct BindingRequest {
  std::string link;
  Fd socket;
  /// One end of a pipe. Its closing tells the tool that the daemon has finished.
  Fd done;
};

/// The daemon takes these requests at a datagram socket beside its control socket.
std::string binding_path(const std::string& control_path);

/// Nothing if no message waits, or if it is not a request.
std::optional<BindingRequest> receive_binding_request(int fd);

/// Empty if the socket is tied to no link.
std::string bound_link(int fd);

/// Ties a new socket to `link`, through the daemon if need be. Throws Error if it cannot.
void bind_to_link_as_user(int fd, const std::string& link, const std::string& control_path);

}  // namespace gcipu
