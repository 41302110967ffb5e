#include "daemon/model/links/address_claims.hpp"

#include "common/api/warning_table.hpp"
#include "daemon/model/links/arp.hpp"

namespace gcipu {
namespace {

constexpr int probes_to_claim = 3;
constexpr Duration between_probes = std::chrono::milliseconds(100);
constexpr Duration between_probes_of_a_holder = std::chrono::seconds(1);

}  // namespace

void AddressClaims::follow(const LinkReview& review) {
  auto before = std::exchange(claims_, {});
  const auto proved = std::exchange(ours_, {});
  if (!state_.links.plan.is_switched()) return;
  for (const LinkStatus& link : review.links) {
    for (const Prefix& address : link.nic.addresses) ours_.emplace(link.plan.name, address);
    for (const LinkChange& change : review.changes) {
      if (change.kind != LinkChange::Kind::add_address || change.link != link.plan.name) continue;
      const Key key{change.link, change.address};
      if (proved.contains(key)) {
        ours_.insert(key);
        continue;
      }
      claims_.insert(before.extract(key));
      Claim& claim = claims_[key];
      // A probe that went out on a dark link proves nothing.
      if (claim.nic.carrier_changes != link.nic.carrier_changes) claim.unanswered = 0;
      claim.nic = link.nic;
      if (link.nic.carrier && !claim.next_probe.is_set()) agenda_.set(claim.next_probe, {});
    }
  }
}

bool AddressClaims::allows(const LinkChange& change) const {
  return change.kind != LinkChange::Kind::add_address ||
         !claims_.contains({change.link, change.address});
}

std::vector<Prefix> AddressClaims::withheld_on(const std::string& link) const {
  std::vector<Prefix> addresses;
  for (const auto& [key, claim] : claims_) {
    if (key.first == link) addresses.push_back(key.second);
  }
  return addresses;
}

bool AddressClaims::is_asking(const std::string& link) const {
  return std::ranges::any_of(claims_, [&](const auto& entry) {
    return entry.first.first == link && !entry.second.holder;
  });
}

void AddressClaims::receive(const input::FrameReceived& frame) {
  const auto arp = claims_.empty() ? std::nullopt : decode_arp(frame.payload);
  if (!arp) return;
  for (auto& [key, claim] : claims_) {
    if (key.first != frame.link || arp->sender_mac == claim.nic.mac) continue;
    // Of two servers that probe at once, the one with the lower MAC goes first.
    if (arp->sender.is_zero() && arp->target == key.second.address &&
        arp->sender_mac < claim.nic.mac)
      claim.unanswered = -probes_to_claim;
    if (arp->sender != key.second.address) continue;
    claim.unanswered = 0;
    if (std::exchange(claim.holder, arp->sender_mac) != arp->sender_mac) outbox_.changed();
  }
}

/// Only another manager has our addresses on both networks. It must find them free after a reboot.
bool AddressClaims::has_found_a_server() const {
  std::set<std::string> links;
  for (const auto& [key, claim] : claims_) {
    if (claim.holder) links.insert(key.first);
  }
  return links.size() > 1;
}

bool AddressClaims::run_deadlines() {
  const size_t proved = ours_.size();
  for (auto& [key, claim] : claims_) {
    if (!agenda_.is_due(claim.next_probe) || !claim.nic.carrier) continue;
    if (claim.holder && has_found_a_server()) continue;
    if (claim.unanswered++ == probes_to_claim) {
      ours_.insert(key);
      continue;
    }
    outbox_.emit(effect::SendFrame{key.first, Protocol::arp, Mac::broadcast(),
                                   encode_arp_request(claim.nic.mac, {}, key.second.address)});
    agenda_.set(claim.next_probe, claim.holder ? between_probes_of_a_holder : between_probes);
  }
  return ours_.size() > proved;
}

void AddressClaims::start_afresh() {
  std::erase_if(claims_, [](const auto& entry) { return entry.second.holder.has_value(); });
}

Warnings AddressClaims::warnings() const {
  Warnings warnings;
  for (const auto& [key, claim] : claims_) {
    if (!claim.holder) continue;
    const Ipv4 address = key.second.address;
    warnings.push_back(
        warn.host_address_taken({.address = address}, *claim.holder, claim.nic.name, address));
  }
  return warnings;
}

}  // namespace gcipu
