#include "daemon/dhcp/shared_pool.hpp"

#include <algorithm>

#include "common/base/containers.hpp"

namespace gcipu::dhcp {
namespace {

constexpr size_t remembered_askers = 32768;

size_t slot_of(const Mac& mac) {
  const std::string_view bytes(reinterpret_cast<const char*>(mac.bytes.data()), mac.bytes.size());
  return std::hash<std::string_view>()(bytes) % remembered_askers;
}

}  // namespace

size_t SharedPool::count_bindings(bool with_offers) const {
  const std::vector<Range> all = ranges();
  return static_cast<size_t>(std::ranges::count_if(bindings_, [&](const auto& entry) {
    const auto has_it = [&](const Range& range) { return range.contains(entry.second.address); };
    return (with_offers || !entry.second.is_offer()) && std::ranges::any_of(all, has_it);
  }));
}

/// Whether the address could be given out, if no binding has it.
bool SharedPool::is_free(Ipv4 address, Time now) const {
  const Time* until = find_value(quarantined_until_, address);
  return is_usable(address) && !is_host_address(address) && (until == nullptr || *until <= now) &&
         std::ranges::none_of(policy.excluded, [&](const auto& p) { return p.contains(address); });
}

bool SharedPool::is_crowded(size_t more) const {
  const auto is_newcomer = [](const auto& entry) { return !entry.second.kept; };
  return bindings_.size() + more >= max_newcomers &&
         static_cast<size_t>(std::ranges::count_if(bindings_, is_newcomer)) + more >= max_newcomers;
}

std::optional<Ipv4> SharedPool::lowest_free(Time now) const {
  for (const Range& range : ranges()) {
    std::vector<bool> is_taken(range.size());
    const auto mark = [&](Ipv4 address) {
      if (range.contains(address)) is_taken[address.value - range.first.value] = true;
    };
    for (const Ipv4 address : policy.reserved) mark(address);
    for (const auto& [mac, binding] : bindings_) {
      mark(binding.address);
      if (binding.next) mark(*binding.next);
    }
    for (uint32_t offset = 0; offset < is_taken.size(); ++offset) {
      if (!is_taken[offset] && is_free(range.first + offset, now)) return range.first + offset;
    }
  }
  return std::nullopt;
}

std::optional<Ipv4> SharedPool::allocate(std::optional<Ipv4> preferred, Time now) {
  const auto has_it = [&](const Range& range) { return range.contains(*preferred); };
  if (preferred && std::ranges::any_of(ranges(), has_it) && is_free(*preferred, now) &&
      !policy.reserved.contains(*preferred) && holder_of(*preferred) == bindings_.end()) {
    return preferred;
  }
  return lowest_free(now);
}

/// After a change of subnet, the BMC that was at .5 is still at .5.
std::optional<Ipv4> SharedPool::same_place_in_new_slice(Ipv4 address) const {
  const Prefix* old = find_where(policy.retiring, [&](auto& p) { return p.contains(address); });
  if (old == nullptr) return std::nullopt;
  return policy.slices.front().first() + (address.value - old->first().value);
}

bool SharedPool::has_asked_before(const Mac& mac) const {
  const auto is_in = [&](const std::vector<Mac>& slots) {
    return !slots.empty() && slots[slot_of(mac)] == mac;
  };
  return keeps(mac) || (is_in(turned_away_) && !is_in(evicted_));
}

/// Whether this is a stranger's lease, for which nothing answers ARP.
bool SharedPool::is_unused(const Mac& mac, const Binding& binding, Time now) const {
  return binding.state == LeaseState::bound && !binding.answers(now) &&
         now - binding.arrived > silence_limit && !keeps(mac) && !policy.identified.contains(mac);
}

bool SharedPool::is_kept_out(const Mac& mac) const {
  if (bindings_.contains(mac) || policy.pinned.contains(mac)) return false;
  const size_t used =
      count_bindings(/*with_offers=*/true) + quarantined_until_.size() + policy.reserved.size();
  return policy.spare > 0 && (used + policy.spare >= capacity() || is_crowded(policy.spare));
}

size_t SharedPool::capacity() const {
  size_t addresses = 0;
  for (const Range& range : ranges()) {
    const auto is_inside = [&](const Prefix& slice) { return range.contains(slice.address); };
    addresses +=
        range.size() - static_cast<size_t>(std::ranges::count_if(policy.slices, is_inside));
  }
  return addresses;
}

bool SharedPool::is_exhausted() const {
  const size_t bound = count_bindings(/*with_offers=*/false);
  return bound > 0 && bound + (bound > policy.identified.size() ? policy.spare : 0) >= capacity();
}

/// Withdraws the oldest offer. An offer to a client that has asked before is safe from a flood.
/// While the pod lacks a part, such a client may also take a stranger's unused lease.
bool SharedPool::make_room(const Mac& asker, Time now) {
  const bool is_persistent = has_asked_before(asker);
  const bool may_evict = is_persistent && policy.lacks_parts();
  const auto gives_way_at = [&](const auto& entry) {
    const auto& [mac, binding] = entry;
    if (may_evict && is_unused(mac, binding, now)) return binding.arrived;
    if (!binding.is_offer()) return Time::max();
    const Time offered = binding.expires - offer_lifetime;
    return has_asked_before(mac) && (!is_persistent || now - offered < arrival_time) ? Time::max()
                                                                                     : offered;
  };
  const auto first = std::ranges::min_element(bindings_, {}, gives_way_at);
  const bool has_room = first != bindings_.end() && gives_way_at(*first) != Time::max();
  const Mac loser = has_room ? first->first : asker;
  turned_away_.resize(remembered_askers);
  turned_away_[slot_of(loser)] = loser;
  if (has_room && !first->second.is_offer()) {
    evicted_.resize(remembered_askers);
    evicted_[slot_of(loser)] = loser;
    last_eviction_ = now;
  }
  if (has_room) bindings_.erase(first);
  if (!has_room && is_persistent) starved_at_ = now;
  return has_room;
}

bool SharedPool::must_yield(const Mac& mac, Time now) const {
  const Binding* binding = find_value(bindings_, mac);
  return now - starved_at_ < newcomer_times.lease && binding != nullptr && !keeps(mac) &&
         !policy.identified.contains(mac) && binding->arrived != long_ago &&
         now - binding->arrived > probation && policy.lacks_parts();
}

bool SharedPool::turns_away(const Mac& mac, Time now) const {
  return must_yield(mac, now) || is_kept_out(mac);
}

bool SharedPool::keeps(const Mac& mac) const {
  const Binding* binding = find_value(bindings_, mac);
  return policy.pinned.contains(mac) || (binding != nullptr && binding->kept);
}

std::optional<Ipv4> SharedPool::offer(const Mac& mac, std::optional<Ipv4> requested, Time now) {
  if (must_yield(mac, now)) return std::nullopt;
  if (Binding* binding = find_value(bindings_, mac)) {
    if (binding->is_offer()) binding->expires = now + offer_lifetime;
    if (!must_move(*binding)) return binding->address;
    if (!binding->next || !is_usable(*binding->next)) {
      binding->next = allocate(same_place_in_new_slice(binding->address), now);
      if (!binding->next && !binding->is_offer() && binding->kept && make_room(mac, now))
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

bool SharedPool::may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const {
  if (!is_usable(address)) return false;
  if (const Binding* own = find_value(bindings_, mac)) {
    if (must_move(*own) ? own->next == address : own->address == address) return true;
    if (!own->is_offer()) return false;
  } else if (is_crowded()) {
    return false;
  }
  const auto holder = holder_of(address);
  return is_free(address, now) && (in_use || !policy.reserved.contains(address)) &&
         (holder == bindings_.end() || (in_use && holder->second.is_offer()));
}

bool SharedPool::decline(const Mac& mac, Time now) {
  Binding& binding = bindings_.at(mac);
  binding.state = LeaseState::released;
  quarantine(binding.address, now);
  if (!binding.kept) {
    bindings_.erase(mac);
  } else if (!binding.next) {
    binding.next = lowest_free(now);
  }
  return true;
}

bool SharedPool::expire(Time now) {
  if (now - last_eviction_ > probation) evicted_.clear();
  return Pool::expire(now);
}

}  // namespace gcipu::dhcp
