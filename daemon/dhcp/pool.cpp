#include "daemon/dhcp/pool.hpp"

#include <algorithm>

#include "common/base/containers.hpp"

namespace gcipu::dhcp {

const Prefix* Pool::slice_of(Ipv4 address) const {
  return find_where(policy.slices, [&](const Prefix& s) { return s.contains_host(address); });
}

std::vector<Range> Pool::ranges() const {
  return transformed(policy.slices, [](const Prefix& slice) {
    return Range{slice.first() + 1, {slice.last().value - 1}};
  });
}

std::vector<Ipv4> Pool::addresses_to_sweep(bool has_been_swept) const {
  std::vector<Ipv4> addresses;
  for (const Range& range : ranges()) {
    // A bound address is asked for every time, to find any second device that uses it.
    for (const auto& [mac, binding] : bindings_) {
      if (has_been_swept && range.contains(binding.address)) addresses.push_back(binding.address);
    }
    for (Ipv4 address = range.first; !has_been_swept && address <= range.last;
         address = address + 1) {
      if (is_usable(address)) addresses.push_back(address);
    }
  }
  return addresses;
}

bool Pool::is_host_address(Ipv4 address) const {
  const auto is_it = [&](const Prefix& slice) { return slice.address == address; };
  return std::ranges::any_of(policy.slices, is_it) || std::ranges::any_of(policy.retiring, is_it);
}

bool Pool::is_usable(Ipv4 address) const {
  const Prefix* slice = slice_of(address);
  return slice != nullptr && slice->address != address;
}

bool Pool::must_move(const Binding& binding) const {
  const bool has_declined =
      binding.state == LeaseState::released && quarantined_until_.contains(binding.address);
  return !is_usable(binding.address) || (binding.next && is_usable(*binding.next)) || has_declined;
}

Bindings::const_iterator Pool::holder_of(Ipv4 address) const {
  return std::ranges::find_if(bindings_, [&](const auto& entry) {
    return entry.second.address == address || entry.second.next == address;
  });
}

Binding& Pool::claim(const Mac& mac, Ipv4 address) {
  std::erase_if(bindings_, [&](const auto& entry) {
    return entry.first != mac && is_displaced(entry.second, address);
  });
  Binding& binding = bindings_[mac];
  if (binding.address != address) binding.heard = long_ago;
  binding.address = address;
  binding.server = slice_of(address)->address;
  binding.next.reset();
  binding.kept = keeps(mac);
  return binding;
}

bool Pool::bind(const Mac& mac, Ipv4 address, Time now) {
  const Binding* before = find_value(bindings_, mac);
  const bool changed = before == nullptr || before->is_offer() || before->address != address ||
                       before->next || before->server != slice_of(address)->address ||
                       (!before->kept && policy.pinned.contains(mac));
  Binding& binding = changed ? claim(mac, address) : bindings_.at(mac);
  binding.state = LeaseState::bound;
  binding.acknowledged = now;
  if (binding.arrived == long_ago) binding.arrived = now;
  binding.expires = now + times_for(mac, address).lease;
  return changed;
}

void Pool::withdraw_offer(const Mac& mac) {
  const auto found = bindings_.find(mac);
  if (found != bindings_.end() && found->second.is_offer()) bindings_.erase(found);
}

Pool::Sighting Pool::notice(const Mac& mac, Ipv4 address, Time now) {
  Binding* own = find_value(bindings_, mac);
  if (own != nullptr && own->address == address && !own->is_offer()) {
    own->heard = now;
    return Sighting::nothing_new;
  }
  if (!manages(mac, address)) return Sighting::nothing_new;
  if ((own == nullptr || own->is_offer()) && may_bind(mac, address, /*in_use=*/true, now)) {
    Binding& binding = claim(mac, address);
    binding.state = LeaseState::held;
    binding.expires = now + binding.times().lease;
    binding.heard = now;
    return Sighting::adopted;
  }
  const auto holder = holder_of(address);
  if (holder == bindings_.end() || holder->second.is_offer()) {
    // This MAC has a binding already, and uses a second address as well.
    if (holder != bindings_.end()) bindings_.erase(holder);
    quarantine(address, now);
    return is_host_address(address) ? Sighting::conflict : Sighting::nothing_new;
  }
  return holder->first == mac ? Sighting::nothing_new : Sighting::conflict;
}

bool Pool::expire(Time now) {
  constexpr auto silence_before_removal = std::chrono::seconds(30);
  std::erase_if(quarantined_until_, [&](const auto& entry) { return entry.second <= now; });
  std::erase_if(bindings_, [&](const auto& entry) {
    return entry.second.is_offer() && entry.second.expires <= now;
  });
  for (auto& [mac, binding] : bindings_) {
    // A part that was found by ARP holds another server's lease, of a length that we do not know.
    if (binding.kept && binding.state == LeaseState::held) continue;
    if (binding.has_lease() && binding.expires <= now) binding.state = LeaseState::expired;
  }
  return std::erase_if(bindings_, [&](const auto& entry) {
           const Binding& binding = entry.second;
           return !binding.kept && binding.expires <= now &&
                  now - binding.heard > silence_before_removal;
         }) > 0;
}

}  // namespace gcipu::dhcp
