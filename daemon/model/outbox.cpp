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
  changes_.reset();
  changed_units();
  return assessment_.at - agenda_.moment.now;
}

void Outbox::changed_units(const std::vector<int>& units) {
  // Many changes arrive together, and under a flood this bounds the work.
  // A whole assessment takes longer the larger the pod is, so a large one gathers more.
  const auto gathering_time = std::chrono::milliseconds(15) +
                              std::ssize(report_.status.units) * std::chrono::microseconds(300);
  if (!assessment_.is_set()) agenda_.set(assessment_, gathering_time);
  if (changes_) changes_->insert(units.begin(), units.end());
}

void Outbox::changed_part(const Mac& mac) {
  if (const int* unit = find_value(report_.unit_numbers, mac)) return changed_units({*unit});
  changed();
}

uint64_t Outbox::save(std::optional<LeaseKey> only) {
  emit(effect::SaveState{++revision_, std::move(only)});
  return revision_;
}

uint64_t Outbox::save_units(std::vector<int> units) {
  if (!report_.is_at_rest) return save();
  emit(effect::SaveState{.revision = ++revision_, .units = std::move(units)});
  return revision_;
}

uint64_t Outbox::save_part(const Mac& mac) {
  const int* unit = find_value(report_.unit_numbers, mac);
  return unit != nullptr ? save_units({*unit}) : save();
}

}  // namespace gcipu
