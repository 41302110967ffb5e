#pragma once

#include "ctl/machines/release/release.hpp"

namespace gcipu {

/// The facts that decide whether a write has succeeded. They are kept in its log, because a later
/// run of the tool may be the one that sees it end.
struct WriteTerms {
  bool is_partial = false;
  /// A full write of this machine has failed before, and a partial one does not repair that.
  bool needs_full_write = false;
  bool had_rnic = false;
  /// The gateway's boot id before the write, or empty if it is unknown.
  std::string boot_id;
};

/// The process that writes firmware to one machine: a run of the release's own `upgrade`. It keeps
/// running if this tool ends. It locks its log file, so a later run can tell whether it is still at
/// work, and all else that is known about it is in that file.
class Writer {
 public:
  /// Throws Error if the log has gone, since the process may still be running.
  explicit Writer(std::string log_path);

  /// Creates the log of a writer that has yet to start.
  static Writer prepare(const Release& release, int unit, const WriteTerms& terms);
  void start(const Release& release, const Words& arguments) const;

  const std::string& log_path() const { return log_path_; }
  bool is_running() const;
  WriteTerms terms() const;
  /// There is no exit status while it runs, or if the host went down before it ended.
  std::optional<int64_t> exit_status() const;
  std::string process_id() const { return noted("process"); }
  /// The last line that the release's tool printed, made safe for a terminal.
  std::string last_line() const;

 private:
  std::string noted(const std::string& key) const;
  Words lines() const;

  std::string log_path_;
  std::shared_ptr<Fd> log_;
};

}  // namespace gcipu
