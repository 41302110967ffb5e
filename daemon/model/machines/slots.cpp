#include "daemon/model/machines/slots.hpp"

#include "common/text/serial.hpp"
#include "daemon/model/machines/lookup.hpp"

namespace gcipu {
namespace {

constexpr std::array machine_roles{Role::bmc, Role::gateway, Role::rnic};

class Placing {
 public:
  Placing(const State& state, const Settings& settings)
      : state_(state),
        settings_(settings),
        bmcs_(devices_by_serial(state.devices, Role::bmc)),
        gateways_(devices_by_serial(state.devices, Role::gateway)) {
    for (int number = 1; number <= settings.count; ++number)
      units_.push_back({.number = number, .link = state.links.plan.links.back().name});
    for (const FixedHost& host : settings.hosts) taken_.insert(host.mac);
    for (const auto& [mac, device] : state.devices) {
      if (device.identity.rnic) gateway_of_rnic_[*device.identity.rnic] = mac;
      if (device.role) held_[{device.presence.address, *device.role}] = mac;
    }
    for (const Rnic& rnic : state.rnics) held_[{rnic.presence.address, Role::rnic}] = rnic.mac;
    for (const auto& [place, mac] : held_) present_.emplace(mac, place.second);
  }

  /// The order of these steps is the order of precedence.
  Units run(const std::vector<Pin>& pins) && {
    for (const Pin& pin : pins) apply(pin);
    for (const Role role : machine_roles) {
      join_by_evidence();
      // An observer moves nothing, so for it a place is only ever an address.
      if (!settings_.is_observer()) keep_places(role);
      follow_addresses(role);
    }
    join_by_evidence();
    for (const Unit& before : state_.units) carry_over(before);
    mark_racks_out_of_reach();
    return std::move(units_);
  }

 private:
  Unit* unit(int number) {
    return number <= settings_.count ? &units_.at(static_cast<size_t>(number) - 1) : nullptr;
  }

  /// A slot has one part of each kind, and a part has one slot.
  void put(Unit& into, Role role, const std::optional<Mac>& mac, Evidence evidence) {
    if (evidence == Evidence::address && state_.story.vacated.contains(mac.value())) return;
    if (mac && !into.part(role) && taken_.insert(*mac).second) into.part(role) = {*mac, evidence};
  }

  void apply(const Pin& pin) {
    Unit* pinned = unit(pin.unit);
    if (pinned == nullptr) return;
    put(*pinned, Role::bmc, pin.bmc_mac ? pin.bmc_mac : only_one(bmcs_, pin.serial), Evidence::pin);
    put(*pinned, Role::gateway, pin.gateway_mac, Evidence::pin);
    put(*pinned, Role::rnic, pin.rnic_mac, Evidence::pin);
  }

  void join_by_evidence() {
    for (Unit& one : units_) {
      if (one.rnic && gateway_of_rnic_.contains(one.rnic->mac))
        put(one, Role::gateway, gateway_of_rnic_.at(one.rnic->mac), Evidence::probe);
      if (const Device* bmc = one.gateway ? nullptr : device_of(one.bmc, state_.devices))
        put(one, Role::gateway, only_one(gateways_, bmc->identity.serial), Evidence::metrics);
      const Device* gateway = device_of(one.gateway, state_.devices);
      if (gateway == nullptr) continue;
      if (!one.bmc)
        put(one, Role::bmc, only_one(bmcs_, gateway->identity.serial), Evidence::metrics);
      put(one, Role::rnic, gateway->identity.rnic, Evidence::probe);
    }
  }

  /// A part keeps its place while the pattern changes, so that it can be moved to the new one.
  void keep_places(Role role) {
    for (const Unit& before : state_.units) {
      const std::optional<Part>& part = before.part(role);
      if (part && part->evidence == Evidence::address && unit(before.number) != nullptr &&
          present_.contains({part->mac, role}))
        put(*unit(before.number), role, part->mac, Evidence::address);
    }
  }

  void follow_addresses(Role role) {
    for (Unit& one : units_) {
      const Ipv4 address = settings_.scheme.addresses.at({one.number, role});
      if (const Mac* mac = find_value(held_, std::pair{address, role}))
        put(one, role, *mac, Evidence::address);
    }
  }

  /// A disabled unit is a slot that is out of use, whichever machine is in it.
  void carry_over(const Unit& before) {
    Unit* now = unit(before.number);
    if (now == nullptr) return;
    now->disabled = before.disabled;
    now->disabled_reason = before.disabled_reason;
    if (!before.home_link.empty() && (now->bmc || now->gateway)) now->home_link = now->link;
  }

  /// Without a spine switch, a server is cabled to its own rack's RNICs alone. A rack whose RNICs
  /// have ever been heard is never taken for such a one, so a switch that fails is still a fault.
  void mark_racks_out_of_reach() {
    std::set<int> heard;
    std::set<int> silent;
    for (const Unit& one : units_) {
      const Device* gateway = device_of(one.gateway, state_.devices);
      if ((one.rnic && present_.contains({one.rnic->mac, Role::rnic})) ||
          (gateway != nullptr && gateway->identity.rnic))
        heard.insert(rack_of(one.number));
      if (gateway != nullptr && gateway->identity.is_silent_on_rdma)
        silent.insert(rack_of(one.number));
    }
    for (Unit& one : units_) {
      const Ipv4 address = settings_.scheme.addresses.at({one.number, Role::rnic});
      const bool is_elsewhere =
          !settings_.is_observer() &&
          std::ranges::none_of(settings_.slices.at(settings_.rnic.front()),
                               [&](const Prefix& slice) { return slice.contains(address); });
      const int rack = rack_of(one.number);
      const bool is_known_to_be = is_elsewhere || contains(settings_.racks_out_of_reach, rack);
      one.rack_is_unheard = !is_known_to_be && !heard.contains(rack) && silent.contains(rack);
      one.rnic_is_out_of_reach = is_known_to_be || (one.rack_is_unheard && !heard.empty());
    }
  }

  const State& state_;
  const Settings& settings_;
  BySerial bmcs_;
  BySerial gateways_;
  std::map<Mac, Mac> gateway_of_rnic_;
  std::map<std::pair<Ipv4, Role>, Mac> held_;
  std::set<std::pair<Mac, Role>> present_;
  std::set<Mac> taken_;
  Units units_;
};

}  // namespace

Units place_in_slots(const State& state, const Settings& settings, const std::vector<Pin>& pins) {
  return Placing(state, settings).run(pins);
}

void admit_pinned_devices(State& state, const std::vector<Pin>& pins) {
  const auto admit = [&](const std::optional<Mac>& mac, Role role) {
    Device* device = mac ? find_value(state.devices, *mac) : nullptr;
    if (device != nullptr && device->role == role) device->trust.admitted = true;
  };
  for (const Pin& pin : pins) {
    admit(pin.bmc_mac, Role::bmc);
    admit(pin.gateway_mac, Role::gateway);
  }
  const BySerial bmcs = devices_by_serial(state.devices, Role::bmc);
  const BySerial gateways = devices_by_serial(state.devices, Role::gateway);
  for (const auto& [serial, macs] : bmcs) {
    if (macs.size() == 1 && state.devices.at(macs.front()).trust.admitted)
      admit(only_one(gateways, serial), Role::gateway);
  }
}

}  // namespace gcipu
