#pragma once

#include <string>

#include "common/fd.hpp"
#include "common/host/kernel_view.hpp"
#include "ctl/setup/snapshot.hpp"

namespace gcipu {

/// Notes each thing on disk before it is changed, so that even a killed run can be uninstalled.
/// Only one may exist on a host at a time.
class Receipt {
 public:
  Receipt();

  /// How the host was before the first install, if there has been one.
  static std::optional<Snapshot> read();
  static void remove();

  /// Also notes the folders above it that do not exist.
  void note_path(const std::string& path);
  void note_link(const KernelLink& link, const std::vector<Prefix>& ours);
  void note_service();
  void note_member(const std::string& user);
  void note_nat_rule(const Command& restoration);
  void note_opening(const Opening& opening);
  void forget_opening(const Opening& opening);

  /// Notes the file, and replaces it whole.
  void write_file(const std::string& path, const std::string& content, mode_t mode,
                  gid_t group = 0);
  void remove_file(const std::string& path);

  /// Puts back all that this run has changed.
  void roll_back(bool allow_disruption);

 private:
  void save() const;

  Fd lock_;
  std::optional<Snapshot> earlier_;
  Snapshot this_run_;
};

/// Goes on past a failure, and then throws Error with each one.
void restore(const Snapshot& snapshot, bool allow_disruption);

}  // namespace gcipu
