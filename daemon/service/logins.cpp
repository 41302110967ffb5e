#include "daemon/service/logins.hpp"

#include <set>

#include "common/containers.hpp"
#include "daemon/discovery/digest.hpp"

namespace gcipu {
namespace {

std::optional<Login> entry_for(const Credentials& credentials, int key, Role role) {
  const MachineLogins* entry = find_value(credentials.units, key);
  if (entry == nullptr || role == Role::unknown) return std::nullopt;
  return role == Role::bmc ? entry->bmc : entry->gateway;
}

int number_of(const Mac& mac, const Roster& roster, const std::vector<Pin>& pins) {
  if (const Unit* unit = unit_with(roster, mac)) return unit->number;
  const Pin* pin = find_where(pins, [&](const Pin& p) { return p.bmc_mac == mac; });
  return pin != nullptr ? pin->unit : 0;
}

}  // namespace

void assign_logins(State& state, const Credentials& credentials, const std::vector<Pin>& pins) {
  std::set<std::pair<Role, int>> taken;
  for (auto& [mac, device] : state.devices) {
    const auto entry = entry_for(credentials, device.credentials_key, device.role);
    // Until its unit has been ready, its number is too unsure to hold it to.
    const Unit* unit = unit_with(state.roster, mac);
    const bool is_unsettled = unit != nullptr && unit->home_link.empty();
    if (entry && !is_unsettled && login_tag(*entry, state.salt) == device.credentials_tag) {
      taken.emplace(device.role, device.credentials_key);
    } else {
      device.credentials_key = 0;
      device.credentials_tag.clear();
    }
  }
  for (auto& [mac, device] : state.devices) {
    const int number = number_of(mac, state.roster, pins);
    const auto entry = entry_for(credentials, number, device.role);
    if (!entry || taken.contains({device.role, number})) continue;
    device.credentials_key = number;
    device.credentials_tag = login_tag(*entry, state.salt);
  }
}

std::optional<Login> login_of(const Device& device, const Credentials& credentials) {
  return device.role == Role::bmc ? credentials.bmc_login(device.credentials_key)
                                  : credentials.gateway_login(device.credentials_key);
}

}  // namespace gcipu
