// How a Probe changes its BMC's password. The credentials hold both passwords meanwhile, and the
// stored tag of the last login says which of them the BMC has.
#include "daemon/model/machines/logins.hpp"
#include "daemon/model/machines/probe.hpp"

namespace gcipu {

bool Probe::is_changing_password() const {
  return conditions_.login && !conditions_.login->new_password.empty();
}

bool Probe::has_new_password() const {
  return is_changing_password() &&
         device().login.tag ==
             login_tag({conditions_.login->username, conditions_.login->new_password},
                       context_.state.salt);
}

Login Probe::login_in_use() const {
  const Login& login = conditions_.login.value();
  return {login.username, has_new_password() ? login.new_password : login.password};
}

void Probe::use_other_password() {
  if (!is_changing_password()) return;
  const Login& login = *conditions_.login;
  device().login.tag =
      login_tag({login.username, has_new_password() ? login.password : login.new_password},
                context_.state.salt);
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
        Error("the BMC did not confirm the new password: " + result.failure, "run this again"));
  }
  if (!has_new_password()) use_other_password();
  context_.save();
  context_.log_change({.name = "password-changed",
                       .message = fmt::format("the BMC {} has a new password", ref_.mac),
                       .mac = ref_.mac},
                      visit_->changed_for);
  // The next login is the proof.
  wake();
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
