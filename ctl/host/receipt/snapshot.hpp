#pragma once

#include "common/base/enum.hpp"
#include "ctl/host/survey/openings.hpp"

namespace gcipu {

/// A file's bytes, or a symlink's target. They are stored as hex, because JSON holds only UTF-8.
struct FileContent {
  std::string bytes;

  static std::optional<FileContent> parse(const std::string& hex);
  std::string str() const;
};

BOOST_DEFINE_ENUM_CLASS(PathKind, absent, file, folder, symlink)

/// The earlier state of everything that the install changes. Restoring it undoes a failed run, or a
/// whole install. Its members' names are the keys of the receipt, and so cannot change.
struct Snapshot {
  struct Service {
    bool enabled = false;
    bool active = false;
    /// Whether the unit was the vendor's.
    bool vendors = false;
  };
  struct Link {
    std::string name;
    bool up = false;
    int mtu = 0;
    std::vector<Prefix> addresses;
    /// The pod's addresses. No others are ever removed.
    std::vector<Prefix> ours;
  };
  struct Path {
    std::string path;
    PathKind kind = PathKind::absent;
    mode_t mode = 0;
    uid_t owner = 0;
    gid_t group = 0;
    FileContent content;
  };
  struct DhcpServer {
    std::string unit;
    bool enabled = false;
  };

  std::optional<Service> service;
  /// The users who were not in the admin group.
  Words members;
  std::vector<Link> links;
  /// These are sorted, so a folder comes before what is in it.
  std::vector<Path> paths;
  /// The commands that put back the NAT rules that were removed.
  std::vector<Command> nat_rules;
  /// The firewall rules that we added.
  std::vector<Opening> openings;
  /// The site's own servers, which ran until we took over from them.
  std::vector<DhcpServer> dhcp_servers;

  /// Adds what only `later` knows. Where both know a thing, the earlier state is the one to keep.
  void merge(const Snapshot& later);
  /// If the host had no history, this adds each file of the present one as having been absent.
  void add_history();
};

/// Puts the host back as `snapshot` has it. It goes on past a failure, and then throws one Error
/// that lists them all.
void restore(const Snapshot& snapshot, bool allow_disruption);

std::string format_snapshot(const Snapshot& snapshot);
Snapshot parse_snapshot(const std::string& file_name, const std::string& text);

}  // namespace gcipu
