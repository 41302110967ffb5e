#include "daemon/model/links/segment.hpp"

#include "common/api/warning_table.hpp"

namespace gcipu {

Segment::Segment(const Piece& piece, const LinkStatus& link, std::unique_ptr<dhcp::Pool> pool,
                 std::set<std::string>& swept, DhcpCommon& common)
    : Piece(piece),
      swept_(swept),
      link_{link.plan.name, link.nic, std::move(pool), settings_.is_observer()},
      dhcp_(piece, link_, arp_, common) {
  replug();
}

void Segment::update(const KernelLink& nic, dhcp::Policy policy) {
  const bool is_replugged =
      nic.carrier != link_.nic.carrier || nic.carrier_changes != link_.nic.carrier_changes;
  const dhcp::Policy& old = link_.pool->policy;
  const bool has_new_slices = policy.slices != old.slices || policy.planned != old.planned;
  const bool has_new_places = policy.fixed != old.fixed;
  link_.nic = nic;
  link_.pool->policy = std::move(policy);
  if (is_replugged) {
    replug();
  } else if (has_new_slices) {
    inspect();
  } else if (has_new_places) {
    dhcp_.answer_deferred();
  }
}

void Segment::replug() {
  plugged_at_ = now();
  arp_.forget_all();
  inspect();
  if (link_.nic.carrier) arp_.tick();
}

/// Before a stranger gets an offer, an inspection finds which addresses are in use, and whether
/// another server answers.
void Segment::inspect() {
  inspection_end_ = next_sweep_ = {};
  unswept_.clear();
  // A frame can arrive before the news of the carrier does, so a dark link stays in its inspection.
  dhcp_.begin_inspection();
  if (!link_.nic.carrier) return;
  // Each address is asked for twice, in case a frame is lost.
  const auto addresses = link_.pool->addresses_to_sweep(swept_.contains(link_.name));
  for (int pass = 0; pass < 2; ++pass) append(unswept_, addresses);
  std::ranges::reverse(unswept_);
  continue_sweep();
}

void Segment::continue_sweep() {
  constexpr int batch = 128;
  constexpr auto between_batches = std::chrono::milliseconds(5);
  constexpr auto time_for_answers = std::chrono::milliseconds(250);
  for (int i = 0; i < batch && !unswept_.empty(); ++i) {
    arp_.ask(unswept_.back(), Mac::broadcast());
    unswept_.pop_back();
  }
  if (!unswept_.empty()) return agenda_.set(next_sweep_, between_batches);
  unswept_.shrink_to_fit();
  agenda_.set(inspection_end_, time_for_answers);
}

void Segment::run_deadlines() {
  arp_.run_deadlines();
  if (agenda_.is_due(next_sweep_)) continue_sweep();
  if (!agenda_.is_due(inspection_end_)) return;
  if (!link_.is_observed && swept_.insert(link_.name).second) outbox_.save();
  dhcp_.end_inspection();
}

void Segment::tick() {
  if (link_.pool->expire(now())) outbox_.changed();
  if (!link_.nic.carrier) return;
  dhcp_.tick();
  arp_.tick();
}

Warnings Segment::warnings() const {
  const std::string& shown = link_.nic.name;
  Warnings warnings;
  if (const auto& other = dhcp_.other_server())
    warnings.push_back(warn.other_dhcp_server({link_.name}, other->address, other->mac, shown));
  for (const auto& [address, conflict] : arp_.conflicts()) {
    const auto* owner = find_where(link_.pool->bindings(), [&address = address](const auto& entry) {
      return entry.second.address == address;
    });
    warnings.push_back(
        warn.address_conflict({.address = address}, conflict.intruder, shown, address,
                              owner != nullptr ? owner->first.str() : "another device"));
  }
  if (link_.pool->is_exhausted()) warnings.push_back(warn.pool_exhausted({link_.name}, shown));
  return warnings;
}

}  // namespace gcipu
