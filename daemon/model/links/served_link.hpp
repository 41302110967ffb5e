#pragma once

#include "daemon/model/context.hpp"

namespace gcipu {

/// What the DHCP server and the ARP monitor of one link share.
struct ServedLink {
  /// The link's name in the plan.
  std::string name;
  KernelLink nic;
  std::unique_ptr<dhcp::Pool> pool;
};

}  // namespace gcipu
