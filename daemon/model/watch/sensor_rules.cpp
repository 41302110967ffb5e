#include "daemon/model/watch/sensor_rules.hpp"

#include "common/base/containers.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

using FaultKind = SensorFault::Kind;

std::string amount(double value, SensorKind kind) {
  return fmt::format("{:g} {}", value, symbol_for(kind));
}

SensorFault crossing(const SensorReading& reading, const Limits& limits, FaultKind kind) {
  const double value = reading.value.value();
  const bool is_high = limits.high && value >= *limits.high;
  if (!is_high && !(limits.low && value <= *limits.low)) return {};
  const double limit = is_high ? *limits.high : *limits.low;
  return {
      kind,
      fmt::format("is at {}, and its {} {} limit is {}", amount(value, reading.kind),
                  is_high ? "upper" : "lower", kind == FaultKind::critical ? "critical" : "warning",
                  amount(limit, reading.kind)),
      limit};
}

SensorFault by_own_health(const SensorReading& reading) {
  if (reading.health == SensorState::ok) return {};
  const bool is_critical = reading.health == SensorState::critical;
  const std::string text = "is faulty, says the BMC";
  if (is_critical && reading.kind == SensorKind::fan) return {FaultKind::fan_stopped, text};
  if (is_critical && !reading.supply.empty()) return {FaultKind::supply_failed, text};
  if (!reading.value) return {FaultKind::missing, "gives no reading, and " + text};
  // OpenBMC raises its alarm for a reading of 0 at a low limit of 0, which means no limit.
  if (reading.value == 0) return {};
  return {is_critical ? FaultKind::critical : FaultKind::warning, text};
}

}  // namespace

SensorState SensorFault::state() const {
  if (kind == Kind::none) return SensorState::ok;
  if (kind == Kind::missing) return SensorState::unknown;
  return kind == Kind::warning ? SensorState::warning : SensorState::critical;
}

SensorFault drop_nonsense(SensorReading& reading) {
  // A driver that fails gives an error's number, or a register of all ones. These are by kind.
  constexpr std::array<std::pair<double, double>, 5> possible{
      {{-40, 250}, {0, 32766}, {-10, 20000}, {-100, 1000}, {-10, 5000}}};
  if (!reading.value) return {};
  const auto [lowest, highest] = possible.at(static_cast<size_t>(reading.kind));
  if (*reading.value >= lowest && *reading.value <= highest) return {};
  return {FaultKind::missing,
          fmt::format("gives {}, which cannot be true",
                      amount(*std::exchange(reading.value, std::nullopt), reading.kind))};
}

SensorFault judge_sensor(const SensorReading& reading, const std::vector<SensorReading>& all) {
  if (!reading.value) return by_own_health(reading);
  if (reading.kind == SensorKind::fan && reading.value == 0)
    return {FaultKind::fan_stopped, "has stopped"};
  // A dead supply crosses no limit, so it shows only beside one that works.
  const auto is_other_supply = [&](const SensorReading& other) {
    return !other.supply.empty() && other.supply != reading.supply && other.value > 0;
  };
  if (!reading.supply.empty() && reading.value == 0 && std::ranges::any_of(all, is_other_supply))
    return {FaultKind::supply_failed, "is at 0 W, while another works"};
  for (const SensorFault& fault : {crossing(reading, reading.critical, FaultKind::critical),
                                   crossing(reading, reading.warning, FaultKind::warning)}) {
    if (fault.kind != FaultKind::none) return fault;
  }
  return by_own_health(reading);
}

bool is_of_spare_part(const SensorReading& reading, const std::vector<SensorReading>& all) {
  // Only its power is marked as a supply's, and its other sensors have names that start alike.
  const auto is_its_supply = [&](const SensorReading& other) {
    return !other.supply.empty() && reading.name.starts_with(other.supply);
  };
  return reading.kind == SensorKind::fan || !reading.supply.empty() ||
         std::ranges::any_of(all, is_its_supply);
}

std::optional<double> machine_power(const std::vector<SensorReading>& all) {
  const auto is_total = [](const SensorReading& one) {
    return one.kind == SensorKind::power && one.name == total_power_sensor && one.value;
  };
  if (const SensorReading* total = find_where(all, is_total)) return total->value;
  std::optional<double> sum;
  for (const SensorReading& one : all) {
    if (one.supply.empty() || lower_case(one.name).find("input") == std::string::npos) continue;
    if (!one.value) return std::nullopt;
    sum = sum.value_or(0) + *one.value;
  }
  return sum;
}

const SensorReading* hottest_sensor(const std::vector<SensorReading>& all) {
  const SensorReading* hottest = nullptr;
  for (const SensorReading& one : all) {
    if (one.kind == SensorKind::temperature && one.value &&
        (hottest == nullptr || one.value > hottest->value))
      hottest = &one;
  }
  return hottest;
}

std::string summarise_readings(const std::vector<SensorReading>& all) {
  constexpr size_t most_faulty = 6;
  std::vector<const SensorReading*> chosen;
  const SensorReading* hottest = hottest_sensor(all);
  const SensorReading* slowest = nullptr;
  for (const SensorReading& one : all) {
    if (!one.value) continue;
    if (chosen.size() < most_faulty && judge_sensor(one, all).kind != FaultKind::none)
      chosen.push_back(&one);
    if (one.kind == SensorKind::fan && (slowest == nullptr || one.value < slowest->value))
      slowest = &one;
  }
  for (const SensorReading* extreme : {hottest, slowest}) {
    if (extreme != nullptr && !contains(chosen, extreme)) chosen.push_back(extreme);
  }
  auto parts = transformed(chosen, [](const SensorReading* one) {
    return fmt::format("{} {}", one->name, amount(*one->value, one->kind));
  });
  if (const auto watts = machine_power(all))
    parts.push_back(amount(*watts, SensorKind::power) + " in all");
  return join(parts);
}

}  // namespace gcipu
