#pragma once

#include <optional>
#include <string>

#include "ctl/release/release.hpp"

namespace gcipu {

/// One run of a release's `upgrade`, which outlives us. All that is known of it is in its log, so
/// that a later run can take it up: it holds a lock on that file for as long as it lives.
class Writer {
 public:
  Writer() = default;
  explicit Writer(std::string log_path) : log_path_(std::move(log_path)) {}

  /// With a new, empty log.
  static Writer prepare(const Release& release, int unit);
  void start(const Release& release, const Words& arguments) const;

  const std::string& log_path() const { return log_path_; }
  bool is_running() const;
  /// Nothing while it runs, or if the host went down under it.
  std::optional<int64_t> exit_status() const { return noted("status"); }
  std::optional<int64_t> process_id() const { return noted("process"); }
  /// The tool's last line, escaped.
  std::string last_words() const;

 private:
  std::optional<int64_t> noted(const std::string& key) const;

  std::string log_path_;
};

}  // namespace gcipu
