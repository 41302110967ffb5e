#include "daemon/segment/presence.hpp"

#include <utility>

#include "common/containers.hpp"
#include "daemon/plan/address_plan.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto arrival_interval = 50ms;
constexpr auto arrival_window = 1s;
constexpr size_t sweep_batch = 128;
constexpr size_t sweep_passes = 2;
constexpr auto sweep_interval = 5ms;
constexpr auto conflict_memory = 10s;
constexpr size_t max_conflicts = 16;

}  // namespace

Presence::Presence(SegmentContext& context, const KernelLink& device, dhcp::Pool& pool)
    : context_(context),
      device_(device),
      pool_(pool),
      socket_(context.loop, device.index, PacketSocket::Kind::arp,
              [this](const Frame& frame) { receive(frame); }),
      arrivals_(context.loop),
      sweep_(context.loop) {}

void Presence::receive(const Frame& frame) {
  const auto arp = decode_arp(frame.payload);
  if (!arp || arp->sender.is_zero() || arp->sender_mac == device_.mac || !device_.carrier) return;
  const Mac& mac = arp->sender_mac;
  if (arp->is_reply && arp->target.is_zero() && on_probe_answer) on_probe_answer(arp->sender, mac);

  const Time now = Clock::now();
  const auto sighting = pool_.notice(mac, arp->sender, now);
  if (sighting == dhcp::Pool::Sighting::adopted) {
    context_.log.emit(
        {Level::info, "lease-adopted",
         fmt::format("{} on {} already uses {}, and keeps it", mac, device_.name, arp->sender),
         device_.name, mac, arp->sender});
    context_.changed();
  } else if (sighting == dhcp::Pool::Sighting::conflict &&
             (conflicts_.size() < max_conflicts || conflicts_.contains(arp->sender))) {
    if (conflicts_.insert_or_assign(arp->sender, Conflict{mac, now}).second) context_.changed();
  }
  const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
  if (binding != nullptr && binding->answers(now) && alive_.insert(mac).second) context_.changed();
}

void Presence::ask(Ipv4 address, const Mac& to) const {
  const auto holds_it = [&](const Prefix& slice) { return slice.contains(address); };
  const Prefix* slice = find_where(pool_.policy.slices, holds_it);
  if (slice == nullptr) slice = find_where(pool_.policy.retiring, holds_it);
  socket_.send(
      to, encode_arp_request(device_.mac, slice != nullptr ? slice->address : Ipv4{}, address));
}

void Presence::probe(Ipv4 address) const {
  socket_.send(Mac::broadcast(), encode_arp_request(device_.mac, {}, address));
}

void Presence::tick(Time now) {
  // If we were stopped or starved, no one was asked, and their silence means nothing.
  const Time last_tick = std::exchange(ticked_, now);
  const bool were_asked = now - last_tick < 2s;
  const size_t gone = std::erase_if(alive_, [&](const Mac& mac) {
    const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
    return binding == nullptr || (were_asked && !binding->answers(now));
  });
  const size_t settled = std::erase_if(
      conflicts_, [&](const auto& entry) { return now - entry.second.heard > conflict_memory; });
  if (gone + settled > 0) context_.changed();

  for (const auto& [mac, binding] : pool_.bindings()) {
    if (binding.is_arriving(last_tick) && !binding.is_arriving(now)) context_.changed();
    if (binding.state != dhcp::LeaseState::offered && now - binding.heard > dhcp::ask_after)
      ask(binding.address, mac);
  }
  for (const auto& [address, conflict] : conflicts_) ask(address, conflict.intruder);
  // A new RNIC may have kept the cable's address from an earlier server, and so never ask for it.
  if (pool_.policy.one_per_cable && alive_.empty()) {
    ask(machine_address(pool_.policy.slices.front()), Mac::broadcast());
  }
}

void Presence::expect_arrivals() {
  if (!arrivals_.is_set()) arrivals_.after(arrival_interval, [this] { ask_arrivals(); });
}

void Presence::ask_arrivals() {
  const Time now = Clock::now();
  for (const auto& [mac, binding] : pool_.bindings()) {
    if (binding.answers(now) || now - binding.acknowledged > arrival_window) continue;
    ask(binding.address, mac);
    expect_arrivals();
  }
}

void Presence::sweep(Callback done) { sweep_from(0, std::move(done)); }

void Presence::sweep_from(size_t position, Callback done) {
  size_t passed = 0;
  for (size_t pass = 0; pass < sweep_passes; ++pass) {
    for (const Prefix& slice : pool_.policy.slices) {
      if (position >= passed + slice.size()) {
        passed += slice.size();
        continue;
      }
      const size_t end = std::min(position - passed + sweep_batch, slice.size());
      for (size_t offset = position - passed; offset < end; ++offset) {
        const Ipv4 address = slice.first() + static_cast<uint32_t>(offset);
        if (slice.contains_host(address) && address != slice.address)
          ask(address, Mac::broadcast());
      }
      sweep_.after(sweep_interval,
                   [this, next = passed + end, done = std::move(done)] { sweep_from(next, done); });
      return;
    }
  }
  done();
}

void Presence::forget_all() {
  sweep_.cancel();
  alive_.clear();
  conflicts_.clear();
  for (auto& [mac, binding] : pool_.bindings()) binding.heard = binding.acknowledged = long_ago;
}

}  // namespace gcipu
