#include "daemon/model/commands/commands.hpp"

#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "daemon/model/machines/lookup.hpp"

namespace gcipu {
namespace {

/// Returns the address that it had.
std::optional<Ipv4> forget_part(State& state, std::optional<Part>& part) {
  if (!part) return std::nullopt;
  const Mac mac = std::exchange(part, std::nullopt)->mac;
  state.devices.erase(mac);
  const auto binding = state.management_bindings().extract(mac);
  return binding ? std::optional(binding.mapped().address) : std::nullopt;
}

}  // namespace

Unit& Commands::numbered_unit(int number) const {
  const Unit& unit = find_unit(state, std::to_string(number));
  return state.units.at(static_cast<size_t>(&unit - state.units.data()));
}

void Commands::refuse_for_settings(int unit) const {
  throw Error(fmt::format("{} pins unit {} otherwise", paths.settings, unit),
              "change \"units\" there, and run `gcctl reload`");
}

Mac Commands::read_mac(const std::string& text) {
  const auto mac = Mac::parse(trim(text));
  if (mac && mac->is_unicast()) return *mac;
  throw Error(ErrorKind::invalid_argument, fmt::format("\"{}\" is not a MAC", printable(text)),
              "write it like 70:69:79:20:01:2a");
}

Event Commands::operator()(const api::SetUnitEnabled& command) const {
  Unit& unit = numbered_unit(command.unit);
  unit.disabled = !command.enabled;
  outbox.changed_units({unit.number});
  if (command.enabled) {
    unit.disabled_reason.clear();
    std::erase_if(state.repairs, [&](const api::Repair& one) { return one.unit == unit.number; });
    probation.pardon(shown_unit(unit.number));
    ipus.forget_errors(shown_unit(unit.number));
  }
  const char* word = unit.disabled ? "disabled" : "enabled";
  return {.name = fmt::format("unit-{}", word),
          .message = fmt::format("unit {} is {}", unit.number, word),
          .unit = unit.number};
}

Event Commands::operator()(const api::DisableUnit& command) const {
  constexpr size_t longest_reason = 256;
  if (!is_plain_text(command.reason, longest_reason)) {
    throw Error(ErrorKind::invalid_argument, "that reason is not plain text, or is too long",
                fmt::format("give up to {} printable characters, in UTF-8", longest_reason));
  }
  Event done = (*this)(api::SetUnitEnabled{command.unit, false});
  const std::string& reason = numbered_unit(command.unit).disabled_reason = trim(command.reason);
  if (!reason.empty()) done.message += ": " + reason;
  return done;
}

/// It changes no state, and a command on every machine brings one for each, so nothing is assessed.
void Commands::operator()(const api::RecordAccess& command) const {
  const int unit = numbered_unit(command.unit).number;
  const auto role = parse_enum<Role>(command.part);
  if (role != Role::bmc && role != Role::gateway)
    throw Error(ErrorKind::invalid_argument, "that is no part with a shell", "give bmc or gateway");
  const std::string place = fmt::format("unit {}'s {}", unit, noun_for(role));
  std::string line = command.command.value_or("");
  for (const std::string& password : credentials.passwords()) blot_out(line, password);
  const std::string message = line.empty()
                                  ? "a shell on " + place
                                  : fmt::format("a command on {}: {}", place, legible(line, 200));
  outbox.log_change({.name = line.empty() ? "shell" : "command", .message = message, .unit = unit},
                    call.user);
  outbox.emit(effect::Answer{call.request, message});
}

Event Commands::operator()(const api::ReplaceUnit& command) const {
  Unit& unit = numbered_unit(command.unit);
  const auto answers = [&](const std::optional<Part>& part) {
    const Device* device = device_of(part, state.devices);
    return device != nullptr && !device->is_down();
  };
  if (answers(unit.bmc) || answers(unit.gateway)) {
    throw Error(fmt::format("unit {}'s {} still answers", unit.number,
                            answers(unit.bmc) ? "BMC" : "gateway"),
                "check the number; unplug the old machine before you replace it");
  }
  if (!network.can_judge_silence()) {
    throw Error(
        "the management link is down, or has only just come up, so every machine may seem silent",
        "see `gcctl status`, and try again");
  }
  const bool is_under_repair = find_by(state.repairs, &api::Repair::unit, unit.number) != nullptr;
  std::vector<Pin> retired;
  for (const Pin& pin : settings.units) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    const auto is_old = [&](const std::optional<Mac>& mac) {
      return mac && unit.has(*mac) && state.devices.contains(*mac);
    };
    if ((pin.unit == unit.number &&
         (is_under_repair || (pin.rnic_mac && state.rnic_of(unit) != nullptr))) ||
        is_old(pin.bmc_mac) || is_old(pin.gateway_mac) ||
        (bmc != nullptr && same_machine(bmc->identity.serial, pin.serial))) {
      retired.push_back(pin);
    }
  }
  const bool is_switched = settings.is_switched();
  const auto bmc_address = forget_part(state, unit.bmc);
  const auto gateway_address = forget_part(state, unit.gateway);
  // A slot's addresses are never given to others, so they need no reserving.
  if (!is_switched && bmc_address) unit.reserved_for_bmc = bmc_address;
  if (!is_switched && gateway_address) unit.reserved_for_gateway = gateway_address;
  if (is_switched && unit.rnic) state.bindings[unit.link].erase(unit.rnic->mac);
  unit.home_link.clear();
  unit.disabled = false;
  unit.disabled_reason.clear();
  std::erase_if(state.pins, [&](const Pin& pin) { return pin.unit == unit.number; });
  append(state.retired_pins, retired);
  for (const Pin& pin : retired) {
    if (!pin.link.empty()) state.pins.push_back({.unit = pin.unit, .link = pin.link});
  }
  return {
      .name = "unit-replaced",
      .message = fmt::format(
          "unit {}'s number, addresses and port go to {}{}", unit.number,
          is_switched ? "the next machine that is assigned to it" : "the new machine on its cable",
          retired.empty() ? "" : "; the old machine's pin in the settings counts no longer"),
      .unit = unit.number};
}

Event Commands::operator()(const api::ForgetLease& command) const {
  const Mac mac = read_mac(command.mac);
  auto* holder = find_where(state.bindings, [&](const auto& e) { return e.second.contains(mac); });
  if (holder == nullptr) {
    throw Error(ErrorKind::not_found, fmt::format("{} has no binding", mac),
                "`gcctl leases` lists those that do");
  }
  auto& [link, bindings] = *holder;
  const Ipv4 address = bindings.at(mac).address;
  if (network.is_alive(link, mac)) {
    throw Error(fmt::format("{} is still using {}", mac, address),
                "unplug it or power it off first; an address in use is never handed out");
  }
  if (const Unit* unit = unit_with(state.units, mac)) {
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

Event Commands::operator()(const api::SetForwarding& command) const {
  if (command.enabled && !settings.has_pod())
    throw Error("this host has no pod, and so no port to forward", "see `gcctl status`");
  if (command.enabled && !report.status.forwarding.allowed) {
    throw Error(
        ErrorKind::not_permitted, "the settings forbid port forwarding",
        fmt::format("remove \"allow_port_forwarding\": false from {} and run `gcctl reload`",
                    paths.settings));
  }
  state.forwarding = command.enabled;
  return {.name = "forwarding",
          .message = command.enabled ? "forwarding is on" : "forwarding is off"};
}

}  // namespace gcipu
