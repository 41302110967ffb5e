#include "daemon/discovery/prober.hpp"

#include <algorithm>

#include "common/containers.hpp"
#include "daemon/discovery/watcher.hpp"

namespace gcipu {
namespace {

/// Known parts are always watched. This bounds the cost of a link full of something else.
constexpr size_t max_watchers = 2 * max_units + 64;

}  // namespace

Prober::~Prober() { follow({}); }

void Prober::follow(const std::map<Mac, ProbeTarget>& targets) {
  std::erase_if(watchers_, [&](const auto& entry) {
    const ProbeTarget* target = find_value(targets, entry.first);
    return !entry.second->retarget(target);
  });
  for (const auto& [mac, target] : targets) {
    if (watchers_.contains(mac) || (watchers_.size() >= max_watchers && !target.admitted)) continue;
    watchers_[mac] = Watcher::start(context_, mac, target);
  }
}

void Prober::set_power(const Mac& bmc, PowerRequest request) {
  const auto* watcher = find_value(watchers_, bmc);
  if (watcher == nullptr)
    throw Error("the BMC does not answer",
                "check the machine's mains power and its management cable");
  (*watcher)->set_power(std::move(request));
}

void Prober::probe_again() {
  for (auto& [mac, device] : context_.store.state.devices) {
    device.failed_logins = std::min(device.failed_logins, max_failed_logins - 1);
    device.must_change_password = false;
  }
  for (const auto& [mac, watcher] : watchers_) watcher->read_again();
}

}  // namespace gcipu
