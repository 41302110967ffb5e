#include "daemon/runtime/log.hpp"

#include <algorithm>
#include <utility>

namespace gcipu {
namespace {

// This is enough for every part of 32 machines to boot at once.
constexpr int burst = 128;
constexpr auto cost_of_one = std::chrono::seconds(2);
constexpr auto summary_delay = std::chrono::seconds(5);

}  // namespace

void Log::emit(const Event& event) {
  // An admin's change is always on record.
  const bool is_change = !event.user.empty() && event.level == Level::info;
  // The Model paces a BMC's entries itself, and would not copy a lost one again.
  const bool passes = is_change || event.name == bmc_log_event || is_within_limit(event.name);
  passes ? deliver(event) : on_suppressed(event);
}

bool Log::is_within_limit(const std::string& name) {
  Allowance& allowance = allowances_[name];
  const Time now = Clock::now();
  const Time spent_until = std::max(allowance.spent_until, now - burst * cost_of_one) + cost_of_one;
  if (spent_until <= now) {
    allowance.spent_until = spent_until;
    return true;
  }
  ++allowance.suppressed;
  if (!summary_.is_set()) summary_.after(summary_delay, [this] { summarise(); });
  return false;
}

void Log::deliver(const Event& event) const {
  for (const auto& listener : listeners) listener(event);
}

void Log::summarise() {
  for (auto& [name, allowance] : allowances_) {
    const size_t count = std::exchange(allowance.suppressed, 0);
    if (count == 0) continue;
    deliver({Level::warning, "events-suppressed",
             fmt::format("left {} more \"{}\" events out of the log", count, name)});
  }
}

}  // namespace gcipu
