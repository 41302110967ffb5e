#include "daemon/dhcp/planned_pool.hpp"

#include "common/base/containers.hpp"

namespace gcipu::dhcp {

std::vector<Range> PlannedPool::ranges() const {
  return policy.newcomers ? std::vector{*policy.newcomers} : std::vector<Range>();
}

bool PlannedPool::is_for_newcomers(Ipv4 address) const {
  return policy.newcomers && policy.newcomers->contains(address);
}

bool PlannedPool::is_fixed(Ipv4 address) const {
  return std::ranges::any_of(policy.fixed, [&](const auto& one) { return one.second == address; });
}

/// The rest of a shared network is the site's, and what is there is none of our business.
bool PlannedPool::manages(const Mac& mac, Ipv4 address) const {
  return slice_of(address) != nullptr &&
         (policy.planned.contains(address) || is_for_newcomers(address) ||
          is_host_address(address) || policy.fixed.contains(mac));
}

/// Whatever is found at a planned address may be running a job, even before it is identified.
bool PlannedPool::keeps(const Mac& mac) const {
  const Binding* binding = find_value(bindings_, mac);
  return policy.fixed.contains(mac) ||
         (binding != nullptr && (binding->kept || policy.planned.contains(binding->address)));
}

/// A client moves only when it asks again, so a newcomer's lease is short even once it is admitted.
const LeaseTimes& PlannedPool::times_for(const Mac& /*mac*/, Ipv4 address) const {
  return is_for_newcomers(address) ? newcomer_times : pod_times;
}

bool PlannedPool::must_move(const Binding& binding) const {
  return SharedPool::must_move(binding) || (!binding.kept && is_fixed(binding.address));
}

bool PlannedPool::awaits_place(const Mac& mac) const {
  const Binding* binding = find_value(bindings_, mac);
  return !policy.newcomers && !policy.fixed.contains(mac) &&
         (binding == nullptr || must_move(*binding));
}

bool PlannedPool::turns_away(const Mac& mac, Time now) const {
  return must_yield(mac, now) && is_for_newcomers(bindings_.at(mac).address);
}

/// Each address that nothing answers for is asked for every ten seconds.
std::vector<Ipv4> PlannedPool::expected_addresses(Time now) const {
  constexpr uint32_t turns = 10;
  const auto turn = static_cast<uint32_t>(now.time_since_epoch() / std::chrono::seconds(1)) % turns;
  std::set<Ipv4> due;
  for (const Ipv4 address : policy.planned) {
    if (address.value % turns == turn && is_usable(address)) due.insert(address);
  }
  for (const auto& [mac, binding] : bindings_) {
    if (binding.answers(now)) due.erase(binding.address);
  }
  return {due.begin(), due.end()};
}

/// The planned addresses are asked for at every inspection, since the plan may have grown.
std::vector<Ipv4> PlannedPool::addresses_to_sweep(bool has_been_swept) const {
  std::vector<Ipv4> addresses = SharedPool::addresses_to_sweep(has_been_swept);
  for (const Ipv4 address : policy.planned) {
    if (is_usable(address)) addresses.push_back(address);
  }
  return addresses;
}

bool PlannedPool::is_open_to(const Mac& mac, Ipv4 address, Time now) const {
  const Time* quarantine_end = find_value(quarantined_until_, address);
  if (!is_usable(address) || (quarantine_end != nullptr && *quarantine_end > now)) return false;
  return std::ranges::none_of(bindings_, [&](const auto& entry) {
    const auto& [other, binding] = entry;
    if (other == mac || binding.address != address || binding.is_offer()) return false;
    return value_or_empty(policy.fixed, other) == address || binding.answers(now) ||
           now - binding.acknowledged < silence_limit;
  });
}

std::optional<Ipv4> PlannedPool::offer(const Mac& mac, std::optional<Ipv4> requested, Time now) {
  if (turns_away(mac, now)) return std::nullopt;
  Binding* own = find_value(bindings_, mac);
  const bool is_bound = own != nullptr && !own->is_offer();
  if (is_bound && !must_move(*own)) return own->address;
  // A part may have been sent among the newcomers to free its address for another.
  if (is_bound && own->next && is_for_newcomers(*own->next)) return own->next;
  if (const Ipv4* fixed = find_value(policy.fixed, mac); fixed && is_open_to(mac, *fixed, now)) {
    if (is_bound) own->next = *fixed;
    return *fixed;
  }
  if (!policy.newcomers) return std::nullopt;
  if (is_bound) own->next.reset();
  return SharedPool::offer(mac, requested, now);
}

bool PlannedPool::may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const {
  const Binding* own = find_value(bindings_, mac);
  if (own != nullptr && !own->is_offer())
    return SharedPool::may_bind(mac, address, in_use, now) &&
           (own->address == address || is_open_to(mac, address, now));
  if (is_for_newcomers(address))
    return SharedPool::may_bind(mac, address, in_use, now) && (in_use || !is_kept_out(mac));
  // An address that a client only remembers may be from another rack, so it is no evidence.
  const bool has_claim =
      in_use ? manages(mac, address) : value_or_empty(policy.fixed, mac) == address;
  return has_claim && is_open_to(mac, address, now);
}

Pool::Sighting ObservedPool::notice(const Mac& mac, Ipv4 address, Time now) {
  if (!policy.planned.contains(address)) return Sighting::nothing_new;
  const Binding* own = find_value(bindings_, mac);
  if (own == nullptr || own->address != address) {
    // The other server has moved this device, or has given the address to a new one.
    std::erase_if(bindings_, [&](const auto& entry) {
      return (entry.first == mac || entry.second.address == address) && !entry.second.answers(now);
    });
    if (bindings_.contains(mac)) return Sighting::nothing_new;
  }
  return PlannedPool::notice(mac, address, now);
}

}  // namespace gcipu::dhcp
