#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"

// Other programs' sockets, from /proc. Without root, only the caller's own processes are named.
namespace gcipu {

struct Listener {
  Ipv4 address;
  /// If the process cannot be seen, this is "a program" and there are no arguments.
  std::string program;
  std::vector<std::string> arguments;
  /// The systemd service that the process is in, or an empty string.
  std::string service;
  /// Its NAME=VALUE pairs.
  std::vector<std::string> environment;
};

/// `protocol` is "tcp" or "udp". An IPv6 socket has the address 0.0.0.0.
std::vector<Listener> listeners_on(const std::string& protocol, uint16_t port);

/// The addresses to which this host has a lasting TCP connection, on that port of theirs.
std::set<Ipv4> connected_peers(uint16_t port);

/// The links that carry an SSH session to this host.
std::set<std::string> links_with_ssh(const KernelView& kernel);

}  // namespace gcipu
