#pragma once

#include "common/files/lock_file.hpp"
#include "ctl/host/receipt/snapshot.hpp"

namespace gcipu {

/// The file that records how the host was before the install. Each thing is noted there before it
/// is changed, so that even a run that was killed can be uninstalled.
class Receipt {
 public:
  /// Throws Error if another run holds the receipt.
  Receipt();

  /// How the host was before the first install, if there has been one.
  static std::optional<Snapshot> read();
  static void remove();

  /// Adds what `before` says to the file.
  void note(const Snapshot& before);
  /// Notes a file or folder, and each folder above it that does not exist yet.
  void note_path(const std::string& path);
  void note_service();
  /// Notes the daemon's folder and all that the daemon may write there.
  void note_daemons_files();
  void forget_opening(const Opening& opening);

  /// These note the file first.
  void write_file(const std::string& path, const std::string& content, mode_t mode,
                  gid_t group = 0);
  void remove_file(const std::string& path);

  /// Puts back all that this run has changed.
  void roll_back(bool allow_disruption);

 private:
  void save() const;

  Fd lock_;
  /// Without it, an install could write back passwords that have just been changed.
  LockFile credentials_lock_;
  std::optional<Snapshot> earlier_;
  Snapshot this_run_;
};

}  // namespace gcipu
