#include "daemon/model/change_log.hpp"

namespace gcipu {

void ChangeLog::start() {
  for (const auto& [key, message] : story_.warnings) inherited_.insert(key);
  if (!inherited_.empty()) agenda_.set(first_checks_end_, dhcp::silence_limit);
}

void ChangeLog::compare_with(const Report& before) {
  if (report_.is_whole) {
    for (const LinkStatus& link : report_.links) {
      if (link.is_ours()) compare_links(before.link(link.plan.name), link);
    }
    story_.links.clear();
    for (const LinkStatus& link : report_.links) story_.links[link.plan.name] = link.state;
  }
  for (const api::Unit& unit : report_.units_in_focus()) compare_units(before, unit);
  std::erase_if(story_.unready_units, [&](const auto& entry) {
    return report_.unit_of({.unit = entry.first}) == nullptr;
  });
  compare_pod();
  compare_warnings();
}

void ChangeLog::compare_pod() {
  const api::Status& status = report_.status;
  // After a start, a pod is `waiting` only until its parts or cards have been looked at.
  if (status.state == api::PodState::waiting ||
      std::exchange(story_.pod, status.state) == status.state)
    return;
  outbox_.log({status.state == api::PodState::degraded ? Level::warning : Level::info, "pod-state",
               fmt::format("the pod is {}: {}", name_of(status.state), readiness(status))});
}

void ChangeLog::compare_links(const LinkStatus* before, const LinkStatus& link) {
  const std::string& name = link.shown_name();
  if (value_or_empty(story_.links, link.plan.name) != link.state) {
    const char* news = link.state == LinkState::up ? " is up" : " has no carrier";
    outbox_.log({Level::info, "link-state", name + news, name});
  } else if (before != nullptr && before->nic.index == link.nic.index &&
             link.nic.carrier_changes >= before->nic.carrier_changes + 2) {
    const char* news = link.state == LinkState::up ? "lost" : "had";
    outbox_.log({Level::warning, "link-flap",
                 fmt::format("{} {} its carrier for a moment", name, news), name});
  }
}

void ChangeLog::compare_units(const Report& earlier, const api::Unit& unit) {
  const api::Unit* before = earlier.unit_of({.unit = unit.unit});
  if (before != nullptr) {
    compare_parts(earlier, unit.unit, Role::bmc, before->bmc, unit.bmc);
    compare_parts(earlier, unit.unit, Role::gateway, before->gateway, unit.gateway);
    compare_parts(earlier, unit.unit, Role::rnic, before->rnic, unit.rnic);
  }
  if (report_.awaits_part_of(unit)) return;
  const auto told = story_.unready_units.extract(unit.unit);
  if (unit.state != api::UnitState::ready) story_.unready_units[unit.unit] = unit.state;
  const bool is_new = before == nullptr && unit.state == api::UnitState::incomplete;
  if (is_new || unit.state == (told ? told.mapped() : api::UnitState::ready)) return;
  const std::string serial = unit.serial ? fmt::format(" ({})", *unit.serial) : "";
  outbox_.log({.level = unit.state == api::UnitState::degraded ? Level::warning : Level::info,
               .name = "unit-state",
               .message = fmt::format("unit {}{} is {}", unit.unit, serial, name_of(unit.state)),
               .unit = unit.unit});
}

void ChangeLog::compare_parts(const Report& earlier, int unit, Role role,
                              std::optional<api::Part> before,
                              const std::optional<api::Part>& part) {
  if (!part || !part->address || report_.awaited.contains(part->mac.value())) return;
  if (earlier.awaited.contains(*part->mac)) before = {part->address, part->mac, PartState::up};
  if (part == before) return;
  // A part that has only just been given its address has not gone down.
  if (is_down(part) && (!before || !before->address)) return;
  outbox_.log({.level = is_down(part) && !is_down(before) ? Level::warning : Level::info,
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
  std::set<WarningKey> standing;
  for (const Warning& warning : report_.warnings) {
    const WarningKey key{warning.row->code, warning.subject};
    standing.insert(key);
    if (story_.warnings.contains(key)) continue;
    // A sensor's fault has been read twice already, and must be told before the failure it causes.
    const Duration delay = warning.subject.sensor.empty() ? lasting_time : Duration();
    if (!untold_.contains(key)) timetable_.set(key, untold_[key].log_at, delay);
    untold_[key].warning = warning;
  }
  std::erase_if(untold_, [&](const auto& entry) { return !standing.contains(entry.first); });

  for (const Warning& warning : report_.hidden)
    standing.emplace(warning.row->code, warning.subject);
  if (!first_checks_end_.is_set() && report_.awaited.empty()) inherited_.clear();
  std::erase_if(story_.warnings, [&](const auto& entry) {
    const auto& [key, message] = entry;
    if (standing.contains(key) || inherited_.contains(key) || may_stand_unseen(key.second))
      return false;
    Event event = event_about(key.second);
    event.name = "cleared";
    event.message = "cleared: " + message;
    outbox_.log(std::move(event));
    return true;
  });
}

void ChangeLog::run_deadlines() {
  if (agenda_.is_due(first_checks_end_)) outbox_.changed();
  bool has_told = false;
  for (const WarningKey& key : timetable_.take_due()) {
    Untold* untold = find_value(untold_, key);
    if (untold == nullptr || !agenda_.is_due(untold->log_at)) continue;
    const Warning& warning = untold->warning;
    Event event = event_about(warning.subject);
    event.level = Level::warning;
    event.name = warning.row->code;
    event.message = fmt::format("{}. Fix: {}", warning.message, warning.fix);
    outbox_.log(std::move(event));
    story_.warnings[key] = warning.message;
    untold_.erase(key);
    has_told = true;
  }
  if (has_told) outbox_.save_units();
}

Event ChangeLog::event_about(const Subject& subject) const {
  const LinkStatus* link = report_.link(subject.link);
  return {.link = link != nullptr ? link->shown_name() : "",
          .mac = subject.mac,
          .address = subject.address,
          .unit = subject.unit};
}

/// Little can be checked of a machine that is silent, and one fault of a sensor replaces another.
bool ChangeLog::may_stand_unseen(const Subject& subject) const {
  if (!subject.sensor.empty() && find_by(report_.warnings, &Warning::subject, subject) != nullptr)
    return true;
  const api::Unit* unit = report_.unit_of(event_about(subject));
  return unit != nullptr && unit->state != api::UnitState::disabled &&
         (is_down(unit->bmc) || is_down(unit->gateway));
}

}  // namespace gcipu
