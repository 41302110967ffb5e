#include "daemon/runtime/log.hpp"

#include <algorithm>
#include <utility>

namespace gcipu {
namespace {

// This is enough for every part of 32 machines to boot at once.
constexpr int pod_burst = 128;
constexpr auto cost_of_one = std::chrono::seconds(2);
// One unit gets less, so that its flapping link does not hide the others.
constexpr int unit_burst = 64;
constexpr auto cost_to_unit = 4 * cost_of_one;
constexpr auto summary_delay = std::chrono::seconds(5);

}  // namespace

void Log::emit(const Event& event) {
  // An admin's change is always on record.
  const bool is_change = !event.user.empty() && event.level == Level::info;
  // The Model paces a BMC's entries itself, and would not copy a lost one again.
  const bool passes = is_change || event.name == bmc_log_event || is_within_limit(event);
  passes ? deliver(event) : on_suppressed(event);
}

bool Log::Allowance::spend(Duration cost, int burst) {
  const Time now = Clock::now();
  const Time until = std::max(spent_until, now - burst * cost) + cost;
  if (until <= now) spent_until = until;
  return until <= now;
}

bool Log::is_within_limit(const Event& event) {
  if ((!event.unit ||
       units_allowances_[{event.name, *event.unit}].spend(cost_to_unit, unit_burst)) &&
      allowances_[event.name].spend(cost_of_one, pod_burst))
    return true;
  ++suppressed_[event.name];
  if (!summary_.is_set()) summary_.after(summary_delay, [this] { summarise(); });
  return false;
}

void Log::deliver(const Event& event) const {
  for (const auto& listener : listeners) listener(event);
}

void Log::summarise() {
  for (const auto& [name, count] : std::exchange(suppressed_, {})) {
    deliver({Level::warning, "events-suppressed",
             fmt::format("left {} more \"{}\" events out of the log", count, name)});
  }
}

}  // namespace gcipu
