#include "daemon/model/probes/probe.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto booting_interval = 400ms;
constexpr auto attentive_interval = 3s;
/// ARP shows that a part has gone, so a settled check only finds a service that has stopped. A
/// BMC's sensors are read as often, so that one connection serves both.
constexpr auto settled_interval = 25s;
constexpr auto longest_boot = 10min;

}  // namespace

Probe::Probe(const Piece& piece, Timetable<Mac>& timetable, Holds& holds, ProbeRef probe,
             Device& device, ProbeConditions conditions)
    : Piece(piece),
      timetable_(timetable),
      ref_(std::move(probe)),
      device_(device),
      conditions_(std::move(conditions)),
      power_(piece, timetable, ref_.mac, holds) {
  check_after({});
}

void Probe::follow(ProbeConditions conditions, const std::string& link) {
  if (conditions == conditions_ && link == ref_.link) return;
  // A BMC with a new certificate may also have new firmware.
  const bool has_new_certificate =
      conditions.certificate != conditions_.certificate && !conditions_.certificate.empty();
  const bool has_new_login = conditions.passwords.login != passwords_.login;
  if (has_new_certificate || has_new_login) identity_.ask();
  if (has_new_login) logins_.forget_refusals();
  conditions_ = std::move(conditions);
  ref_.link = link;
  wake();
}

void Probe::read_again() {
  identity_.ask();
  identity_.forget_failures();
  health_.make_due();
  last_change_ = now();
  wake();
}

bool Probe::has_caught_up() const {
  const bool awaits_second_login =
      logins_.is_pausing() && device_.login.state == LoginState::untried;
  return !device_.reading.is_awaited && !awaits_second_login;
}

void Probe::request_password_change(const input::Command& command) {
  password_.request(command);
  if (check_) check_->tries_password = false;
  hurry();
}

void Probe::request_switch(const input::Command& command, const std::string& target,
                           PowerAction action) {
  power_.request(command, target, action);
  if (check_) check_->tries_power = false;
  last_change_ = now();
  hurry();
}

void Probe::hurry() {
  if (check_ && check_->reads_health) outbox_.emit(effect::CutVisitShort{ref_});
  wake();
}

void Probe::wake() {
  is_woken_ = device_.reading.is_awaited = true;
  if (!check_) check_after({});
}

void Probe::stop() {
  outbox_.emit(effect::LeaveBmc{ref_});
  password_.end(Error("the BMC has stopped answering", "see `gcctl status`"));
  power_.note_silence();
}

void Probe::receive(const input::ProbeResult::Finding& finding) {
  const Device before = device_;
  std::visit([this](const auto& particular) { on(particular); }, finding);
  if (before.role != device_.role || before.identity != device_.identity ||
      before.trust != device_.trust) {
    outbox_.changed();
  } else if (before != device_) {
    outbox_.changed_part(ref_.mac);
  }
}

void Probe::run_deadlines() {
  power_.run_deadlines();
  password_.run_deadlines();
  if (agenda_.is_due(next_check_)) begin_check();
}

void Probe::begin_check() {
  if (std::exchange(is_woken_, false)) identity_.make_due();
  check_ = Check{power_.action().has_value(), password_.is_asked()};
  if (!device_.role || identity_.doubts_role()) return outbox_.emit(effect::Identify{ref_});
  check_by_role();
}

void Probe::check_by_role() {
  if (!device_.role) return end_check();
  if (is_bmc()) return outbox_.emit(effect::CheckBmc{ref_});
  outbox_.emit(effect::CheckGateway{ref_, identity_.wants_metrics()});
}

void Probe::end_check() {
  const Check check = std::exchange(check_, std::nullopt).value();
  const bool goes_on = is_woken_ || passwords_.awaits_tags();
  device_.reading.is_awaited = goes_on;
  if (!goes_on && check.tries_power && power_.action()) power_.fail(why_not_served());
  if (!goes_on && check.tries_password) password_.end(why_not_served());
  check_after(is_woken_ ? Duration() : pause());
}

Duration Probe::pause() const {
  const bool is_unsettled = !device_.is_up() || misses_ > 0 || power_.is_changing() ||
                            (device_.role == Role::gateway && identity_.awaits_metrics());
  if (is_unsettled && device_.identity.foreign_maker.empty() && now() - last_change_ < longest_boot)
    return booting_interval;
  const bool can_log_in = device_.login.state == LoginState::ok;
  const bool awaits_news = is_unsettled || conditions_.certificate_may_change ||
                           conditions_.wants_power || device_.reading.power == Power::off ||
                           (identity_.is_wanted() && can_log_in) ||
                           !device_.reading.trouble.empty() || logins_.is_pausing();
  const Duration usual = awaits_news ? attentive_interval : settled_interval;
  if (!can_log_in || misses_ > 0 || !may_read_health()) return usual;
  return std::clamp<Duration>(health_.due_at() - now(), booting_interval, usual);
}

void Probe::note_service(bool answers) {
  misses_ = answers ? 0 : misses_ + 1;
  // One missed connection is not yet a restart.
  if (misses_ < 2 || !device_.is_up()) return;
  device_.presence.state = PartState::booting;
  read_again();
}

/// This ends the check. What comes next depends on whether the device is admitted in its new role.
void Probe::take_role(std::optional<Role> role) {
  device_.role = role;
  device_.trust.admitted = false;
  device_.presence.state = PartState::booting;
  outbox_.log({Level::info, "identified",
               fmt::format("{} at {} is a {}", ref_.mac, ref_.address, noun_for(role)), ref_.link,
               ref_.mac, ref_.address});
  wake();
  end_check();
  check_after(outbox_.changed());
}

void Probe::on(const input::Identified& found) {
  const bool is_other_maker =
      found.role == Role::bmc && identity_.take_maker(found.foreign_maker, conditions_.is_pinned);
  if (found.role && found.role != device_.role && !is_other_maker) return take_role(found.role);
  check_by_role();
}

void Probe::on(const input::GatewayChecked& found) {
  if (found.labels) identity_.take_labels(*found.labels);
  note_service(found.answers);
  if (found.answers) device_.presence.state = PartState::up;
  end_check();
}

}  // namespace gcipu
