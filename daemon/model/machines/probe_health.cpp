// When a Probe reads its BMC's sensors and event log.
#include "daemon/model/machines/probe.hpp"

namespace gcipu {
namespace {

constexpr auto health_interval = std::chrono::seconds(30);
constexpr auto confirming_delay = std::chrono::seconds(3);
/// This is a little less than two intervals, so that every second read takes the log too.
constexpr auto log_interval = std::chrono::seconds(55);
constexpr auto pages_interval = std::chrono::hours(1);
/// A BMC that has just started may not have all its pages yet.
constexpr auto pages_retry_interval = std::chrono::minutes(5);

}  // namespace

/// The health waits for all else: for a BMC to be up, for a login to work, and for any request.
bool Probe::may_read_health() const {
  const Device& bmc = device();
  return bmc.is_up() && !bmc.login.tag.empty() && bmc.login.failures == 0 && !power_request_ &&
         !password_request_ && !bmc.write.is_running;
}

HealthPlan Probe::plan_health() {
  const Time now = context_.now;
  HealthPlan plan{pages_, now >= find_pages_at_, now >= read_log_at_};
  read_health_at_ = now + health_interval;
  if (plan.read_log) read_log_at_ = now + log_interval;
  is_finding_pages_ = plan.find_pages;
  return plan;
}

void Probe::on(const input::HealthRead& found) {
  pages_ = found.pages;
  const Time now = context_.now;
  if (is_finding_pages_ && !was_asked_meanwhile_) find_pages_at_ = now + pages_interval;
  if (found.sensors.empty()) find_pages_at_ = std::min(find_pages_at_, now + pages_retry_interval);
}

void Probe::confirm_health() {
  read_health_at_ = std::min(read_health_at_, context_.now + confirming_delay);
}

void Probe::cut_poll_short() {
  if (visit_ && visit_->reads_health) context_.emit(effect::CutVisitShort{ref_});
}

}  // namespace gcipu
