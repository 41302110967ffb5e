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
  /// Completes "it ...". Empty when the manager only holds the link, and would give it up.
  std::string use;
};

/// By link. One that no manager holds is absent.
using Claims = std::map<std::string, std::vector<Claim>>;

Claims read_claims(const KernelView& kernel);

/// A change to one of a manager's files.
struct ManagerFile {
  std::string path;
  /// Nothing if the file is to be removed.
  std::optional<std::string> content;
  /// Completes "this will ...".
  std::string description;
};

/// What keeps every installed manager off these links, since one that is stopped may start later.
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
bool is_manager_file(const std::string& path);

/// Has the running managers read their files again, where they can do that without a restart.
void reload_managers();

/// Before version 244, systemd-networkd lets go of a link only when it restarts.
bool networkd_must_restart(const Claims& claims, const std::vector<std::string>& links);
void restart_networkd();

}  // namespace gcipu
