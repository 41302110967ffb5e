#include "ctl/ops/notify/digest.hpp"

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"

namespace gcipu {
namespace {

constexpr int64_t flap_window = 3600;
constexpr size_t starts_to_flap = 3;
constexpr int64_t time_to_settle = 900;
constexpr std::string_view fix_mark = ". Fix: ";
constexpr std::string_view end_mark = "cleared: ";

std::optional<Notice> notice_of(const api::PastEvent& event) {
  const std::string& text = event.message;
  if (event.code == "cleared" && text.starts_with(end_mark))
    return Notice{event.time, true, "", event.unit, text.substr(end_mark.size())};
  // A BMC's own log may say anything.
  const size_t fix = text.rfind(fix_mark);
  if (event.level != api::Level::warning || event.code == "bmc-log" || fix == std::string::npos)
    return std::nullopt;
  return Notice{event.time,          false,
                event.code,          event.unit,
                text.substr(0, fix), text.substr(fix + fix_mark.size())};
}

/// Tells each withheld change that has lasted, even if another of its topic still flaps.
void settle(Topic& topic, int64_t now, std::vector<Notice>& notices) {
  const auto has_lasted = [&](int64_t since) { return std::abs(now - since) >= time_to_settle; };
  for (auto next = topic.withheld.begin(); next != topic.withheld.end();) {
    const auto one = next++;
    if (has_lasted(parse_timestamp(one->second.time).value_or(0)))
      notices.push_back(topic.withheld.extract(one).mapped());
  }
  if (topic.is_flapping && has_lasted(topic.changed)) topic = {};
}

}  // namespace

std::vector<Notice> Digest::take(const std::vector<api::PastEvent>& events, std::time_t now) {
  std::vector<Notice> notices;
  for (const api::PastEvent& event : events) {
    auto notice = notice_of(event);
    if (!notice) continue;
    if (notice->has_ended) {
      const auto begun = standing.extract(notice->message);
      notice->code = begun ? begun.mapped() : event.code;
    } else {
      standing[notice->message] = notice->code;
    }
    Topic& topic = topics[{notice->code, notice->unit.value_or(0)}];
    const int64_t time = parse_timestamp(event.time).value_or(now);
    settle(topic, time, notices);
    std::erase_if(topic.starts,
                  [&](int64_t start) { return std::abs(time - start) > flap_window; });
    // Faults of several sensors share a topic, and only one that comes back after an end flaps.
    const bool is_again = !notice->has_ended && (topic.starts.empty() || topic.has_ended);
    if (is_again) topic.starts.push_back(time);
    topic.has_ended = notice->has_ended;
    topic.changed = time;
    if (topic.is_flapping) {
      // A change that undoes an untold one leaves the admin with the truth.
      if (topic.withheld.erase(notice->message) == 0) topic.withheld[notice->message] = *notice;
      continue;
    }
    topic.is_flapping = notice->is_flapping = is_again && topic.starts.size() >= starts_to_flap;
    notices.push_back(*notice);
  }
  for (auto& [key, topic] : topics) settle(topic, now, notices);
  std::erase_if(topics, [&](const auto& entry) {
    return std::abs(now - entry.second.changed) > flap_window;
  });
  return notices;
}

}  // namespace gcipu
