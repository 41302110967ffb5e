#pragma once

#include <chrono>
#include <map>

#include "common/host/kernel_view.hpp"
#include "common/text/json.hpp"

// Which link of this host has taken the place of each link that a backup names.
namespace gcipu {

/// The new name under the old one.
using LinkNames = std::map<std::string, std::string>;

struct OldLink {
  std::string name;
  bool is_management = false;
  /// The lowest unit that it led to, or 0.
  int unit = 0;
  std::map<Mac, Ipv4> parts;
};

/// Reads a daemon's state. The management link comes first, and then the others in unit order.
std::vector<OldLink> old_links_in(const Json& state);

/// Finds the old links among `candidates`, by the parts that are heard on each. It asks for their
/// addresses by ARP, and also hears a part that has lost its address and asks for one. It returns
/// when every link with a part is found, or after `limit`. It needs root.
LinkNames listen_for_parts(const std::vector<OldLink>& links,
                           const std::vector<KernelLink>& candidates,
                           std::chrono::duration<double> limit);

/// These two put the new names wherever a link is named.
void rename_in_settings(Json& settings, const LinkNames& names);
/// It also forgets the old host's hardware, and has each link swept again.
void rename_in_state(Json& state, const LinkNames& names);

}  // namespace gcipu
