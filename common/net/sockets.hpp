#pragma once

#include <optional>
#include <string>

#include "common/files/fd.hpp"
#include "common/net/address.hpp"

// Non-blocking IPv4 sockets.
namespace gcipu {

bool set_option(int fd, int level, int name, int value);

/// Ties a socket to a link, so that with the cable out nothing follows the default route.
bool bind_to_link(int fd, const std::string& link);

/// Listens on one link, or on all of them if `link` is empty. Throws Error if it cannot.
Fd listen_tcp(const Endpoint& endpoint, const std::string& link);

/// Starts a connection through `link`, or returns an empty Fd with errno set. `prepare` sets the
/// options that are needed before the connection starts.
Fd start_connecting(const Endpoint& target, const std::string& link,
                    void (*prepare)(int fd) = nullptr);

/// Does the same for a tool, but waits for the connection and returns a blocking socket. Throws
/// Error if neither the tool nor the daemon at `control_path` can tie the socket to the link.
Fd connect_as_user(const Endpoint& target, const std::string& link, const std::string& control_path,
                   int milliseconds);

/// Takes the error that the kernel holds for a socket, which is 0 if there is none.
int take_socket_error(int fd);

std::optional<Endpoint> local_endpoint(int fd);
std::optional<Endpoint> peer_endpoint(int fd);

/// Holds a UDP port on one link and discards what arrives, so that the kernel does not answer it
/// with "port unreachable". The result is empty if another program has the port, which is as good.
Fd absorb_udp(uint16_t port, const std::string& link);

}  // namespace gcipu
