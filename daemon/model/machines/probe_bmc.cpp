// How a Probe checks a BMC, and when it may send the password.
#include "common/text/serial.hpp"
#include "daemon/model/machines/probe.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto power_interval = 5s;
constexpr auto pause_after_refusal = 8s;
/// This is longer than the 15 minutes over which pam_faillock counts failures.
constexpr auto pause_after_unanswered_logins = 20min;
constexpr auto twin_memory = 10min;

/// It grows from 2 seconds to about 2 minutes.
Duration reread_delay(int fruitless_reads) { return 1s * (1 << std::clamp(fruitless_reads, 1, 7)); }

}  // namespace

void Probe::on(const input::BmcChecked& found) {
  if (!found.stall.empty() && misses_ > 0) device().reading.trouble = found.stall;
  note_service(found.answers);
  if (!found.answers) return end_check();
  if (is_foreign(found.foreign_maker)) {
    context_.emit(effect::LeaveBmc{ref_});
    return take_role(std::nullopt);
  }
  note_certificate(found.certificate);
  if (may_log_in() && wants_visit()) return begin_visit();
  end_bmc_check();
}

void Probe::end_bmc_check() {
  context_.emit(effect::LeaveBmc{ref_});
  // A login is about to be tried, and until then the BMC's serial is not known.
  const bool awaits_login = (context_.now < next_login_at_ || awaits_tags()) &&
                            device().login.state == LoginState::untried;
  if (!awaits_login) device().presence.state = PartState::up;
  end_check();
}

/// A PDU or a server's own BMC serves Redfish too.
bool Probe::is_foreign(const std::string& maker) {
  Identity& identity = device().identity;
  const bool is_ours = conditions_.is_pinned || looks_like_serial(identity.serial);
  identity.foreign_maker = is_ours ? "" : maker;
  return !identity.foreign_maker.empty();
}

void Probe::note_certificate(const std::string& presented) {
  Trust& trust = device().trust;
  // A certificate that has been replaced does not come back, unless two devices take turns.
  if (presented == trust.certificate.known && trust.certificate.has_changed()) {
    trust.twin_certificate = trust.certificate.seen;
    twin_seen_at_ = context_.now;
  }
  if (context_.now - twin_seen_at_ > twin_memory) trust.twin_certificate.clear();
  if (!trust.certificate.see(presented)) return;
  context_.log({Level::info, "repinned",
                fmt::format("the certificate of the BMC {} is pinned anew, after maintenance: {}",
                            ref_.mac, presented),
                ref_.link, ref_.mac, ref_.address});
}

bool Probe::wants_visit() const {
  if (power_request_ || password_request_) return true;
  if (context_.now < next_login_at_) return false;
  if (may_read_health() && context_.now >= read_health_at_) return true;
  const Duration age = context_.now - read_at_;
  const bool wants_power = conditions_.wants_power || device().reading.power == Power::off;
  // Only a visit that succeeds ends the warning about one that failed.
  const bool wants_retry = wants_inventory_ || !device().reading.trouble.empty();
  return (wants_retry && age >= reread_delay(fruitless_reads_)) ||
         (wants_power && age >= power_interval) ||
         (context_.now < power_changing_until_ && age >= 1s);
}

/// If no login may be tried, this records the reason in the device.
bool Probe::may_log_in() {
  Device& bmc = device();
  LoginHistory& login = bmc.login;
  if (conditions_.login && !awaits_tags() && !login.tag.empty() && login.tag != tag_in_use()) {
    login = {.last_was_unanswered = login.last_was_unanswered, .state = login.state};
    next_login_at_ = long_ago;
  }
  if (login.last_was_unanswered && context_.now - login_failed_at_ > pause_after_unanswered_logins)
    login.failures = std::min(login.failures, max_failed_logins(context_.settings) - 1);

  if (bmc.trust.certificate.has_changed()) {
    login.state = LoginState::certificate_changed;
  } else if (!bmc.trust.admitted) {
    login.state = LoginState::stranger;
  } else if (!conditions_.login) {
    login.state = LoginState::no_password;
  } else if (awaits_tags()) {
    if (login.state != LoginState::ok) login.state = LoginState::untried;
    return false;
  } else if (login.must_change_password && !password_request_) {
    login.state = LoginState::must_change_password;
  } else if (login.failures >= max_failed_logins(context_.settings)) {
    login.state = login.last_was_unanswered ? LoginState::unanswered : LoginState::refused;
  } else {
    if (login.state != LoginState::ok) login.state = LoginState::untried;
    return true;
  }
  bmc.reading.trouble.clear();
  bmc.reading.power.reset();
  return false;
}

