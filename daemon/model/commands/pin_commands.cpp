#include "common/api/room.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/machines/mismatches.hpp"

namespace gcipu {
namespace {

std::optional<Mac> read_part(const std::optional<std::string>& text, Role role,
                             const Devices& devices) {
  if (!text) return std::nullopt;
  const Mac mac = Commands::read_mac(*text);
  const Device* device = find_value(devices, mac);
  if (device != nullptr && device->role && device->role != role) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} is a {}, not a {}", mac, noun_for(device->role), noun_for(role)),
                fmt::format("give it as --{}-mac", name_of(*device->role)));
  }
  return mac;
}

std::string read_link(const std::string& name, const Report& report) {
  std::vector<std::string> names;
  for (const LinkStatus& link : report.links) {
    if (link.plan.role != LinkRole::rdma) continue;
    if (link.shown_name() == name) return link.plan.name;
    names.push_back(link.shown_name());
  }
  throw Error(ErrorKind::invalid_argument,
              fmt::format("\"{}\" is not one of the RDMA links", printable(name)),
              "give one of " + join(names));
}

Pin read_assignment(int unit, const api::AssignUnit& command, const Devices& devices,
                    const Settings& settings, const Report& report) {
  Pin pin{unit, std::string(trim(command.serial.value_or(""))),
          read_part(command.bmc_mac, Role::bmc, devices),
          read_part(command.gateway_mac, Role::gateway, devices)};
  if (command.link && settings.is_switched()) {
    throw Error(ErrorKind::invalid_argument, "the machines of a switched pod share one link",
                "give --serial, --bmc-mac or --gateway-mac");
  }
  for (const Mac& mac : pin.macs()) {
    if (const FixedHost* host = find_by(settings.hosts, &FixedHost::mac, mac)) {
      throw Error(ErrorKind::invalid_argument, fmt::format("{} is the host {}", mac, host->name),
                  "check the label, or take it out of \"hosts\" in the settings");
    }
  }
  if (command.link) pin.link = read_link(*command.link, report);
  if (command.serial && !is_serial_text(pin.serial))
    throw Error(ErrorKind::invalid_argument, "that is not a serial", "write it like 8204721-0071");
  if (pin.is_empty() || (pin.bmc_mac && pin.bmc_mac == pin.gateway_mac)) {
    throw Error(ErrorKind::invalid_argument,
                pin.is_empty() ? "there is nothing to assign" : "the two MACs are the same",
                "give --serial, --bmc-mac, --gateway-mac or --link, as on the machine's label");
  }
  const Device* bmc = pin.bmc_mac ? find_value(devices, *pin.bmc_mac) : nullptr;
  if (bmc != nullptr && !bmc->identity.serial.empty() && !pin.serial.empty() &&
      !same_machine(bmc->identity.serial, pin.serial)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("the BMC {} has the serial {}", *pin.bmc_mac, bmc->identity.serial),
                "check the label, or give only one of --serial and --bmc-mac");
  }
  const auto its_bmc =
      pin.bmc_mac ? pin.bmc_mac : only_one(devices_by_serial(devices, Role::bmc), pin.serial);
  if (const auto mismatch = its_bmc && pin.gateway_mac
                                ? Mismatches(devices).between(*its_bmc, *pin.gateway_mac)
                                : std::nullopt) {
    throw Error(ErrorKind::invalid_argument, "those are parts of two machines: " + *mismatch,
                "check the label, or leave out --gateway-mac");
  }
  return pin;
}

/// Whether a pin in the settings says otherwise.
bool contradicts(const Pin& given, const Pin& pin) {
  Pin ours = pin;
  Pin theirs = given.unit == pin.unit ? given : pin;
  if (given.unit == pin.unit) {
    ours.fill_from(given);
    theirs.fill_from(pin);
  } else {
    theirs.yield_to(given);
  }
  return ours != theirs;
}

/// Lists what the pin names that has not been seen, since that may be a typing slip.
std::string unseen_parts(const Pin& pin, const Devices& devices) {
  std::vector<std::string> unseen;
  if (!pin.serial.empty() && !has_serial(devices, pin.serial)) unseen.push_back(pin.serial);
  for (const auto& mac : {pin.bmc_mac, pin.gateway_mac}) {
    if (mac && !devices.contains(*mac)) unseen.push_back(mac->str());
  }
  return unseen.empty() ? "" : "; not seen yet: " + join(unseen);
}

/// Lets a unit's machine be at home on the cable that it is on now. Accepting a swap pins each of
/// the machines to a link, so a pin that holds another unit to that cable goes too.
void unpin_link(State& state, int number) {
  Pin* pin = find_by(state.pins, &Pin::unit, number);
  Unit* unit = find_by(state.units, &Unit::number, number);
  if (pin == nullptr || std::exchange(pin->link, "").empty() || unit == nullptr) return;
  const Device* gateway = device_of(unit->gateway, state.devices);
  if (gateway == nullptr || gateway->identity.cable.empty() || unit->home_link.empty()) return;
  unit->home_link = gateway->identity.cable;
  if (const Pin* other = find_by(state.pins, &Pin::link, unit->home_link))
    unpin_link(state, other->unit);
}

