#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Logs the differences between one report and the next, so that a steady pod logs nothing. What it
/// has told is in the Story, so a restart logs only what has changed meanwhile.
class ChangeLog : public Piece {
 public:
  ChangeLog(const Piece& piece, const Report& report, Story& story)
      : Piece(piece), report_(report), story_(story) {}

  void start();
  /// Call this once the report is new.
  void compare_with(const Report& before);
  void run_deadlines();

 private:
  struct Untold {
    Warning warning;
    Deadline log_at;
  };

  void compare_links(const LinkStatus* before, const LinkStatus& link);
  void compare_units(const Report& earlier, const api::Unit& unit);
  void compare_parts(const Report& earlier, int unit, Role role, std::optional<api::Part> before,
                     const std::optional<api::Part>& part);
  void compare_pod();
  void compare_warnings();
  bool may_stand_unseen(const Subject& subject) const;
  Event event_about(const Subject& subject) const;

  const Report& report_;
  Story& story_;
  Timetable<WarningKey> timetable_{agenda_};
  std::map<WarningKey, Untold> untold_;
  /// An earlier run told of these. None is cleared before its cause could have been found again.
  std::set<WarningKey> inherited_;
  Deadline first_checks_end_;
};

}  // namespace gcipu
