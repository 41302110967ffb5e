// How a Probe changes its BMC's password. The credentials hold both passwords meanwhile, and the
// stored tag of the last login says which of them the BMC has.
#include "daemon/model/machines/probe.hpp"

namespace gcipu {

bool Probe::is_changing_password() const {
  return conditions_.login && !conditions_.login->new_password.empty();
}

bool Probe::awaits_tags() const {
  return conditions_.login &&
         (conditions_.tag.empty() || (is_changing_password() && conditions_.new_tag.empty()));
}

bool Probe::has_new_password() const {
  return !conditions_.new_tag.empty() && device().login.tag == conditions_.new_tag;
}

Login Probe::login_in_use() const {
  const Login& login = conditions_.login.value();
  return {login.username, has_new_password() ? login.new_password : login.password};
}

const std::string& Probe::tag_in_use() const {
  return has_new_password() ? conditions_.new_tag : conditions_.tag;
}

void Probe::use_other_password() {
  if (!is_changing_password() || awaits_tags()) return;
  device().login.tag = has_new_password() ? conditions_.tag : conditions_.new_tag;
}

void Probe::request_password_change(const input::Command& command) {
  // A caller on D-Bus gives up after 25 s.
  constexpr auto time_to_change = std::chrono::seconds(24);
  if (!is_changing_password()) {
    throw Error("the credentials have no new password for that BMC",
                "run `sudo rack_tool password rotate`");
  }
  if (!password_request_) password_request_ = {.user = command.user};
  password_request_->callers.push_back(command.request);
  password_request_->is_being_tried = false;
  set(password_request_->deadline, command.asked + time_to_change - context_.now);
  cut_poll_short();
  wake();
}

void Probe::on(const input::PasswordChanged& result) {
  if (!result.failure.empty()) {
    return end_password_request(
        Error("the BMC did not confirm the new password: " + result.failure,
              "run this again; if that fails too, check the BMC's rules for passwords"));
  }
  device().login.tag = visit_->new_tag;
  context_.save();
  unproven_change_ = visit_->changed_for;
  // The next login is the proof.
  wake();
}

/// A login has just worked, and so shows which password the BMC has.
void Probe::judge_password_change() {
  const auto user = std::exchange(unproven_change_, std::nullopt);
  if (!is_changing_password()) return;
  if (visit_->login.password == conditions_.login->new_password) {
    if (user) {
      context_.log_change({.name = "password-changed",
                           .message = fmt::format("the BMC {} has a new password", ref_.mac),
                           .mac = ref_.mac},
                          *user);
    }
    end_password_request(fmt::format("the BMC {} takes its new password", ref_.mac));
  } else if (user) {
    // Each further try would cost a failed login.
    end_password_request(
        Error("the BMC confirmed the new password, but has kept the old one",
              "check its rules for passwords, and that its disk is not full; then run this again"));
  } else if (password_request_ && visit_->new_tag.empty()) {
    // This visit is for something else, so the password needs another.
    wake();
  }
}

void Probe::end_password_request(const std::variant<std::string, Error>& outcome) {
  if (!password_request_) return;
  for (const RequestId caller : password_request_->callers)
    context_.emit(effect::Answer{caller, outcome});
  password_request_.reset();
}

void Probe::check_password_deadline() {
  if (password_request_ && context_.is_due(password_request_->deadline))
    end_password_request(Error("the BMC answers too slowly", "run this again"));
}

}  // namespace gcipu
