#include "daemon/model/context.hpp"

namespace gcipu {

std::vector<Pin> Context::pins_in_force() const {
  std::vector<Pin> pins = settings.units;
  for (Pin assigned : state.pins) {
    for (const Pin& given : settings.units) assigned.yield_to(given);
    Pin* same = find_by(pins, &Pin::unit, assigned.unit);
    (same != nullptr ? *same : pins.emplace_back(Pin{.unit = assigned.unit})).fill_from(assigned);
  }
  return pins;
}

void Context::log(Event event) {
  if (const api::Unit* unit = report.unit_of(event)) {
    event.unit = unit->unit;
    if (event.serial.empty()) event.serial = unit->serial.value_or("");
  }
  emit(std::move(event));
}

void Context::log_change(Event event, const std::string& user) {
  event.user = user;
  event.message += fmt::format(" (asked by {})", user);
  log(std::move(event));
}

void Context::changed() {
  // Many changes arrive together, and under a flood this bounds the work.
  // An assessment takes longer the larger the pod is, so a large one gathers more.
  const auto gathering_time =
      std::chrono::milliseconds(15) + std::ssize(state.units) * std::chrono::microseconds(300);
  if (!assessment.is_set()) set(assessment, gathering_time);
}

uint64_t Context::save(std::optional<LeaseKey> only) {
  emit(effect::SaveState{++revision, std::move(only)});
  return revision;
}

void Context::set(Deadline& deadline, Duration delay) {
  deadline.at = now + delay;
  wake_at = std::min(wake_at, deadline.at);
}

bool Context::is_due(Deadline& deadline) {
  if (deadline.at > now) {
    wake_at = std::min(wake_at, deadline.at);
    return false;
  }
  deadline = {};
  return true;
}

}  // namespace gcipu