void Probe::begin_visit() {
  LoginHistory& login = device().login;
  read_at_ = context_.now;
  was_asked_meanwhile_ = false;
  // With two passwords to try, neither try may be spent on finding that Basic is off.
  visit_ = {login_in_use(), needs_session_ || login.failures > 0 || is_changing_password(), login};
  visit_->reads_health = may_read_health() && context_.now >= read_health_at_;
  const bool has_worked = !login.tag.empty() && login.failures == 0 && !unproven_change_;
  if (!has_worked) login.state = LoginState::untried;
  login.tag = tag_in_use();
  if (has_worked) return send_password();
  // A password that has not worked yet is counted as failed, on disk, before it is sent. That way
  // no crash can win it another try.
  ++login.failures;
  login.last_was_unanswered = true;
  login_failed_at_ = context_.now;
  visit_->awaited_revision = context_.save();
}

void Probe::note_save(const input::StateSaved& saved) {
  if (!visit_ || !visit_->awaited_revision || saved.revision < *visit_->awaited_revision) return;
  visit_->awaited_revision.reset();
  if (saved.failure.empty()) return send_password();
  on(input::VisitEnded{input::VisitEnded::Outcome::busy,
                       "no password is sent while failed logins cannot be recorded"});
}

void Probe::send_password() {
  effect::VisitBmc visit{ref_, visit_->login, visit_->use_session, {}, wants_inventory_};
  visit.older_api = older_api_;
  if (power_request_) {
    visit.power = power_request_->action;
  } else if (password_request_ && is_changing_password() && !awaits_tags() && !has_new_password() &&
             !unproven_change_) {
    visit.new_password = conditions_.login->new_password;
    visit_->changed_for = password_request_->user;
    visit_->new_tag = conditions_.new_tag;
  } else if (visit_->reads_health) {
    visit.health = plan_health();
  }
  context_.emit(std::move(visit));
}

void Probe::on(const input::LoggedIn&) {
  visit_->has_logged_in = true;
  if (!is_changing_password()) needs_session_ = visit_->use_session;
  next_login_at_ = long_ago;
  device().login = {.tag = device().login.tag, .state = LoginState::ok};
  judge_password_change();
}

void Probe::on(const input::InventoryRead& found) {
  Identity& identity = device().identity;
  identity.has_been_read = true;
  if (found.clock) device().reading.clock_error = *found.clock - context_.wall;
  const std::string earlier = std::exchange(identity.firmware, found.firmware);
  if (!found.firmware.empty() && found.firmware != earlier) {
    context_.log({.name = "firmware",
                  .message = fmt::format("the BMC {} runs firmware {}{}", ref_.mac, found.firmware,
                                         earlier.empty() ? "" : ", and ran " + earlier),
                  .mac = ref_.mac,
                  .serial = found.serial});
  }
  // A BMC that is in a unit already is one of ours, whoever built its chassis.
  identity.has_foreign_chassis = found.has_foreign_chassis && found.serial.empty() &&
                                 identity.serial.empty() &&
                                 unit_with(context_.state.units, ref_.mac) == nullptr;
  if (found.serial.empty()) {
    // With trouble, the visit fails, and is counted then.
    if (found.trouble.empty()) ++fruitless_reads_;
    return;
  }
  identity.serial = found.serial;
  identity.serial_source = found.serial_source;
  wants_inventory_ = was_asked_meanwhile_;
}

void Probe::on(const input::VisitEnded& end) {
  using Outcome = input::VisitEnded::Outcome;
  const Visit visit = *std::exchange(visit_, std::nullopt);
  Device& bmc = device();
  LoginHistory& login = bmc.login;
  older_api_ = end.older_api.value_or(older_api_);
  if (end.outcome == Outcome::done) {
    if (visit.reads_health) late_refusals_ = 0;
    bmc.reading.trouble.clear();
    // Some sensors exist only while the machine is on.
    if (bmc.reading.power == Power::off && end.power != Power::off)
      find_pages_at_ = std::min(find_pages_at_, context_.now + 1min);
    bmc.reading.power = end.power;
    if (end.power == awaited_power_) power_changing_until_ = long_ago;
  } else if (end.outcome == Outcome::login_refused) {
    // A login that seems to work clears the count, and must not win a try each time by that.
    if (visit.has_logged_in) login.failures = ++late_refusals_;
    // The second and last try is a session, since a BMC may have Basic authentication off.
    login = {.tag = login.tag, .failures = std::max(login.failures, 1)};
    use_other_password();
    wants_inventory_ = true;
    if (may_log_in()) {
      next_login_at_ = context_.now + pause_after_refusal;
      // If a person is waiting, the second try is not put off.
      if (power_request_ || password_request_) is_woken_ = true;
    }
  } else if (end.outcome == Outcome::must_change_password) {
    login = {.tag = login.tag, .must_change_password = true};
    may_log_in();
  } else if (end.outcome != Outcome::cut_short) {
    // Any other failure stays counted, since the BMC may have judged the password all the same.
    if (end.outcome == Outcome::busy && !visit.has_logged_in) {
      login.failures = std::min(login.failures, visit.history_before.failures);
      login.tag = visit.history_before.tag;
      login.last_was_unanswered = visit.history_before.last_was_unanswered;
    }
    ++fruitless_reads_;
    bmc.reading.trouble = end.trouble;
    may_log_in();
  }
  end_bmc_check();
}

}  // namespace gcipu
