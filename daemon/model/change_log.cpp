#include "daemon/model/change_log.hpp"

#include "common/warning_table.hpp"

namespace gcipu {

void ChangeLog::compare_with(const Report& before) {
  const Report& report = context_.report;
  for (const LinkStatus& link : report.links) {
    if (link.is_ours()) compare_links(before.link(link.plan.name), link);
  }
  for (const api::Unit& unit : report.status.units) {
    if (const api::Unit* earlier = before.unit_of({.unit = unit.unit}))
      compare_units(*earlier, unit);
  }
  if (const auto state = report.status.state; state != before.status.state) {
    context_.log({state == api::PodState::degraded ? Level::warning : Level::info, "pod-state",
                  fmt::format("the pod is {}: {}", name_of(state), readiness(report.status))});
  }
  compare_warnings();
}

void ChangeLog::compare_links(const LinkStatus* before, const LinkStatus& link) {
  const std::string& name = link.shown_name();
  if (before == nullptr || before->state != link.state) {
    const char* news = link.state == LinkState::up ? " is up" : " has no carrier";
    context_.log({Level::info, "link-state", name + news, name});
  } else if (before->nic.index == link.nic.index &&
             link.nic.carrier_changes >= before->nic.carrier_changes + 2) {
    const char* news = link.state == LinkState::up ? "lost" : "had";
    context_.log({Level::warning, "link-flap",
                  fmt::format("{} {} its carrier for a moment", name, news), name});
  }
}

void ChangeLog::compare_units(const api::Unit& before, const api::Unit& unit) {
  compare_parts(unit.unit, Role::bmc, before.bmc, unit.bmc);
  compare_parts(unit.unit, Role::gateway, before.gateway, unit.gateway);
  compare_parts(unit.unit, Role::rnic, before.rnic, unit.rnic);
  if (unit.state == before.state) return;
  const std::string serial = unit.serial ? fmt::format(" ({})", *unit.serial) : "";
  context_.log({.level = unit.state == api::UnitState::degraded ? Level::warning : Level::info,
                .name = "unit-state",
                .message = fmt::format("unit {}{} is {}", unit.unit, serial, name_of(unit.state)),
                .unit = unit.unit});
}

void ChangeLog::compare_parts(int unit, Role role, const std::optional<api::Part>& before,
                              const std::optional<api::Part>& part) {
  if (!part || !part->address || part == before) return;
  // A part that has only just been given its address has not gone down.
  if (is_down(part) && (!before || !before->address)) return;
  context_.log({.level = is_down(part) && !is_down(before) ? Level::warning : Level::info,
                .name = "part-state",
                .message = fmt::format("unit {}'s {} at {} is {}", unit, noun_for(role),
                                       *part->address, name_of(part->state)),
                .mac = part->mac,
                .address = part->address,
                .unit = unit});
}

void ChangeLog::compare_warnings() {
  // Most warnings pass within a moment while machines boot, and would only be noise.
  constexpr auto lasting_time = std::chrono::seconds(2);
  auto gone = std::exchange(standing_, {});
  for (const Warning& warning : context_.report.warnings) {
    const Key key{warning.code, warning.subject};
    standing_.insert(gone.extract(key));
    // A sensor's fault has been read twice already, and must be told before the failure it causes.
    const Duration delay = warning.subject.sensor.empty() ? lasting_time : Duration();
    if (!standing_.contains(key)) timetable_.set(key, standing_[key].log_at, delay);
    standing_[key].warning = warning;
  }
  for (const auto& [key, standing] : gone) {
    if (standing.log_at.is_set()) continue;
    if (may_be_hidden(standing.warning)) {
      standing_.emplace(key, standing);
      continue;
    }
    Event event = event_about(standing.warning);
    event.name = "cleared";
    event.message = "cleared: " + standing.warning.message;
    context_.log(std::move(event));
  }
}

void ChangeLog::run_deadlines() {
  for (const Key& key : timetable_.take_due()) {
    Standing* standing = find_value(standing_, key);
    if (standing == nullptr || !context_.is_due(standing->log_at)) continue;
    const Warning& warning = standing->warning;
    Event event = event_about(warning);
    event.level = Level::warning;
    event.name = warning.code;
    event.message = fmt::format("{}. Fix: {}", warning.message, warning.fix);
    context_.log(std::move(event));
  }
}

Event ChangeLog::event_about(const Warning& warning) const {
  const Subject& subject = warning.subject;
  const LinkStatus* link = context_.report.link(subject.link);
  return {.link = link != nullptr ? link->shown_name() : "",
          .mac = subject.mac,
          .address = subject.address,
          .unit = subject.unit};
}

/// A warning also leaves the report when a worse fault hides it, and that does not clear it.
bool ChangeLog::may_be_hidden(const Warning& warning) const {
  const Report& report = context_.report;
  const auto is_enabled = [](const api::Unit& u) { return u.state != api::UnitState::disabled; };
  if (warning.code == warn.password_refused.code || warning.code == warn.no_password.code) {
    return std::ranges::any_of(report.status.units,
                               [&](const api::Unit& u) { return is_enabled(u) && is_down(u.bmc); });
  }
  const auto is_same_sensor = [&](const Warning& other) {
    return other.subject == warning.subject;
  };
  if (!warning.subject.sensor.empty() && std::ranges::any_of(report.warnings, is_same_sensor))
    return true;
  const Event event = event_about(warning);
  const api::Unit* unit = report.unit_of(event);
  if (unit != nullptr && is_enabled(*unit) && (is_down(unit->bmc) || is_down(unit->gateway)))
    return true;
  // The sensors of a machine that is off are not judged, so nothing shows that one is mended.
  if (!warning.subject.sensor.empty() && unit != nullptr && is_enabled(*unit) && unit->bmc) {
    const Device* bmc = find_value(context_.state.devices, unit->bmc->mac.value());
    if (bmc != nullptr && bmc->reading.power == Power::off) return true;
  }
  const auto is_still_dark = [&](const api::Link& link) {
    return link.state != LinkState::up &&
           (link.name == event.link || (unit != nullptr && link.name == unit->rnic.link));
  };
  return warning.code == warn.no_rdma_carrier.code &&
         std::ranges::any_of(report.status.links, is_still_dark);
}

}  // namespace gcipu
