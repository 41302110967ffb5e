#include "daemon/model/fabric.hpp"

#include "daemon/dhcp/cable_pool.hpp"
#include "daemon/dhcp/planned_pool.hpp"
#include "daemon/model/links/rnic_finder.hpp"
#include "daemon/model/machines/assembly.hpp"
#include "daemon/model/machines/numbering.hpp"
#include "daemon/model/machines/slots.hpp"

namespace gcipu {
namespace {

/// Gives a new part the address that was reserved for it. It moves when it next asks for a lease.
void hand_over(std::optional<Ipv4>& reserved, const std::optional<Part>& part,
               dhcp::Bindings& bindings) {
  dhcp::Binding* binding = part ? find_value(bindings, part->mac) : nullptr;
  if (!reserved || binding == nullptr) return;
  const auto holds_it = [&](const auto& entry) { return entry.second.address == reserved; };
  if (find_where(bindings, holds_it) == nullptr) binding->next = reserved;
  reserved.reset();
}

/// Each machine has an RDMA cable of its own to the host, and all share one management cable.
class DirectAttach final : public Fabric {
 public:
  std::unique_ptr<dhcp::Pool> make_pool(const Settings& /*settings*/, LinkRole role,
                                        dhcp::Bindings& bindings) const override {
    if (role == LinkRole::rdma) return std::make_unique<dhcp::CablePool>(bindings);
    return std::make_unique<dhcp::SharedPool>(bindings);
  }

  void fill_policy(const State& state, const Settings& settings, LinkRole role,
                   dhcp::Policy& policy) const override {
    if (role == LinkRole::rdma) return;
    for (const Unit& unit : state.units) {
      for (const auto& address : {unit.reserved_for_bmc, unit.reserved_for_gateway}) {
        if (address) policy.reserved.insert(*address);
      }
    }
    for (const Pin& pin : pins_in_force(state, settings)) {
      for (const Mac& mac : pin.macs()) policy.pinned.insert(mac);
    }
  }

  std::unique_ptr<RnicFinder> make_finder(const Piece& piece, Devices& devices,
                                          Segments& segments) const override {
    return make_cable_finder(piece, devices, segments);
  }

  void admit(State& state, const std::vector<Pin>& pins) const override {
    admit_devices(state.devices, state.units, pins);
  }

  Units number_units(const State& state, const Settings& /*settings*/,
                     const std::vector<Pin>& pins) const override {
    return number_by_cables(state.units, state.links.plan.rdma_links(), pins, state.devices);
  }

  std::vector<std::string> settle_parts(State& state, const Settings& /*settings*/, Time /*now*/,
                                        bool /*has_consent*/) const override {
    for (Unit& unit : state.units) {
      const Rnic* rnic = find_by(state.rnics, &Rnic::cable, unit.link);
      unit.rnic = rnic != nullptr ? std::optional(Part{rnic->mac, Evidence::cable}) : std::nullopt;
      hand_over(unit.reserved_for_bmc, unit.bmc, state.management_bindings());
      hand_over(unit.reserved_for_gateway, unit.gateway, state.management_bindings());
    }
    return {};
  }
};

/// Racks of machines share a management switch and an RDMA switch with other equipment.
class Switched final : public Fabric {
 public:
  std::unique_ptr<dhcp::Pool> make_pool(const Settings& settings, LinkRole /*role*/,
                                        dhcp::Bindings& bindings) const override {
    if (settings.is_observer()) return std::make_unique<dhcp::ObservedPool>(bindings);
    return std::make_unique<dhcp::PlannedPool>(bindings);
  }

  void fill_policy(const State& state, const Settings& settings, LinkRole role,
                   dhcp::Policy& policy) const override {
    for (const auto& [address, place] : settings.scheme.places) {
      if ((place.role == Role::rnic) == (role == LinkRole::rdma)) policy.planned.insert(address);
    }
    if (settings.is_observer()) return;
    for (const FixedHost& host : settings.hosts) {
      if (settings.link_of(host) == role) policy.planned.insert(host.address);
    }
    policy.fixed = fixed_addresses(state, settings, role);
    if (role == LinkRole::rdma) return;
    policy.newcomers = settings.scheme.newcomers;
    // A large pod lacks more parts than the range has addresses, and most must stay open to all.
    policy.spare = std::min(policy.spare, (policy.newcomers->size() + 2) / 4);
  }

  std::unique_ptr<RnicFinder> make_finder(const Piece& piece, Devices& devices,
                                          Segments& segments) const override {
    return make_switch_finder(piece, devices, segments);
  }

  void admit(State& state, const std::vector<Pin>& pins) const override {
    admit_pinned_devices(state, pins);
  }

  Units number_units(const State& state, const Settings& settings,
                     const std::vector<Pin>& pins) const override {
    return place_in_slots(state, settings, pins);
  }

  std::vector<std::string> settle_parts(State& state, const Settings& settings, Time now,
                                        bool has_consent) const override {
    if (settings.is_observer() || state.maintenance) return {};
    return move_to_fixed_addresses(state, settings, now, has_consent);
  }
};

}  // namespace

const Fabric& fabric_of(const State& state) {
  static const DirectAttach direct_attach;
  static const Switched switched;
  if (state.links.plan.is_switched()) return switched;
  return direct_attach;
}

std::vector<Pin> pins_in_force(const State& state, const Settings& settings) {
  std::vector<Pin> pins = settings.units;
  for (Pin assigned : state.pins) {
    for (const Pin& given : settings.units) assigned.yield_to(given);
    Pin* same = find_by(pins, &Pin::unit, assigned.unit);
    (same != nullptr ? *same : pins.emplace_back(Pin{.unit = assigned.unit})).fill_from(assigned);
  }
  return pins;
}

}  // namespace gcipu
