#include "daemon/segment/segment.hpp"

#include <algorithm>

namespace gcipu {
namespace {

constexpr auto time_for_answers = std::chrono::milliseconds(250);

}  // namespace

Segment::Segment(SegmentContext& context, std::string name, KernelLink device, dhcp::Policy policy)
    : context_(context),
      name_(std::move(name)),
      device_(std::move(device)),
      pool_(context.store.state.bindings[name_]),
      server_(context, device_, pool_),
      presence_(context, device_, pool_),
      survey_end_(context.loop) {
  pool_.policy = std::move(policy);
  server_.on_acknowledged = [this] { presence_.expect_arrivals(); };
  replug();
}

void Segment::update(const KernelLink& device, dhcp::Policy policy) {
  const bool replugged =
      device.carrier != device_.carrier || device.carrier_changes != device_.carrier_changes;
  const bool resliced = policy.slices != pool_.policy.slices;
  device_ = device;
  pool_.policy = std::move(policy);
  if (replugged) {
    replug();
  } else if (resliced) {
    survey();
  }
}

void Segment::replug() {
  plugged_at_ = Clock::now();
  presence_.forget_all();
  survey();
  if (device_.carrier) presence_.tick(Clock::now());
}

/// Before any offer to a stranger: what is in use here, and does another server answer?
void Segment::survey() {
  survey_end_.cancel();
  // A frame can arrive before the news of the carrier does, so a dark link stays in its survey.
  server_.begin_survey();
  if (!device_.carrier) return;
  const auto finish = [this] {
    survey_end_.after(time_for_answers, [this] {
      if (context_.store.state.swept.insert(name_).second) context_.store.touch();
      server_.end_survey();
    });
  };
  if (context_.store.state.swept.contains(name_)) {
    finish();
  } else {
    presence_.sweep(finish);
  }
}

void Segment::tick(Time now) {
  if (pool_.expire(now)) context_.changed();
  if (!device_.carrier) return;
  server_.tick(now);
  presence_.tick(now);
}

Warnings Segment::warnings() const {
  Warnings warnings;
  if (const auto& other = server_.other_server()) {
    warnings.push_back({"other-dhcp-server", name_,
                        fmt::format("another DHCP server, {} ({}), answers on {}, so new devices "
                                    "there get no offer from us",
                                    other->address, other->mac, device_.name),
                        "check that this cable leads to the pod alone, or stop that server"});
  }
  for (const auto& [address, conflict] : presence_.conflicts()) {
    const auto* owner = find_where(pool_.bindings(), [&address = address](const auto& entry) {
      return entry.second.address == address;
    });
    warnings.push_back(
        {"address-conflict", address.str(),
         fmt::format("{} on {} uses {}, which belongs to {}", conflict.intruder, device_.name,
                     address, owner != nullptr ? owner->first.str() : "another device"),
         "set that device to use DHCP, or unplug it"});
  }
  const auto& policy = pool_.policy;
  const auto bound = std::ranges::count_if(pool_.bindings(), [](const auto& entry) {
    return entry.second.state != dhcp::LeaseState::offered;
  });
  const size_t spare = bound > std::ssize(policy.identified) ? policy.spare : 0;
  if (!policy.one_per_cable && static_cast<size_t>(bound) + spare >= pool_.capacity()) {
    warnings.push_back(
        {"pool-exhausted", name_,
         fmt::format("{} has no address left, but those kept for the pod's own parts",
                     device_.name),
         "find what does not belong in `gcctl leases`, and free its address with "
         "`gcctl lease forget MAC`"});
  }
  return warnings;
}

}  // namespace gcipu
