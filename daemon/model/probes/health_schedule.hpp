#pragma once

#include "daemon/model/inputs.hpp"

namespace gcipu {

/// Says when a BMC's sensors and event logs are to be read, and remembers their pages.
class HealthSchedule {
 public:
  Time due_at() const { return read_at_; }
  void make_due() { find_pages_at_ = read_at_ = read_log_at_ = long_ago; }
  /// Has the sensors read again in a moment.
  void confirm(Time now) { read_at_ = std::min(read_at_, now + confirming_delay); }
  /// Some sensors exist only while the machine is on.
  void note_power_on(Time now) { find_pages_by(now + std::chrono::minutes(1)); }

  HealthPlan plan(Time now) {
    HealthPlan plan{pages_, now >= find_pages_at_, now >= read_log_at_};
    read_at_ = now + interval;
    if (plan.read_log) read_log_at_ = now + log_interval;
    is_finding_pages_ = plan.find_pages;
    return plan;
  }

  void take(const input::HealthRead& found, bool was_asked_meanwhile, Time now) {
    pages_ = found.pages;
    if (is_finding_pages_ && !was_asked_meanwhile) find_pages_at_ = now + pages_interval;
    if (found.sensors.empty()) find_pages_by(now + pages_retry_interval);
  }

 private:
  /// With the read that confirms it, this finds a fault within 30 s.
  static constexpr auto interval = std::chrono::seconds(25);
  static constexpr auto confirming_delay = std::chrono::seconds(3);
  /// This is a little less than two intervals, so that every second read takes the log too.
  static constexpr auto log_interval = std::chrono::seconds(45);
  static constexpr auto pages_interval = std::chrono::hours(1);
  /// A BMC that has just started may not have all its pages yet.
  static constexpr auto pages_retry_interval = std::chrono::minutes(5);

  void find_pages_by(Time latest) { find_pages_at_ = std::min(find_pages_at_, latest); }

  BmcPages pages_;
  bool is_finding_pages_ = false;
  Time find_pages_at_ = long_ago;
  Time read_at_ = long_ago;
  Time read_log_at_ = long_ago;
};

}  // namespace gcipu
