#include "daemon/service/narrator.hpp"

#include <algorithm>
#include <utility>

#include "common/text.hpp"

namespace gcipu {
namespace {

/// Most warnings pass within a moment while machines boot, and would only be noise.
constexpr auto lasting_time = std::chrono::milliseconds(2000);

bool has_part(const UnitStatus& unit, const Mac& mac) {
  return (unit.bmc && unit.bmc->mac == mac) || (unit.gateway && unit.gateway->mac == mac) ||
         unit.rnic.mac == mac;
}

}  // namespace

Narrator::Narrator(Loop& loop, Log& log) : log_(log), lasting_(loop) {
  log_.complete = [this](Event& event) { complete(event); };
}

void Narrator::complete(Event& event) const {
  const UnitStatus* unit = find_where(last_.units, [&](const UnitStatus& candidate) {
    if (event.unit) return candidate.number == event.unit;
    return (event.mac && has_part(candidate, *event.mac)) ||
           (!event.link.empty() && candidate.link == event.link);
  });
  if (unit == nullptr) return;
  event.unit = unit->number;
  if (event.serial.empty()) event.serial = unit->serial;
}

void Narrator::tell(const Report& report) {
  tell_links(report);
  const Report before = std::exchange(last_, report);
  for (const UnitStatus& unit : report.units) {
    const auto is_it = [&](const UnitStatus& other) { return other.number == unit.number; };
    if (const UnitStatus* earlier = find_where(before.units, is_it)) tell_unit(*earlier, unit);
  }
  if (report.state != before.state) {
    log_.emit({report.state == PodState::degraded ? Level::warning : Level::info, "pod-state",
               fmt::format("the pod is {}: {}", name_of(report.state), report.summary())});
  }
  track_warnings(report.warnings);
}

void Narrator::tell_links(const Report& report) {
  for (const LinkStatus& link : report.links) {
    const LinkStatus* before = find_where(
        last_.links, [&](const LinkStatus& other) { return other.plan.name == link.plan.name; });
    if (!link.is_ours() || (before != nullptr && before->state == link.state)) continue;
    log_.emit({Level::info, "link-state",
               fmt::format("{} {}", link.shown_name(),
                           link.state == LinkState::up ? "is up" : "has no carrier"),
               link.shown_name()});
  }
}

void Narrator::tell_unit(const UnitStatus& before, const UnitStatus& unit) {
  tell_part(unit, "BMC", before.bmc, unit.bmc);
  tell_part(unit, "gateway", before.gateway, unit.gateway);
  tell_part(unit, "RNIC", before.rnic, unit.rnic);
  if (unit.state == before.state) return;
  const std::string serial = unit.serial.empty() ? "" : fmt::format(" ({})", unit.serial);
  log_.emit({.level = unit.state == UnitState::degraded ? Level::warning : Level::info,
             .name = "unit-state",
             .message = fmt::format("unit {}{} is {}", unit.number, serial, name_of(unit.state)),
             .unit = unit.number});
}

void Narrator::tell_part(const UnitStatus& unit, const char* noun,
                         const std::optional<PartStatus>& before,
                         const std::optional<PartStatus>& part) {
  if (!part || !part->address || part == before) return;
  // A part that has only just been given its address has not gone down.
  if (part->state == PartState::down && (!before || !before->address)) return;
  log_.emit({.level = part->state == PartState::down && before && before->state != PartState::down
                          ? Level::warning
                          : Level::info,
             .name = "part-state",
             .message = fmt::format("unit {}'s {} at {} is {}", unit.number, noun, *part->address,
                                    name_of(part->state)),
             .mac = part->mac,
             .address = part->address,
             .unit = unit.number});
}

Event Narrator::about(const Warning& warning) const {
  const std::string& subject = warning.subject;
  Event event{.mac = Mac::parse(subject), .address = Ipv4::parse(subject)};
  if (subject.starts_with("unit ")) {
    event.unit = static_cast<int>(parse_integer(subject.substr(subject.find(' ') + 1)).value_or(0));
  }
  for (const LinkStatus& link : last_.links) {
    if (link.plan.name == subject) event.link = link.shown_name();
  }
  return event;
}

/// A warning also leaves the list when a worse fault hides it, and is not cleared by that.
bool Narrator::may_be_hidden(const Warning& warning) const {
  Event event = about(warning);
  complete(event);
  const auto is_down = [](const std::optional<PartStatus>& part) {
    return part && part->state == PartState::down;
  };
  const bool is_about_passwords =
      warning.code == "password-refused" || warning.code == "no-password";
  const bool unit_hides_it = std::ranges::any_of(last_.units, [&](const UnitStatus& unit) {
    if (unit.state == UnitState::disabled) return false;
    if (is_about_passwords) return is_down(unit.bmc);
    return unit.number == event.unit && (is_down(unit.bmc) || is_down(unit.gateway));
  });
  return unit_hides_it || std::ranges::any_of(last_.links, [&](const LinkStatus& link) {
           const UnitStatus* unit = find_where(last_.units, [&](const UnitStatus& candidate) {
             return candidate.number == event.unit && candidate.link == link.shown_name();
           });
           return warning.code == "no-carrier" && link.state != LinkState::up &&
                  (unit != nullptr || link.shown_name() == event.link);
         });
}

void Narrator::track_warnings(const Warnings& warnings) {
  auto gone = std::exchange(standing_, {});
  for (const Warning& warning : warnings) {
    const std::pair key{warning.code, warning.subject};
    if (auto node = gone.extract(key)) standing_.insert(std::move(node));
    standing_.try_emplace(key, Standing{warning, Clock::now()}).first->second.warning = warning;
  }
  for (const auto& [key, standing] : gone) {
    if (!standing.logged) continue;
    if (may_be_hidden(standing.warning)) {
      standing_.emplace(key, standing);
      continue;
    }
    Event event = about(standing.warning);
    event.name = "cleared";
    event.message = "cleared: " + standing.warning.message;
    log_.emit(event);
  }
  log_lasting_warnings();
}

void Narrator::log_lasting_warnings() {
  for (auto& [key, standing] : standing_) {
    if (standing.logged) continue;
    if (Clock::now() - standing.since < lasting_time) {
      if (!lasting_.is_set()) lasting_.after(lasting_time / 4, [this] { log_lasting_warnings(); });
      continue;
    }
    standing.logged = true;
    Event event = about(standing.warning);
    event.level = Level::warning;
    event.name = standing.warning.code;
    event.message = fmt::format("{}. Fix: {}", standing.warning.message, standing.warning.fix);
    log_.emit(event);
  }
}

}  // namespace gcipu
