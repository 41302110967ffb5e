#include "daemon/methods/unit_edits.hpp"

#include <algorithm>
#include <utility>

#include "common/serial.hpp"
#include "common/text.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/service/maintenance.hpp"
#include "daemon/service/replan.hpp"

namespace gcipu {
namespace {

Mac read_mac(const std::string& text) {
  const auto mac = Mac::parse(trim(text));
  if (mac && mac->is_unicast()) return *mac;
  throw Error(ErrorKind::invalid_argument, fmt::format("\"{}\" is not a MAC", printable(text)),
              "write it like 70:69:79:20:01:2a");
}

std::optional<Mac> read_part(const Json& in, const char* key, Role role, const Devices& devices) {
  if (member(in, key).is_null()) return std::nullopt;
  const Mac mac = read_mac(string_member(in, key));
  const Device* device = find_value(devices, mac);
  if (device != nullptr && device->role != Role::unknown && device->role != role) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} is a {}, not a {}", mac, noun_for(device->role), noun_for(role)),
                fmt::format("give it as --{}-mac", name_of(device->role)));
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

Pin read_assignment(PodService& service, const Json& in) {
  const Devices& devices = service.state().devices;
  Pin pin{numbered_unit(service, in).number, std::string(trim(string_member(in, "serial"))),
          read_part(in, "bmc_mac", Role::bmc, devices),
          read_part(in, "gateway_mac", Role::gateway, devices)};
  if (!member(in, "link").is_null())
    pin.link = read_link(string_member(in, "link"), service.report());
  if (!member(in, "serial").is_null() && !is_serial_text(pin.serial)) {
    throw Error(ErrorKind::invalid_argument, "that is not a serial", "write it like 8204721-0071");
  }
  if (pin.is_empty() || (pin.bmc_mac && pin.bmc_mac == pin.gateway_mac)) {
    throw Error(ErrorKind::invalid_argument,
                pin.is_empty() ? "there is nothing to assign" : "the two MACs are the same",
                "give --serial, --bmc-mac, --gateway-mac or --link, as on the machine's label");
  }
  const Device* bmc = pin.bmc_mac ? find_value(devices, *pin.bmc_mac) : nullptr;
  if (bmc != nullptr && !bmc->serial.empty() && !pin.serial.empty() &&
      !same_machine(bmc->serial, pin.serial)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("the BMC {} has the serial {}", *pin.bmc_mac, bmc->serial),
                "check the label, or give only one of --serial and --bmc-mac");
  }
  return pin;
}

[[noreturn]] void refuse_for_settings(PodService& service, int unit) {
  throw Error(fmt::format("{} pins unit {} otherwise", service.paths().settings, unit),
              "change \"units\" there, and run `gcctl reload`");
}

void check_against_settings(PodService& service, const Pin& pin) {
  for (const Pin& given : service.settings().units) {
    Pin ours = pin;
    Pin theirs = given;
    if (given.unit == pin.unit) {
      fill_pin(ours, given);
      fill_pin(theirs, pin);
    } else {
      theirs = pin;
      theirs.yield_to(given);
    }
    if (ours != theirs) refuse_for_settings(service, given.unit);
  }
}

/// What the pin names that has not been seen, since that may be a typing slip.
std::string unseen_parts(const Pin& pin, const Devices& devices) {
  std::vector<std::string> unseen;
  if (!pin.serial.empty() && std::ranges::none_of(devices, [&](const auto& entry) {
        return same_machine(entry.second.serial, pin.serial);
      })) {
    unseen.push_back(pin.serial);
  }
  for (const auto& mac : {pin.bmc_mac, pin.gateway_mac}) {
    if (mac && !devices.contains(*mac)) unseen.push_back(mac->str());
  }
  return unseen.empty() ? "" : "; not seen yet: " + join(unseen);
}

/// Returns the address that it had.
std::optional<Ipv4> forget_part(State& state, std::optional<Member>& part) {
  if (!part) return std::nullopt;
  const Mac mac = std::exchange(part, std::nullopt)->mac;
  state.devices.erase(mac);
  const auto binding = state.bindings[state.links.plan.management().name].extract(mac);
  return binding ? std::optional(binding.mapped().address) : std::nullopt;
}

