#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"

// What the host's network managers make of its links, and how to have them leave a link alone.
namespace gcipu {

struct Claim {
  std::string manager;
  /// This completes "it ...". It is empty if the manager only holds the link, and would give it up.
  std::string use;
  /// The link is to be a port of another or to have another name, so no pod can even share it.
  bool is_exclusive = false;
};

/// The claims on each link. A link that no manager holds is absent.
using Claims = std::map<std::string, std::vector<Claim>>;

Claims read_claims(const KernelView& kernel);

/// A change to one of a manager's files.
struct ManagerFile {
  std::string path;
  /// If this is not set, the file is to be removed.
  std::optional<std::string> content;
  /// This completes the sentence "this will ...".
  std::string description;
};

/// The changes that keep every installed manager off these links. A stopped one may start later.
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
bool is_manager_file(const std::string& path);

/// Has the running managers read their files again, where they can do that without a restart.
void reload_managers();

/// Before version 244, systemd-networkd lets go of a link only when it restarts.
bool networkd_must_restart(const Claims& claims, const std::vector<std::string>& links);
void restart_networkd();

}  // namespace gcipu
