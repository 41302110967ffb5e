#include "daemon/model/machines/lookup.hpp"

#include "common/base/error.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "daemon/model/machines/mismatches.hpp"

namespace gcipu {

bool has_serial(const Devices& devices, std::string_view serial) {
  return std::ranges::any_of(devices, [&](const auto& entry) {
    return same_machine(entry.second.identity.serial, serial);
  });
}

BySerial devices_by_serial(const Devices& devices, Role role) {
  BySerial found;
  for (const auto& [mac, device] : devices) {
    if (device.role == role && !device.identity.serial.empty())
      found[chassis_form(device.identity.serial)].push_back(mac);
  }
  return found;
}

std::optional<Mac> only_one(const BySerial& devices, const std::string& serial) {
  const auto* macs = find_value(devices, chassis_form(serial));
  return macs != nullptr && macs->size() == 1 ? std::optional(macs->front()) : std::nullopt;
}

const Unit& find_unit(const State& state, const std::string& name) {
  const std::string_view wanted = trim(name);
  const auto is_that_machine = [&](const Unit& unit) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    return bmc != nullptr && same_machine(bmc->identity.serial, wanted);
  };
  const Unit* unit = find_sorted(state.units, &Unit::number, parse_integer(wanted).value_or(0));
  if (unit != nullptr) return *unit;
  if (std::ranges::count_if(state.units, is_that_machine) > 1) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("more than one unit has the serial {}", printable(wanted)),
                "give the unit's number");
  }
  unit = find_where(state.units, is_that_machine);
  if (unit == nullptr) {
    throw Error(ErrorKind::not_found, fmt::format("there is no unit \"{}\"", printable(wanted)),
                "give a number or a serial that `gcctl status` shows");
  }
  return *unit;
}

std::string read_label(const std::string& text, const char* key) {
  if (!text.empty() && is_plain_text(text)) return text;
  throw Error(ErrorKind::invalid_argument, fmt::format("the {} is not a short line of text", key),
              "give 1 to 120 printable characters");
}

std::set<int> find_numbers(const State& state, const std::vector<int>& units) {
  std::set<int> numbers(units.begin(), units.end());
  for (const int number : numbers) find_unit(state, std::to_string(number));
  return numbers;
}

std::vector<Mac> find_parts(const State& state, const std::string& target) {
  std::vector<Mac> parts;
  // A serial of twelve digits reads as a MAC too.
  const auto mac = Mac::parse(trim(target));
  if (mac && !has_serial(state.devices, trim(target))) {
    parts.push_back(*mac);
  } else {
    const Unit& unit = find_unit(state, target);
    for (const auto& part : {unit.bmc, unit.gateway}) {
      if (part) parts.push_back(part->mac);
    }
  }
  std::erase_if(parts, [&](const Mac& part) {
    return !state.devices.contains(part) || !state.devices.at(part).role;
  });
  if (parts.empty()) {
    throw Error(ErrorKind::not_found,
                fmt::format("no BMC or gateway is known for \"{}\"", printable(target)),
                "give a unit or a MAC that `gcctl status` shows");
  }
  return parts;
}

Mac find_bmc(const State& state, const std::string& target) {
  const std::vector<Mac> parts = find_parts(state, target);
  const Mac first = parts.front();
  if (const auto mismatch = parts.size() > 1
                                ? Mismatches(state.devices).between(first, parts.back())
                                : std::nullopt) {
    throw Error("that unit is not one machine, so its BMC may be another's: " + *mismatch,
                "follow the warning in `gcctl status`");
  }
  if (state.devices.at(first).role == Role::bmc) return first;
  throw Error("that machine's BMC is not known", "`gcctl status` says how to join it to its unit");
}

}  // namespace gcipu
