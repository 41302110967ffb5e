#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"

// Other programs' sockets, from /proc. Without root, only the caller's own processes are named.
namespace gcipu {

struct Listener {
  Endpoint local;
  /// Both are empty if the process cannot be seen.
  std::string program;
  std::string arguments;
};

/// `protocol` is "tcp" or "udp". An IPv6 socket has the address 0.0.0.0.
std::vector<Listener> listeners_on(const std::string& protocol, uint16_t port);

/// The links whose addresses someone is logged in to.
std::set<std::string> links_with_ssh(const KernelView& kernel);

}  // namespace gcipu
