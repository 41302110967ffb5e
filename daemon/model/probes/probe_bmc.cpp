// How a Probe checks a BMC, and visits it.
#include "daemon/model/probes/probe.hpp"

namespace gcipu {

void Probe::on(const input::BmcChecked& found) {
  if (!found.stall.empty() && misses_ > 0) device_.reading.trouble = found.stall;
  note_service(found.answers);
  if (!found.answers) return end_check();
  if (identity_.take_maker(found.foreign_maker, conditions_.is_pinned)) {
    outbox_.emit(effect::LeaveBmc{ref_});
    return take_role(std::nullopt);
  }
  identity_.take_certificate(found.certificate);
  if (may_log_in() && wants_visit()) return begin_visit();
  end_bmc_check();
}

/// The health waits for all else: for a BMC to be up, for a login to work, and for any request.
bool Probe::may_read_health() const {
  return device_.is_up() && logins_.has_worked() && !has_request() && !device_.write.is_running;
}

bool Probe::wants_visit() const {
  using namespace std::chrono_literals;
  if (has_request()) return true;
  if (logins_.is_pausing()) return false;
  const bool wants_power = conditions_.wants_power || device_.reading.power == Power::off;
  return is_health_due() || identity_.wants_visit() || (wants_power && identity_.age() >= 5s) ||
         (power_.is_changing() && identity_.age() >= 1s);
}

void Probe::begin_visit() {
  identity_.begin_visit();
  check_->reads_health = is_health_due();
  if (!logins_.begin(password_.is_unproven())) return send_password();
  check_->awaited_revision = outbox_.save_part(ref_.mac);
}

void Probe::note_save(const input::StateSaved& saved) {
  if (!awaits_save() || saved.revision < *check_->awaited_revision) return;
  check_->awaited_revision.reset();
  if (saved.failure.empty()) return send_password();
  receive(input::VisitEnded{input::VisitEnded::Outcome::busy,
                            "no password is sent while failed logins cannot be recorded"});
}

void Probe::send_password() {
  effect::VisitBmc visit = logins_.visit(ref_);
  visit.read_inventory = identity_.is_wanted();
  visit.power = power_.action();
  visit.new_password = password_.plan_visit(/*is_free=*/!visit.power);
  if (check_->reads_health && !visit.power && visit.new_password.empty())
    visit.health = health_.plan(now());
  outbox_.emit(std::move(visit));
}

void Probe::on(const input::LoggedIn&) {
  logins_.note_success();
  if (password_.note_login(logins_.login_in_use())) wake();
}

void Probe::on(const input::PowerSent& sent) {
  const auto action = power_.action();
  if (action && action->is_locator && action->request == sent.request && sent.failure.empty())
    device_.reading.locator_lit = action->on;
  power_.take_result(sent);
}

void Probe::on(const input::PasswordChanged& result) {
  if (password_.take_result(result)) wake();
}

void Probe::on(const input::HealthRead& found) {
  health_.take(found, identity_.was_asked_meanwhile(), now());
}

void Probe::on(const input::VisitEnded& end) {
  using Outcome = input::VisitEnded::Outcome;
  logins_.end(end, check_->reads_health);
  if (end.outcome == Outcome::done) {
    device_.reading.trouble.clear();
    if (std::exchange(device_.reading.power, end.power) == Power::off && end.power != Power::off)
      health_.note_power_on(now());
    power_.note_power(end.power);
    if (end.locator_lit) device_.reading.locator_lit = end.locator_lit;
  } else if (end.outcome == Outcome::login_refused) {
    identity_.ask();
    if (may_log_in()) {
      logins_.pause();
      // If a person is waiting, the second try is not put off.
      if (has_request()) is_woken_ = true;
    }
  } else if (end.outcome != Outcome::cut_short) {
    if (end.outcome != Outcome::must_change_password) identity_.note_failure(end.trouble);
    may_log_in();
  }
  end_bmc_check();
}

void Probe::end_bmc_check() {
  outbox_.emit(effect::LeaveBmc{ref_});
  // A login is about to be tried, and until then the BMC's serial is not known.
  const bool awaits_login = (logins_.is_pausing() || passwords_.awaits_tags()) &&
                            device_.login.state == LoginState::untried;
  if (!awaits_login) device_.presence.state = PartState::up;
  end_check();
}

Error Probe::why_not_served() const {
  if (!device_.reading.trouble.empty()) {
    return Error("the BMC did not take the request: " + device_.reading.trouble,
                 power_.action() ? "try again, or with --hard" : "try again");
  }
  if (device_.login.state == LoginState::ok || device_.login.state == LoginState::untried)
    return Error("the BMC's web service does not answer", "wait for it to boot");
  if (device_.login.state == LoginState::stranger && settings_.is_switched()) {
    return Error("that BMC is not admitted, so it is sent no password",
                 fmt::format("if it is one of the pod's, run `gcctl unit trust {}`", ref_.mac));
  }
  return Error(fmt::format("cannot log in to the BMC ({})", name_of(device_.login.state)),
               "follow the warning in `gcctl status`");
}

}  // namespace gcipu
