#pragma once

#include <string>

// Before Linux 5.7, an ordinary user cannot tie a socket to a link. There a tool sends its socket
// to the daemon, which does it for members of the admin group. The request is the link's name with
// two descriptors: the socket, and one end of a pipe, which the daemon closes when it has finished.
namespace gcipu {

/// The daemon takes these requests at a datagram socket beside its control socket.
std::string binding_path(const std::string& control_path);

/// The link that a socket is tied to, or an empty string.
std::string bound_link(int fd);

/// Ties a new socket to `link`, through the daemon if need be. Throws Error if it cannot.
void bind_to_link_as_user(int fd, const std::string& link, const std::string& control_path);

}  // namespace gcipu
