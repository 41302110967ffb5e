#include "daemon/model/links/arp_monitor.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto arrival_interval = 50ms;
constexpr auto arrival_window = 1s;
constexpr auto conflict_memory = 10s;
constexpr size_t max_conflicts = 16;

}  // namespace

std::optional<Arp> ArpMonitor::receive(const input::FrameReceived& frame) {
  const auto arp = decode_arp(frame.payload);
  if (!arp || arp->sender.is_zero() || arp->sender_mac == link_.nic.mac || !link_.nic.carrier)
    return std::nullopt;
  const Mac& mac = arp->sender_mac;

  const auto sighting = pool_.notice(mac, arp->sender, now());
  if (sighting == dhcp::Pool::Sighting::adopted) {
    if (!link_.is_observed)
      outbox_.log(
          {Level::info, "lease-adopted",
           fmt::format("{} on {} already uses {}, and keeps it", mac, link_.nic.name, arp->sender),
           link_.nic.name, mac, arp->sender});
    outbox_.changed();
  } else if (sighting == dhcp::Pool::Sighting::conflict &&
             (conflicts_.size() < max_conflicts || conflicts_.contains(arp->sender))) {
    if (conflicts_.insert_or_assign(arp->sender, Conflict{mac, now()}).second) outbox_.changed();
  }
  const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
  if (binding != nullptr && binding->answers(now()) && alive_.insert(mac).second)
    outbox_.changed_part(mac);
  return arp->is_reply && arp->target.is_zero() ? arp : std::nullopt;
}

void ArpMonitor::send(const Mac& to, Ipv4 sender, Ipv4 target) const {
  outbox_.emit(effect::SendFrame{link_.name, Protocol::arp, to,
                                 encode_arp_request(link_.nic.mac, sender, target)});
}

void ArpMonitor::ask(Ipv4 address, const Mac& to) const {
  const auto holds_it = [&](const Prefix& slice) { return slice.contains(address); };
  const Prefix* slice = find_where(pool_.policy.slices, holds_it);
  if (slice == nullptr) slice = find_where(pool_.policy.retiring, holds_it);
  const bool is_ours = slice != nullptr && !contains(pool_.policy.withheld, *slice);
  send(to, is_ours ? slice->address : Ipv4{}, address);
}

void ArpMonitor::tick() {
  // If we were stopped or starved, no one was asked, and their silence means nothing.
  const Time last_tick = std::exchange(ticked_, now());
  const bool were_asked = now() - last_tick < 2s;
  std::erase_if(alive_, [&](const Mac& mac) {
    const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
    const bool has_gone = binding == nullptr || (were_asked && !binding->answers(now()));
    if (has_gone) outbox_.changed_part(mac);
    return has_gone;
  });
  const size_t settled = std::erase_if(
      conflicts_, [&](const auto& entry) { return now() - entry.second.heard > conflict_memory; });
  if (settled > 0) outbox_.changed();

  for (const auto& [mac, binding] : pool_.bindings()) {
    if (binding.is_arriving(last_tick) && !binding.is_arriving(now())) outbox_.changed_part(mac);
    if (!binding.is_offer() && now() - binding.heard > dhcp::ask_after) ask(binding.address, mac);
  }
  for (const auto& [address, conflict] : conflicts_) ask(address, conflict.intruder);
  for (const Ipv4 address : pool_.expected_addresses(now())) ask(address, Mac::broadcast());
}

void ArpMonitor::expect_arrival(const Mac& mac) {
  const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
  if (binding == nullptr || binding->answers(now())) return;
  arriving_.insert(mac);
  if (!arrivals_.is_set()) agenda_.set(arrivals_, arrival_interval);
}

void ArpMonitor::run_deadlines() {
  if (!agenda_.is_due(arrivals_)) return;
  for (const Mac& mac : std::exchange(arriving_, {})) {
    const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
    if (binding == nullptr || binding->answers(now()) ||
        now() - binding->acknowledged > arrival_window)
      continue;
    ask(binding->address, mac);
    expect_arrival(mac);
  }
}

void ArpMonitor::forget_all() {
  alive_.clear();
  conflicts_.clear();
  for (auto& [mac, binding] : pool_.bindings()) binding.heard = binding.acknowledged = long_ago;
}

}  // namespace gcipu
