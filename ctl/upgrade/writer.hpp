#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ctl/release/release.hpp"

namespace gcipu {

/// What a write must be judged by, whichever run sees it end.
struct WriteTerms {
  bool is_partial = false;
  /// A whole write of this machine has failed, which a partial one does not make good.
  bool owes_whole = false;
  bool had_rnic = false;
  /// The gateway's, before the write. Empty if it is unknown.
  std::string boot_id;
};

/// One run of a release's `upgrade`, which outlives us. All that is known of it is in its log, so
/// that a later run can take it up: it holds a lock on that file for as long as it lives.
class Writer {
 public:
  /// Throws Error if the log has gone, since the writer may not have.
  explicit Writer(std::string log_path);

  /// With a new log.
  static Writer prepare(const Release& release, int unit, const WriteTerms& terms);
  void start(const Release& release, const Words& arguments) const;

  const std::string& log_path() const { return log_path_; }
  bool is_running() const;
  WriteTerms terms() const;
  /// Nothing while it runs, or if the host went down under it.
  std::optional<int64_t> exit_status() const;
  std::string process_id() const { return noted("process"); }
  /// The tool's last line, escaped.
  std::string last_words() const;

 private:
  std::string noted(const std::string& key) const;
  Words lines() const;

  std::string log_path_;
  std::shared_ptr<Fd> log_;
};

}  // namespace gcipu
