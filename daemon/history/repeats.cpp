#include "daemon/history/repeats.hpp"

#include <boost/container_hash/hash.hpp>

#include "common/base/clock.hpp"

namespace gcipu {
namespace {

constexpr int times_told_singly = 3;
constexpr std::time_t longest_gap_in_run = 3600;
/// This is enough for every unit of the largest pod to flap.
constexpr size_t max_remembered_events = 16384;

size_t identity_of(const api::PastEvent& event) {
  size_t hash = boost::hash_value(
      std::tuple(event.unit.value_or(0), event.serial.value_or(""), event.code, event.level));
  // A BMC's entry, for one, quotes a time that is new in each repeat.
  constexpr size_t time_length = 20;
  for (const std::string& word : split(event.message, ' ')) {
    if (!parse_timestamp(word.substr(word.starts_with('(') ? 1 : 0, time_length)))
      boost::hash_combine(hash, word);
  }
  return hash;
}

}  // namespace

int64_t Repeats::count(int64_t id, api::PastEvent& event) {
  // Each thing that an admin did keeps its own time.
  if (event.user) return 0;
  if (recent_.size() >= max_remembered_events) recent_.clear();
  const std::time_t time = parse_timestamp(event.time).value_or(0);
  Repeated& repeated = recent_[identity_of(event)];
  if (std::abs(time - repeated.last_time) > longest_gap_in_run) repeated = {};
  repeated.last_time = time;
  repeated.last_id = id;
  if (repeated.times < times_told_singly) {
    ++repeated.times;
    return 0;
  }
  if (repeated.in_run++ == 0) {
    repeated.run = id;
    repeated.run_began = time;
  } else {
    event.count = repeated.in_run;
    event.first_time = timestamp(repeated.run_began);
  }
  return repeated.run;
}

void Repeats::end_runs(int64_t after, int64_t last) {
  for (auto& [identity, repeated] : recent_) {
    if (repeated.last_id > after && repeated.last_id <= last) repeated.in_run = 0;
  }
}

}  // namespace gcipu
