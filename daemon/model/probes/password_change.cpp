#include "daemon/model/probes/password_change.hpp"

namespace gcipu {

void PasswordChange::request(const input::Command& command) {
  // A caller on D-Bus gives up after 25 s.
  constexpr auto time_to_change = std::chrono::seconds(24);
  if (!passwords_.is_changing()) {
    throw Error("the credentials have no new password for that BMC",
                "run `sudo rack_tool password rotate`");
  }
  if (!is_asked()) user_ = command.user;
  callers_.push_back(command.request);
  timetable_.set(bmc_, deadline_, command.asked + time_to_change - now());
}

void PasswordChange::end(const std::variant<std::string, Error>& outcome) {
  for (const RequestId caller : std::exchange(callers_, {}))
    outbox_.emit(effect::Answer{caller, outcome});
}

void PasswordChange::run_deadlines() {
  if (is_asked() && agenda_.is_due(deadline_))
    end(Error("the BMC answers too slowly", "run this again"));
}

std::string PasswordChange::plan_visit(bool is_free) {
  sent_.reset();
  if (!is_free || !is_asked() || !passwords_.is_changing() || passwords_.awaits_tags() ||
      passwords_.is_new(history_.tag) || unproven_)
    return {};
  sent_ = {user_, passwords_.new_tag};
  return passwords_.login->new_password;
}

bool PasswordChange::take_result(const input::PasswordChanged& result) {
  if (!result.failure.empty()) {
    end(Error("the BMC did not confirm the new password: " + result.failure,
              "run this again; if that fails too, check the BMC's rules for passwords"));
    return false;
  }
  history_.tag = sent_.value().tag;
  outbox_.save();
  unproven_ = sent_;
  // The next login is the proof.
  return true;
}

/// A login has just worked, and so shows which password the BMC has.
bool PasswordChange::note_login(const Login& login) {
  const auto change = std::exchange(unproven_, std::nullopt);
  if (!passwords_.is_changing()) return false;
  if (login.password == passwords_.login->new_password) {
    const std::string news = fmt::format("the BMC {} has a new password", bmc_);
    if (change)
      outbox_.log_change({.name = "password-changed", .message = news, .mac = bmc_}, change->user);
    end(fmt::format("the BMC {} takes its new password", bmc_));
  } else if (change) {
    // Each further try would cost a failed login.
    end(Error("the BMC confirmed the new password, but has kept the old one",
              "check its rules for passwords, and that its disk is not full; then run this again"));
  }
  // If this visit is for something else, the password needs another.
  return is_asked() && !sent_;
}

}  // namespace gcipu
