#include "daemon/model/watch/rdma_watch.hpp"

namespace gcipu {

void RdmaWatch::take(const std::map<std::string, RdmaErrors>& errors) {
  // A bad cable raises its counters all the time, and would fill the history.
  constexpr auto pause_between_events = std::chrono::minutes(10);
  latest_ = errors;
  std::erase_if(logged_, [&](const auto& entry) { return !errors.contains(entry.first); });
  for (const auto& [link, counts] : errors) {
    Logged& logged = logged_[link];
    std::vector<std::string> growth;
    for (const auto& [name, count] : counts) {
      // A counter starts again when its driver is loaded again.
      uint64_t& known = logged.errors.try_emplace(name, count).first->second;
      known = std::min(known, count);
      if (count > known) growth.push_back(fmt::format("{} +{}", name, count - known));
    }
    if (growth.empty() || now() - logged.at < pause_between_events) continue;
    logged = {counts, now()};
    outbox_.log({Level::warning, "rdma-errors",
                 fmt::format("{} has new RDMA errors: {}", link, join(growth)), link});
  }
}

}  // namespace gcipu
