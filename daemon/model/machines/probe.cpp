#include "daemon/model/machines/probe.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto booting_interval = 400ms;
constexpr auto attentive_interval = 3s;
/// ARP shows that a part has gone, so a settled check only finds a service that has stopped.
constexpr auto settled_interval = 15s;
constexpr auto longest_boot = 10min;
constexpr auto metrics_interval = 60s;

}  // namespace

Probe::Probe(Context& context, Timetable<Mac>& timetable, Holds& holds, ProbeRef probe,
             ProbeConditions conditions)
    : context_(context),
      timetable_(timetable),
      holds_(holds),
      ref_(std::move(probe)),
      conditions_(std::move(conditions)),
      last_change_(context.now),
      login_failed_at_(context.now),
      twin_seen_at_(context.now) {
  set(next_check_, {});
}

void Probe::follow(ProbeConditions conditions, const std::string& link) {
  if (conditions == conditions_ && link == ref_.link) return;
  // A BMC with a new certificate may also have new firmware.
  const bool has_new_certificate =
      conditions.certificate != conditions_.certificate && !conditions_.certificate.empty();
  if (has_new_certificate || conditions.login != conditions_.login)
    wants_inventory_ = was_asked_meanwhile_ = true;
  if (conditions.login != conditions_.login) forget_refusals();
  conditions_ = std::move(conditions);
  ref_.link = link;
  wake();
}

void Probe::read_again() {
  wants_inventory_ = was_asked_meanwhile_ = true;
  fruitless_reads_ = 0;
  find_pages_at_ = read_health_at_ = read_log_at_ = long_ago;
  last_change_ = context_.now;
  wake();
}

void Probe::forget_refusals() {
  older_api_ = OlderApi::shares_login;
  late_refusals_ = 0;
}

bool Probe::has_caught_up() const {
  const bool awaits_second_login =
      context_.now < next_login_at_ && device().login.state == LoginState::untried;
  return !device().reading.is_awaited && !awaits_second_login;
}

void Probe::wake() {
  is_woken_ = device().reading.is_awaited = true;
  if (!before_check_) set(next_check_, {});
}

void Probe::stop() {
  context_.emit(effect::LeaveBmc{ref_});
  end_password_request(Error("the BMC has stopped answering", "see `gcctl status`"));
  if (!power_request_) return;
  if (power_request_->is_sent)
    return on(input::PowerSent{power_request_->action.request, "it has stopped answering"});
  fail_power_request(Error("the BMC has stopped answering", "see `gcctl status`"));
}

void Probe::receive(const input::ProbeResult::Finding& finding) {
  std::visit([this](const auto& particular) { on(particular); }, finding);
}

void Probe::run_deadlines() {
  check_power_deadline();
  check_password_deadline();
  if (context_.is_due(next_check_)) begin_check();
}

void Probe::begin_check() {
  if (std::exchange(is_woken_, false)) read_at_ = long_ago;
  if (power_request_) power_request_->is_being_tried = true;
  if (password_request_) password_request_->is_being_tried = true;
  const Device& known = before_check_.emplace(device());
  // A BMC that opened port 8080 before 443 would otherwise be a gateway for good.
  const bool is_unproven = known.role == Role::gateway && known.identity.cable.empty() &&
                           known.identity.serial.empty() &&
                           context_.now - read_at_ > metrics_interval;
  if (!known.role || is_unproven) return context_.emit(effect::Identify{ref_});
  check_by_role();
}

void Probe::check_by_role() {
  if (!device().role) return end_check();
  if (device().role == Role::bmc) return context_.emit(effect::CheckBmc{ref_});
  const bool read_metrics = wants_metrics() && context_.now - read_at_ > metrics_interval;
  context_.emit(effect::CheckGateway{ref_, read_metrics});
}

void Probe::end_check() {
  const bool goes_on = is_woken_ || awaits_tags();
  device().reading.is_awaited = goes_on;
  if (power_request_ && power_request_->is_being_tried && !goes_on)
    fail_power_request(why_not_switched());
  if (password_request_ && password_request_->is_being_tried && !goes_on)
    end_password_request(why_not_switched());
  if (std::exchange(before_check_, std::nullopt) != device()) context_.changed();
  set(next_check_, is_woken_ ? Duration() : pause());
}

Duration Probe::pause() const {
  const Device& known = device();
  const Time now = context_.now;
  const bool is_unsettled =
      !known.is_up() || misses_ > 0 || now < power_changing_until_ ||
      (known.role == Role::gateway && wants_metrics() && read_at_ == long_ago);
  if (is_unsettled && known.identity.foreign_maker.empty() && now - last_change_ < longest_boot)
    return booting_interval;
  const bool awaits_news = is_unsettled || conditions_.certificate_may_change ||
                           conditions_.wants_power || known.reading.power == Power::off ||
                           (wants_inventory_ && known.login.state == LoginState::ok) ||
                           !known.reading.trouble.empty() || now < next_login_at_;
  const Duration usual = awaits_news ? attentive_interval : settled_interval;
  if (known.login.state != LoginState::ok || misses_ > 0 || !may_read_health()) return usual;
  return std::clamp<Duration>(read_health_at_ - now, booting_interval, usual);
}

void Probe::note_service(bool answers) {
  misses_ = answers ? 0 : misses_ + 1;
  // One missed connection is not yet a restart.
  if (misses_ < 2 || !device().is_up()) return;
  device().presence.state = PartState::booting;
  read_again();
}

/// This ends the check. What comes next depends on whether the device is admitted in its new role.
void Probe::take_role(std::optional<Role> role) {
  Device& known = device();
  known.role = role;
  known.trust.admitted = false;
  known.presence.state = PartState::booting;
  context_.log({Level::info, "identified",
                fmt::format("{} at {} is a {}", ref_.mac, ref_.address, noun_for(role)), ref_.link,
                ref_.mac, ref_.address});
  context_.changed();
  wake();
  end_check();
  set(next_check_, context_.assessment.at - context_.now);
}

void Probe::on(const input::Identified& found) {
  const bool is_other_maker = found.role == Role::bmc && is_foreign(found.foreign_maker);
  if (found.role && found.role != device().role && !is_other_maker) return take_role(found.role);
  check_by_role();
}

void Probe::on(const input::GatewayChecked& found) {
  // An exporter can answer before it has read the serial.
  constexpr int quick_retries = 20;
  if (found.labels && (!found.labels->empty() || ++fruitless_reads_ >= quick_retries)) {
    device().identity.labels = *found.labels;
    wants_inventory_ = false;
    read_at_ = context_.now;
  }
  note_service(found.answers);
  if (found.answers) device().presence.state = PartState::up;
  end_check();
}

}  // namespace gcipu
