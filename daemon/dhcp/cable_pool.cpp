#include "daemon/dhcp/cable_pool.hpp"

#include "daemon/plan/address_plan.hpp"

namespace gcipu::dhcp {

Ipv4 CablePool::cable_address() const {
  // A pod that was taken over may have its machine anywhere in the slice.
  if (!bindings_.empty() && is_usable(bindings_.begin()->second.address))
    return bindings_.begin()->second.address;
  return machine_address(policy.slices.front());
}

bool CablePool::is_occupied(const Mac& asker, Time now) const {
  if (bindings_.empty() || bindings_.contains(asker)) return false;
  const Binding& holder = bindings_.begin()->second;
  return holder.has_lease() && (holder.answers(now) || now - holder.acknowledged < silence_limit);
}

/// A new RNIC may have kept the cable's address from an earlier server, and so never ask for it.
std::vector<Ipv4> CablePool::expected_addresses(Time now) const {
  if (!bindings_.empty() && bindings_.begin()->second.answers(now)) return {};
  return {machine_address(policy.slices.front())};
}

std::optional<Ipv4> CablePool::offer(const Mac&, std::optional<Ipv4>, Time) {
  return cable_address();
}

bool CablePool::may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const {
  return is_usable(address) && !is_occupied(mac, now) &&
         (address == cable_address() || (in_use && bindings_.empty()));
}

bool CablePool::decline(const Mac& mac, Time) {
  bindings_.at(mac).state = LeaseState::released;
  return false;
}

}  // namespace gcipu::dhcp
