#include "daemon/model/outbox.hpp"

namespace gcipu {

void Outbox::log(Event event) {
  if (const api::Unit* unit = report_.unit_of(event)) {
    event.unit = unit->unit;
    if (event.serial.empty()) event.serial = unit->serial.value_or("");
  }
  emit(std::move(event));
}

void Outbox::log_change(Event event, const std::string& user) {
  event.user = user;
  event.message += fmt::format(" (asked by {})", user);
  log(std::move(event));
}

Duration Outbox::changed() {
  // Many changes arrive together, and under a flood this bounds the work.
  // An assessment takes longer the larger the pod is, so a large one gathers more.
  const auto gathering_time = std::chrono::milliseconds(15) +
                              std::ssize(report_.status.units) * std::chrono::microseconds(300);
  if (!assessment_.is_set()) agenda_.set(assessment_, gathering_time);
  return assessment_.at - agenda_.moment.now;
}

uint64_t Outbox::save(std::optional<LeaseKey> only) {
  emit(effect::SaveState{++revision_, std::move(only)});
  return revision_;
}

}  // namespace gcipu
