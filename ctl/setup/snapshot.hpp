#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/address.hpp"
#include "ctl/survey/openings.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {

/// The earlier state of everything that the install changes. Restoring it undoes a failed run, or a
/// whole install.
struct Snapshot {
  struct Entry {
    enum class Kind { absent, file, folder, symlink };

    Kind kind = Kind::absent;
    /// A file's bytes, or a symlink's target.
    std::string content;
    mode_t mode = 0;
    uid_t owner = 0;
    gid_t group = 0;
  };
  struct Link {
    bool up = false;
    int mtu = 0;
    std::vector<Prefix> addresses;
    /// The pod's addresses. No others are ever removed.
    std::set<Prefix> ours;
  };
  struct Service {
    bool enabled = false;
    bool active = false;
    /// Whether the unit was the vendor's.
    bool vendors = false;
  };

  std::map<std::string, Entry> paths;
  std::map<std::string, Link> links;
  std::optional<Service> service;
  /// Users who were not in the admin group.
  std::set<std::string> members;
  /// The commands that put back the NAT rules that were removed.
  std::vector<Command> nat_rules;
  /// The firewall rules that we added.
  std::vector<Opening> openings;

  /// Adds what only `later` knows. Where both know a thing, the earlier state is the one to keep.
  void absorb(const Snapshot& later);
};

/// Puts the host back as `snapshot` has it. It goes on past a failure, and then throws one Error
/// that lists them all.
void restore(const Snapshot& snapshot, bool allow_disruption);

std::string format_snapshot(const Snapshot& snapshot);
Snapshot parse_snapshot(const std::string& file_name, const std::string& text);

}  // namespace gcipu
