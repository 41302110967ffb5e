#include <algorithm>

#include "common/serial.hpp"
#include "common/text.hpp"
#include "daemon/methods/methods.hpp"

namespace gcipu {

Unit& find_unit(State& state, const std::string& name) {
  const std::string_view wanted = trim(name);
  const auto has_serial = [&](const Unit& unit) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    return bmc != nullptr && same_machine(bmc->serial, wanted);
  };
  Unit* unit =
      find_where(state.roster, [&](const Unit& u) { return parse_integer(wanted) == u.number; });
  if (unit != nullptr) return *unit;
  if (std::ranges::count_if(state.roster, has_serial) > 1) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("more than one unit has the serial {}", printable(wanted)),
                "give the unit's number");
  }
  unit = find_where(state.roster, has_serial);
  if (unit == nullptr) {
    throw Error(ErrorKind::not_found, fmt::format("there is no unit \"{}\"", printable(wanted)),
                "give a number or a serial that `gcctl status` shows");
  }
  return *unit;
}

Unit& numbered_unit(PodService& service, const Json& in) {
  return find_unit(service.state(), to_text(member(in, "unit")));
}

std::vector<Mac> find_parts(State& state, const std::string& target) {
  std::vector<Mac> parts;
  // A serial of twelve digits reads as a MAC too.
  const auto mac = Mac::parse(trim(target));
  const auto has_serial = [&](const auto& entry) {
    return same_machine(entry.second.serial, trim(target));
  };
  if (mac && std::ranges::none_of(state.devices, has_serial)) {
    parts.push_back(*mac);
  } else {
    const Unit& unit = find_unit(state, target);
    for (const auto& part : {unit.bmc, unit.gateway}) {
      if (part) parts.push_back(part->mac);
    }
  }
  std::erase_if(parts, [&](const Mac& part) {
    return !state.devices.contains(part) || state.devices.at(part).role == Role::unknown;
  });
  if (parts.empty()) {
    throw Error(ErrorKind::not_found,
                fmt::format("no BMC or gateway is known for \"{}\"", printable(target)),
                "give a unit or a MAC that `gcctl status` shows");
  }
  return parts;
}

Mac find_bmc(State& state, const std::string& target) {
  const Mac first = find_parts(state, target).front();
  if (state.devices.at(first).role == Role::bmc) return first;
  throw Error("that machine's BMC is not known", "`gcctl status` says how to join it to its unit");
}

}  // namespace gcipu