/// Lets a unit's machine be at home on the cable that it is on now. Accepting a swap pins each of
/// the machines to a link, so a pin that holds another unit to that cable goes too.
void unpin_link(State& state, int number) {
  Pin* pin = find_where(state.pins, [&](const Pin& p) { return p.unit == number; });
  Unit* unit = find_where(state.roster, [&](const Unit& u) { return u.number == number; });
  if (pin == nullptr || std::exchange(pin->link, "").empty() || unit == nullptr) return;
  const Device* gateway = device_of(unit->gateway, state.devices);
  if (gateway == nullptr || gateway->cable.empty() || unit->home_link.empty()) return;
  unit->home_link = gateway->cable;
  if (const Pin* other =
          find_where(state.pins, [&](const Pin& p) { return p.link == gateway->cable; }))
    unpin_link(state, other->unit);
}

}  // namespace

Event assign_unit(PodService& service, const Json& in) {
  State& state = service.state();
  refuse_under_lock(state);
  const Pin given = read_assignment(service, in);
  check_against_settings(service, given);
  Pin pin = given;
  for (Pin& other : state.pins) {
    other.yield_to(given);
    if (other.unit != pin.unit) continue;
    // Either of these names the BMC, so a new one replaces both.
    if (!given.serial.empty() || given.bmc_mac)
      other = {.gateway_mac = other.gateway_mac, .link = other.link};
    fill_pin(pin, std::exchange(other, Pin{}));
  }
  std::erase_if(state.pins, [](const Pin& other) { return other.is_empty(); });
  state.pins.push_back(pin);
  return {
      .name = "unit-assigned",
      .message = fmt::format("unit {} is pinned{}", pin.unit, unseen_parts(given, state.devices)),
      .unit = pin.unit};
}

Event unassign_unit(PodService& service, const Json& in) {
  refuse_under_lock(service.state());
  const int number = numbered_unit(service, in).number;
  unpin_link(service.state(), number);
  if (std::erase_if(service.state().pins, [&](const Pin& pin) { return pin.unit == number; }) ==
          0 &&
      std::ranges::count(service.settings().units, number, &Pin::unit) > 0) {
    refuse_for_settings(service, number);
  }
  std::erase_if(service.state().pins, [](const Pin& pin) { return pin.is_empty(); });
  return {.name = "unit-unassigned",
          .message = fmt::format("unit {} now follows the evidence", number),
          .unit = number};
}

Event replace_unit(PodService& service, const Json& in) {
  State& state = service.state();
  refuse_under_lock(state);
  Unit& unit = numbered_unit(service, in);
  const auto answers = [&](const std::optional<Member>& part) {
    const Device* device = device_of(part, state.devices);
    return device != nullptr && device->state != PartState::down;
  };
  if (answers(unit.bmc) || answers(unit.gateway)) {
    throw Error(fmt::format("unit {}'s {} still answers", unit.number,
                            answers(unit.bmc) ? "BMC" : "gateway"),
                "check the number; unplug the old machine before you replace it");
  }
  if (!service.network().can_judge_silence()) {
    throw Error(
        "the management link is down, or has only just come up, so every machine may seem silent",
        "see `gcctl status`, and try again");
  }
  for (const Pin& pin : service.settings().units) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    const auto is_old = [&](const std::optional<Mac>& mac) {
      return mac && unit.has(*mac) && state.devices.contains(*mac);
    };
    if (is_old(pin.bmc_mac) || is_old(pin.gateway_mac) ||
        (bmc != nullptr && same_machine(bmc->serial, pin.serial))) {
      refuse_for_settings(service, unit.number);
    }
  }
  if (const auto address = forget_part(state, unit.bmc)) unit.bmc_bequest = address;
  if (const auto address = forget_part(state, unit.gateway)) unit.gateway_bequest = address;
  unit.home_link.clear();
  unit.disabled = false;
  std::erase_if(state.pins, [&](const Pin& pin) { return pin.unit == unit.number; });
  return {
      .name = "unit-replaced",
      .message = fmt::format("unit {}'s number, addresses and port go to the new machine on its "
                             "cable",
                             unit.number),
      .unit = unit.number};
}

