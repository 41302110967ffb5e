#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"

// What NetworkManager, systemd-networkd, netplan and ifupdown make of the host's links.
namespace gcipu {

struct Claim {
  std::string manager;
  /// Completes "it ...". Empty when the manager only holds the link, and would give it up.
  std::string use;
};

/// By link. One that no manager holds is absent.
using Claims = std::map<std::string, std::vector<Claim>>;

Claims read_claims(const KernelView& kernel);

/// A file of ours that tells one manager to leave the pod's links alone.
struct DropIn {
  std::string path;
  std::string content;
};

/// For each manager that is installed, since one that is stopped may be started later.
std::vector<DropIn> drop_ins_for(const std::vector<KernelLink>& links);
bool is_drop_in(const std::string& path);

/// Has the running managers read their files again. It restarts none.
void reload_managers();

}  // namespace gcipu
