#pragma once

#include "daemon/model/probes/login_budget.hpp"

namespace gcipu {

/// Carries a request to change a BMC's password, until a login has proved the new one.
class PasswordChange : public Piece {
 public:
  PasswordChange(const Piece& piece, Timetable<Mac>& timetable, const Mac& bmc,
                 LoginHistory& history, const Passwords& passwords)
      : Piece(piece), timetable_(timetable), bmc_(bmc), history_(history), passwords_(passwords) {}

  void request(const input::Command& command);
  bool is_asked() const { return !callers_.empty(); }
  /// The BMC has confirmed a change that no login has proved yet.
  bool is_unproven() const { return unproven_.has_value(); }
  void end(const std::variant<std::string, Error>& outcome);
  void run_deadlines();

  /// Call this for each visit. It returns the password that the visit is to set, if any.
  std::string plan_visit(bool is_free);
  /// These two return whether another visit must follow.
  bool take_result(const input::PasswordChanged& result);
  bool note_login(const Login& login);

 private:
  struct Change {
    std::string user;
    std::string tag;
  };

  Timetable<Mac>& timetable_;
  Mac bmc_;
  LoginHistory& history_;
  const Passwords& passwords_;
  /// A tool that was killed and started again has asked twice.
  std::vector<RequestId> callers_;
  std::string user_;
  Deadline deadline_;
  /// The change that the present visit makes.
  std::optional<Change> sent_;
  std::optional<Change> unproven_;
};

}  // namespace gcipu
