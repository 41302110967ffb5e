#include "daemon/model/machines/holds.hpp"

#include "daemon/model/machines/lookup.hpp"

namespace gcipu {
namespace {

constexpr auto hold_time = std::chrono::seconds(30);
constexpr auto longest_power_off = std::chrono::minutes(3);
constexpr size_t max_holds = 64;

}  // namespace

void Holds::start() {
  for (const auto& [holder, hold] : holds_) agenda_.set(ends_[holder], hold_time);
}

std::string Holds::hold(const api::HoldUnits& request, const std::string& user) {
  const std::string holder = read_label(request.holder, "holder");
  if (request.units.empty()) {
    ends_.erase(holder);
    if (holds_.erase(holder) > 0) outbox_.changed_units();
    return "the hold has ended";
  }
  const std::set<int> units = find_numbers(state_, request.units);
  const api::Hold asked{
      {units.begin(), units.end()}, legible(user), read_label(request.task, "task")};
  if (holds_.size() >= max_holds && !holds_.contains(holder)) {
    throw Error(fmt::format("{} operations hold units already", max_holds),
                "try again when one has ended");
  }
  agenda_.set(ends_[holder], hold_time);
  std::string news = units_are(asked.units, "held, to " + request.task);
  if (std::exchange(holds_[holder], asked) == asked) return news;
  outbox_.log_change({.name = "units-held", .message = news}, user);
  outbox_.changed_units(asked.units);
  return news;
}

void Holds::begin_power_off(RequestId request, const Mac& bmc, const std::string& user) {
  power_offs_[request] = {bmc, legible(user)};
  agenda_.set(power_offs_[request].end, longest_power_off);
  outbox_.changed_part(bmc);
}

void Holds::cancel_power_off(RequestId request) {
  if (power_offs_.erase(request) > 0) outbox_.changed_units();
}

/// A machine that has only just gone off still seems to answer, until its silence has lasted.
void Holds::note_power_on(const Mac& bmc) {
  for (auto& [request, off] : power_offs_) {
    if (off.bmc == bmc)
      agenda_.set(off.end, std::min<Duration>(off.end.at - now(), dhcp::silence_limit));
  }
}

void Holds::follow_machines() {
  std::erase_if(power_offs_, [&](const auto& entry) {
    const Device* bmc = find_value(state_.devices, entry.second.bmc);
    const Unit* unit = unit_with(state_.units, entry.second.bmc);
    const Device* gateway = unit != nullptr ? device_of(unit->gateway, state_.devices) : nullptr;
    return bmc != nullptr && bmc->reading.power == Power::off &&
           (gateway == nullptr || !gateway->is_up());
  });
}

void Holds::run_deadlines() {
  const auto has_lapsed = [&](const auto& end) {
    return agenda_.has_come(end.second) && holds_.erase(end.first) > 0;
  };
  const auto is_overdue = [&](const auto& off) { return agenda_.has_come(off.second.end); };
  if (std::erase_if(ends_, has_lapsed) + std::erase_if(power_offs_, is_overdue) > 0)
    outbox_.changed_units();
}

std::vector<api::Hold> Holds::list() const {
  return transformed(holds_, [](const auto& entry) { return entry.second; });
}

std::optional<api::OutOfService> Holds::on(const api::Unit& unit) const {
  for (const auto& [holder, hold] : holds_) {
    const auto& [units, user, task] = hold;
    if (std::ranges::binary_search(units, unit.unit))
      return api::OutOfService{api::held_code, fmt::format("{} holds it, to {}", user, task)};
  }
  for (const auto& [request, off] : power_offs_) {
    if (unit.bmc && unit.bmc->mac == off.bmc)
      return api::OutOfService{"powering-off", off.user + " is powering it off"};
  }
  return std::nullopt;
}

}  // namespace gcipu