/// Finds a part that answers, and that would be in no unit once the state's pins are followed.
std::optional<Mac> part_thrown_out(const State& state, const Settings& settings, const Pin& given) {
  const Units after =
      fabric_of(state).number_units(state, settings, pins_in_force(state, settings));
  const auto placed = units_by_mac(after);
  for (const auto& [mac, unit] : units_by_mac(state.units)) {
    const Device* device = find_value(state.devices, mac);
    if (device == nullptr || device->is_down()) continue;
    // On a shared network, a machine that is pinned by its serial takes the slot when it is read.
    const bool is_due_to_go = settings.is_switched() && unit->number == given.unit &&
                              device->role == Role::bmc && !given.serial.empty() &&
                              !device->identity.serial.empty() &&
                              !has_serial(state.devices, given.serial);
    if (is_due_to_go || !placed.contains(mac)) return mac;
  }
  return std::nullopt;
}

}  // namespace

Event Commands::operator()(const api::AssignUnit& command) const {
  return assign(command, /*has_consent=*/false);
}

Event Commands::operator()(const api::ReassignUnit& command) const {
  return assign({command.unit, command.serial, command.bmc_mac, command.gateway_mac, command.link},
                /*has_consent=*/true);
}

Event Commands::assign(const api::AssignUnit& command, bool has_consent) const {
  const Pin given =
      read_assignment(numbered_unit(command.unit).number, command, state.devices, settings, report);
  for (const Pin& fixed : settings.units) {
    if (contradicts(fixed, given)) refuse_for_settings(fixed.unit);
  }
  const std::vector<Pin> before = state.pins;
  Pin pin = given;
  for (Pin& other : state.pins) {
    other.yield_to(given);
    if (other.unit != pin.unit) continue;
    // Either of these names the BMC, so a new one replaces both.
    if (!given.serial.empty() || given.bmc_mac)
      other = {.gateway_mac = other.gateway_mac, .link = other.link};
    pin.fill_from(std::exchange(other, Pin{}));
  }
  std::erase_if(state.pins, [](const Pin& other) { return other.is_empty(); });
  state.pins.push_back(pin);
  if (const auto part = has_consent ? std::nullopt : part_thrown_out(state, settings, given)) {
    state.pins = before;
    throw Error(
        fmt::format("unit {}'s {}, {}, still answers, and would be left with no unit",
                    unit_with(state.units, *part)->number, noun_for(state.devices.at(*part).role),
                    *part),
        "check the number in `gcctl status`; if you mean it, run `gcctl unit assign` with --yes");
  }
  return {
      .name = "unit-assigned",
      .message = fmt::format("unit {} is pinned{}", pin.unit, unseen_parts(given, state.devices)),
      .unit = pin.unit};
}

Event Commands::operator()(const api::UnassignUnit& command) const {
  const int number = numbered_unit(command.unit).number;
  unpin_link(state, number);
  if (std::erase_if(state.pins, [&](const Pin& pin) { return pin.unit == number; }) == 0 &&
      std::ranges::count(settings.units, number, &Pin::unit) > 0) {
    refuse_for_settings(number);
  }
  std::erase_if(state.pins, [](const Pin& pin) { return pin.is_empty(); });
  return {.name = "unit-unassigned",
          .message = fmt::format("unit {} now follows the evidence", number),
          .unit = number};
}

Event Commands::operator()(const api::VacateUnit& command) const {
  const Unit& unit = numbered_unit(command.unit);
  if (find_by(settings.units, &Pin::unit, unit.number) != nullptr) refuse_for_settings(unit.number);
  // The installer's partition never ends, and cannot have a machine that a repair has just brought.
  const bool is_in_repair =
      find_by(report.status.repairs, &api::Repair::unit, unit.number) != nullptr;
  for (const api::Partition& partition : report.status.partitions) {
    if (is_in_repair && is_installers(partition)) continue;
    if (partition.broken || !(partition.units.empty() || contains(partition.units, unit.number)))
      continue;
    throw Error(fmt::format("the partition {} may be using unit {}", partition.name, unit.number),
                "wait for its job to end, or remove it");
  }
  if (!settings.is_switched()) return (*this)(api::UnassignUnit{unit.number});
  std::erase_if(state.pins, [&](const Pin& pin) { return pin.unit == unit.number; });
  for (const auto& part : {unit.bmc, unit.gateway, unit.rnic}) {
    if (part) state.story.vacated.insert(part->mac);
  }
  return {.name = "unit-unassigned",
          .message =
              fmt::format("unit {} is empty, and the machine that it had has no slot", unit.number),
          .unit = unit.number};
}

}  // namespace gcipu
