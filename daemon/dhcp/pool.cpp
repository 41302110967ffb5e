#include "daemon/dhcp/pool.hpp"

#include <algorithm>

#include "common/containers.hpp"
#include "daemon/plan/address_plan.hpp"

namespace gcipu::dhcp {
namespace {

constexpr auto silence_before_removal = std::chrono::seconds(30);

constexpr size_t remembered_askers = 32768;

bool is_offer(const Binding& binding) { return binding.state == LeaseState::offered; }

}  // namespace

const Prefix* Pool::slice_of(Ipv4 address) const {
  return find_where(policy.slices, [&](const Prefix& s) { return s.contains_host(address); });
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
  return !is_usable(binding.address) || (binding.next && is_usable(*binding.next)) ||
         has_declined(binding);
}

bool Pool::has_declined(const Binding& binding) const {
  return binding.state == LeaseState::released && quarantined_until_.contains(binding.address);
}

Bindings::const_iterator Pool::holder_of(Ipv4 address) const {
  return std::ranges::find_if(bindings_, [&](const auto& entry) {
    return entry.second.address == address || entry.second.next == address;
  });
}

/// Apart from the bindings.
bool Pool::is_free(Ipv4 address, Time now) const {
  const Time* until = find_value(quarantined_until_, address);
  return is_usable(address) && !is_host_address(address) && (until == nullptr || *until <= now) &&
         std::ranges::none_of(policy.excluded, [&](const auto& p) { return p.contains(address); });
}

bool Pool::is_crowded(size_t more) const {
  const auto is_newcomer = [](const auto& entry) { return !entry.second.kept; };
  return bindings_.size() + more >= max_newcomers &&
         static_cast<size_t>(std::ranges::count_if(bindings_, is_newcomer)) + more >= max_newcomers;
}

Ipv4 Pool::cable_address() const {
  // A pod that was taken over may have its machine anywhere in the slice.
  if (!bindings_.empty() && is_usable(bindings_.begin()->second.address)) {
    return bindings_.begin()->second.address;
  }
  return machine_address(policy.slices.front());
}

bool Pool::cable_in_use(const Mac& asker, Time now) const {
  if (!policy.one_per_cable || bindings_.empty() || bindings_.contains(asker)) return false;
  const Binding& holder = bindings_.begin()->second;
  return holder.has_lease() && (holder.answers(now) || now - holder.acknowledged < silence_limit);
}

std::optional<Ipv4> Pool::lowest_free(Time now) const {
  std::vector<Ipv4> taken(policy.reserved.begin(), policy.reserved.end());
  for (const auto& [mac, binding] : bindings_) {
    taken.push_back(binding.address);
    if (binding.next) taken.push_back(*binding.next);
  }
  std::ranges::sort(taken);
  for (const Prefix& slice : policy.slices) {
    for (Ipv4 address = slice.first() + 1; address < slice.last(); address = address + 1) {
      if (!std::ranges::binary_search(taken, address) && is_free(address, now)) return address;
    }
  }
  return std::nullopt;
}

std::optional<Ipv4> Pool::allocate(std::optional<Ipv4> preferred, Time now) {
  if (preferred && is_free(*preferred, now) && !policy.reserved.contains(*preferred) &&
      holder_of(*preferred) == bindings_.end()) {
    return preferred;
  }
  return lowest_free(now);
}

/// So that the BMC at .5 is still at .5 after a change of subnet.
std::optional<Ipv4> Pool::same_place_in_new_slice(Ipv4 address) const {
  const Prefix* old = find_where(policy.retiring, [&](auto& p) { return p.contains(address); });
  if (old == nullptr) return std::nullopt;
  return policy.slices.front().first() + (address.value - old->first().value);
}

size_t Pool::slot_of(const Mac& mac) const {
  const std::string_view bytes(reinterpret_cast<const char*>(mac.bytes.data()), mac.bytes.size());
  return std::hash<std::string_view>()(bytes) % remembered_askers;
}

bool Pool::has_asked_before(const Mac& mac) const {
  const auto is_in = [&](const std::vector<Mac>& slots) {
    return !slots.empty() && slots[slot_of(mac)] == mac;
  };
  return keeps(mac) || (is_in(turned_away_) && !is_in(phantoms_));
}

/// A stranger that has a lease, but does not answer ARP for it.
bool Pool::is_phantom(const Mac& mac, const Binding& binding, Time now) const {
  return binding.state == LeaseState::bound && !binding.answers(now) &&
         now - binding.arrived > silence_limit && !keeps(mac) && !policy.identified.contains(mac);
}

bool Pool::is_kept_out(const Mac& mac) const {
  if (policy.one_per_cable || bindings_.contains(mac) || policy.pinned.contains(mac)) return false;
  const size_t used = bindings_.size() + quarantined_until_.size() + policy.reserved.size();
  return policy.spare > 0 && (used + policy.spare >= capacity() || is_crowded(policy.spare));
}

size_t Pool::capacity() const {
  size_t addresses = 0;
  // Less the network's, the broadcast and the host's address.
  for (const Prefix& slice : policy.slices) addresses += slice.size() - 3;
  return addresses;
}

/// Withdraws the oldest offer. One to a client that has asked before is safe from a flood. While
/// the pod lacks a part, such a client may also have the address of a phantom.
bool Pool::make_room(const Mac& asker, Time now) {
  const bool is_patient = has_asked_before(asker);
  const auto gives_way_at = [&](const auto& entry) {
    const auto& [mac, binding] = entry;
    if (is_patient && policy.lacks_parts && is_phantom(mac, binding, now)) return binding.arrived;
    if (!is_offer(binding)) return Time::max();
    const Time offered = binding.expires - offer_lifetime;
    return has_asked_before(mac) && (!is_patient || now - offered < arrival_time) ? Time::max()
                                                                                  : offered;
  };
  const auto first = std::ranges::min_element(bindings_, {}, gives_way_at);
  const bool has_room = first != bindings_.end() && gives_way_at(*first) != Time::max();
  const Mac loser = has_room ? first->first : asker;
  turned_away_.resize(remembered_askers);
  turned_away_[slot_of(loser)] = loser;
  if (has_room && !is_offer(first->second)) {
    phantoms_.resize(remembered_askers);
    phantoms_[slot_of(loser)] = loser;
    last_phantom_at_ = now;
  }
  if (has_room) bindings_.erase(first);
  if (!has_room && is_patient) starved_at_ = now;
  return has_room;
}

bool Pool::must_yield(const Mac& mac, Time now) const {
  const Binding* binding = find_value(bindings_, mac);
  return policy.lacks_parts && now - starved_at_ < newcomer_times.lease && binding != nullptr &&
         !keeps(mac) && !policy.identified.contains(mac) && binding->arrived != long_ago &&
         now - binding->arrived > probation;
}

bool Pool::keeps(const Mac& mac) const {
  const Binding* binding = find_value(bindings_, mac);
  return policy.one_per_cable || policy.pinned.contains(mac) ||
         (binding != nullptr && binding->kept);
}

std::optional<Ipv4> Pool::offer(const Mac& mac, std::optional<Ipv4> requested, Time now) {
  if (policy.one_per_cable) return cable_address();
  if (Binding* binding = find_value(bindings_, mac)) {
    if (is_offer(*binding)) binding->expires = now + offer_lifetime;
    if (!must_move(*binding)) return binding->address;
    if (!binding->next || !is_usable(*binding->next)) {
      binding->next = allocate(same_place_in_new_slice(binding->address), now);
      if (!binding->next && !is_offer(*binding) && binding->kept && make_room(mac, now))
        binding->next = lowest_free(now);
    }
    return binding->next;
  }

  // A flood from random MACs never starts again with the same one, and a real client does.
  const bool is_full = is_crowded() || (is_kept_out(mac) && !has_asked_before(mac));
  auto address = is_full ? std::nullopt : allocate(requested, now);
  if (!address && make_room(mac, now)) address = allocate(requested, now);
  if (address) {
    bindings_[mac] = {
        .address = *address, .state = LeaseState::offered, .expires = now + offer_lifetime};
  }
  return address;
}

bool Pool::may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const {
  if (!is_usable(address)) return false;
  if (policy.one_per_cable) {
    return !cable_in_use(mac, now) && (address == cable_address() || (in_use && bindings_.empty()));
  }
  if (const Binding* own = find_value(bindings_, mac)) {
    if (must_move(*own) ? own->next == address : own->address == address) return true;
    if (!is_offer(*own)) return false;
  } else if (is_crowded()) {
    return false;
  }
  const auto holder = holder_of(address);
  return is_free(address, now) && (in_use || !policy.reserved.contains(address)) &&
         (holder == bindings_.end() || (in_use && is_offer(holder->second)));
}

/// Gives `mac` the address, taking it from whichever offer or earlier MAC on the cable had it.
Binding& Pool::claim(const Mac& mac, Ipv4 address) {
  std::erase_if(bindings_, [&](const auto& entry) {
    return entry.first != mac && (policy.one_per_cable || entry.second.address == address ||
                                  entry.second.next == address);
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
  const bool changed = before == nullptr || is_offer(*before) || before->address != address ||
                       before->next || before->server != slice_of(address)->address ||
                       (!before->kept && policy.pinned.contains(mac));
  Binding& binding = changed ? claim(mac, address) : bindings_.at(mac);
  binding.state = LeaseState::bound;
  binding.acknowledged = now;
  if (binding.arrived == long_ago) binding.arrived = now;
  binding.expires = now + binding.times().lease;
  return changed;
}

void Pool::withdraw_offer(const Mac& mac) {
  const auto found = bindings_.find(mac);
  if (found != bindings_.end() && is_offer(found->second)) bindings_.erase(found);
}

bool Pool::decline(const Mac& mac, Time now) {
  Binding& binding = bindings_.at(mac);
  binding.state = LeaseState::released;
  if (policy.one_per_cable) return false;
  quarantined_until_[binding.address] = now + quarantine_time;
  if (!binding.kept) {
    bindings_.erase(mac);
  } else if (!binding.next) {
    binding.next = lowest_free(now);
  }
  return true;
}

Pool::Sighting Pool::notice(const Mac& mac, Ipv4 address, Time now) {
  Binding* own = find_value(bindings_, mac);
  if (own != nullptr && own->address == address && !is_offer(*own)) {
    own->heard = now;
    return Sighting::nothing_new;
  }
  if (slice_of(address) == nullptr) return Sighting::nothing_new;
  if ((own == nullptr || is_offer(*own)) && may_bind(mac, address, /*in_use=*/true, now)) {
    Binding& binding = claim(mac, address);
    binding.state = LeaseState::held;
    binding.expires = now + binding.times().lease;
    binding.heard = now;
    return Sighting::adopted;
  }
  const auto holder = holder_of(address);
  if (holder == bindings_.end() || is_offer(holder->second)) {
    // A second address of a MAC that has one already.
    if (holder != bindings_.end()) bindings_.erase(holder);
    quarantined_until_[address] = now + quarantine_time;
    return is_host_address(address) ? Sighting::conflict : Sighting::nothing_new;
  }
  return holder->first == mac ? Sighting::nothing_new : Sighting::conflict;
}

bool Pool::expire(Time now) {
  if (now - last_phantom_at_ > probation) phantoms_.clear();
  std::erase_if(quarantined_until_, [&](const auto& entry) { return entry.second <= now; });
  std::erase_if(bindings_, [&](const auto& entry) {
    return is_offer(entry.second) && entry.second.expires <= now;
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