Event set_unit_enabled(PodService& service, const Json& in) {
  Unit& unit = numbered_unit(service, in);
  unit.disabled = member(in, "enabled") == false;
  const char* word = unit.disabled ? "disabled" : "enabled";
  return {.name = fmt::format("unit-{}", word),
          .message = fmt::format("unit {} is {}", unit.number, word),
          .unit = unit.number};
}

Event trust(PodService& service, const Json& in) {
  const auto parts = find_parts(service.state(), string_member(in, "target"));
  std::vector<std::string> accepted;
  for (const Mac& mac : parts) {
    Device& device = service.state().devices.at(mac);
    const auto note = [&](const std::string& what) {
      accepted.push_back(fmt::format("the {} {}{}", noun_for(device.role), mac, what));
    };
    if (!std::exchange(device.admitted, true)) note("");
    if (!device.seen_certificate.empty() && device.seen_certificate != device.certificate) {
      device.certificate = device.seen_certificate;
      note(" with the certificate " + device.certificate);
    }
    if (!device.seen_ssh_key.empty()) {
      device.ssh_key = std::exchange(device.seen_ssh_key, "");
      note(" with its new SSH key");
    }
  }
  return {.name = "trusted",
          .message = accepted.empty() ? "there was nothing new to trust"
                                      : "now trusted: " + join(accepted, "; "),
          .mac = parts.front()};
}

Event offer_host_key(PodService& service, const Json& in) {
  const Mac mac = find_parts(service.state(), read_mac(string_member(in, "mac")).str()).front();
  const std::string key = string_member(in, "key");
  constexpr size_t longest = 4096;
  if (split(key, ' ').size() != 2 || printable(key, longest) != key) {
    throw Error(ErrorKind::invalid_argument, "that is not an SSH key",
                "give its type and its base64");
  }
  Device& device = service.state().devices.at(mac);
  lapse_repins(service.state(), Clock::now());
  if (device.ssh_key.empty()) device.ssh_key = key;
  const bool repins = key != device.ssh_key && std::exchange(device.may_repin_ssh_key, false);
  if (repins) device.ssh_key = key;
  device.seen_ssh_key = key == device.ssh_key ? "" : key;
  const char* outcome = key == device.ssh_key ? "is pinned" : "has changed";
  return {.name = repins ? "repinned" : "ssh-key",
          .message = fmt::format("the SSH key of the {} {} {}", noun_for(device.role), mac,
                                 repins ? "is pinned anew, after maintenance" : outcome),
          .mac = mac};
}

Event forget_lease(PodService& service, const Json& in) {
  State& state = service.state();
  const Mac mac = read_mac(string_member(in, "mac"));
  auto* holder = find_where(state.bindings, [&](const auto& e) { return e.second.contains(mac); });
  if (holder == nullptr) {
    throw Error(ErrorKind::not_found, fmt::format("{} has no binding", mac),
                "`gcctl leases` lists those that do");
  }
  auto& [link, bindings] = *holder;
  const Ipv4 address = bindings.at(mac).address;
  if (service.network().is_alive(link, mac)) {
    throw Error(fmt::format("{} is still using {}", mac, address),
                "unplug it or power it off first; an address in use is never handed out");
  }
  if (const Unit* unit = unit_with(state.roster, mac)) {
    throw Error(fmt::format("{} is part of unit {}", mac, unit->number),
                fmt::format("if that machine has gone for good, run `gcctl unit replace {}`",
                            unit->number));
  }
  bindings.erase(mac);
  return {.name = "lease-forgotten",
          .message = fmt::format("{} is forgotten, and {} is free", mac, address),
          .link = link,
          .mac = mac,
          .address = address};
}

}  // namespace gcipu
