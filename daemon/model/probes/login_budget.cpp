#include "daemon/model/probes/login_budget.hpp"

namespace gcipu {
namespace {

constexpr auto pause_after_refusal = std::chrono::seconds(8);
/// This is longer than the 15 minutes over which pam_faillock counts failures.
constexpr auto pause_after_unanswered_logins = std::chrono::minutes(20);

}  // namespace

bool LoginBudget::may_log_in(bool is_to_change_password) {
  const bool awaits_tags = passwords_.awaits_tags();
  if (passwords_.login && !awaits_tags && !history_.tag.empty() && history_.tag != tag_in_use()) {
    history_ = {.last_was_unanswered = history_.last_was_unanswered, .state = history_.state};
    next_login_at_ = long_ago;
  }
  if (history_.last_was_unanswered && now() - failed_at_ > pause_after_unanswered_logins)
    history_.failures = std::min(history_.failures, max_failed_logins(settings_) - 1);

  if (bmc_.trust.certificate.has_changed()) {
    history_.state = LoginState::certificate_changed;
  } else if (!bmc_.trust.admitted) {
    history_.state = LoginState::stranger;
  } else if (!passwords_.login) {
    history_.state = LoginState::no_password;
  } else if (!awaits_tags && history_.must_change_password && !is_to_change_password) {
    history_.state = LoginState::must_change_password;
  } else if (!awaits_tags && history_.failures >= max_failed_logins(settings_)) {
    history_.state = history_.last_was_unanswered ? LoginState::unanswered : LoginState::refused;
  } else {
    if (history_.state != LoginState::ok) history_.state = LoginState::untried;
    return !awaits_tags;
  }
  bmc_.reading.trouble.clear();
  bmc_.reading.power.reset();
  return false;
}

void LoginBudget::pause() { next_login_at_ = now() + pause_after_refusal; }

void LoginBudget::forget_refusals() {
  older_api_ = OlderApi::shares_login;
  late_refusals_ = 0;
}

bool LoginBudget::begin(bool is_in_doubt) {
  const Login& login = passwords_.login.value();
  // With two passwords to try, neither try may be spent on finding that Basic is off.
  attempt_ = {
      {login.username, passwords_.is_new(history_.tag) ? login.new_password : login.password},
      needs_session_ || history_.failures > 0 || passwords_.is_changing(),
      history_};
  const bool is_proven = has_worked() && !is_in_doubt;
  history_.tag = tag_in_use();
  if (is_proven) return false;
  // A password that has not worked yet is counted as failed before it is sent. That way no crash
  // can win it another try.
  history_.state = LoginState::untried;
  ++history_.failures;
  history_.last_was_unanswered = true;
  failed_at_ = now();
  return true;
}

effect::VisitBmc LoginBudget::visit(const ProbeRef& probe) const {
  return {.probe = probe,
          .login = attempt_.login,
          .use_session = attempt_.use_session,
          .older_api = older_api_};
}

void LoginBudget::note_success() {
  attempt_.has_logged_in = true;
  if (!passwords_.is_changing()) needs_session_ = attempt_.use_session;
  next_login_at_ = long_ago;
  history_ = {.tag = history_.tag, .state = LoginState::ok};
}

/// Any other failure than these stays counted, since the BMC may have judged the password.
void LoginBudget::end(const input::VisitEnded& end, bool has_read_health) {
  using Outcome = input::VisitEnded::Outcome;
  const Attempt attempt = std::exchange(attempt_, {});
  older_api_ = end.older_api.value_or(older_api_);
  if (end.outcome == Outcome::done && has_read_health) {
    late_refusals_ = 0;
  } else if (end.outcome == Outcome::login_refused) {
    // A login that seems to work clears the count, and must not win a try each time by that.
    if (attempt.has_logged_in) history_.failures = ++late_refusals_;
    // The second and last try is a session, since a BMC may have Basic authentication off.
    history_ = {.tag = history_.tag, .failures = std::max(history_.failures, 1)};
    if (passwords_.is_changing() && !passwords_.awaits_tags())
      history_.tag = passwords_.is_new(history_.tag) ? passwords_.tag : passwords_.new_tag;
  } else if (end.outcome == Outcome::must_change_password) {
    history_ = {.tag = history_.tag, .must_change_password = true};
  } else if (end.outcome == Outcome::busy && !attempt.has_logged_in) {
    history_.failures = std::min(history_.failures, attempt.history_before.failures);
    history_.tag = attempt.history_before.tag;
    history_.last_was_unanswered = attempt.history_before.last_was_unanswered;
  }
}

}  // namespace gcipu
