#pragma once

#include "daemon/model/timetable.hpp"

namespace gcipu {

/// Logs the differences between one report and the next, so that a steady pod logs nothing.
class ChangeLog {
 public:
  explicit ChangeLog(Context& context) : context_(context) {}

  /// Call this once the context has the new report.
  void compare_with(const Report& before);
  void run_deadlines();

 private:
  using Key = std::pair<std::string_view, Subject>;
  struct Standing {
    Warning warning;
    /// It is cleared once the warning has been logged.
    Deadline log_at;
  };

  void compare_links(const LinkStatus* before, const LinkStatus& link);
  void compare_units(const api::Unit& before, const api::Unit& unit);
  void compare_parts(int unit, Role role, const std::optional<api::Part>& before,
                     const std::optional<api::Part>& part);
  void compare_warnings();
  bool may_be_hidden(const Warning& warning) const;
  Event event_about(const Warning& warning) const;

  Context& context_;
  Timetable<Key> timetable_{context_};
  std::map<Key, Standing> standing_;
};

}  // namespace gcipu
