#include "daemon/model/machines/logins.hpp"

#include <openssl/evp.h>

#include "common/text.hpp"

namespace gcipu {
namespace {

std::optional<Login> entry_for(const Credentials& credentials, int key, std::optional<Role> role) {
  const MachineLogins* entry = find_value(credentials.units, key);
  if (entry == nullptr || !role) return std::nullopt;
  return role == Role::bmc ? entry->bmc : entry->gateway;
}

}  // namespace

void assign_logins(State& state, const Credentials& credentials, const std::vector<Pin>& pins) {
  if (credentials.units.empty()) {
    for (auto& [mac, device] : state.devices) device.credentials = {};
    return;
  }
  const auto placed = units_by_mac(state.units);
  std::set<std::pair<Role, int>> taken;
  for (auto& [mac, device] : state.devices) {
    const auto entry = entry_for(credentials, device.credentials.key, device.role);
    // Until its unit has been ready, the number may be wrong, so the part keeps no entry.
    const Unit* unit = value_or_empty(placed, mac);
    const bool is_unsettled = unit != nullptr && unit->home_link.empty();
    if (entry && !is_unsettled && login_tag(*entry, state.salt) == device.credentials.tag) {
      taken.emplace(*device.role, device.credentials.key);
    } else {
      device.credentials = {};
    }
  }
  for (auto& [mac, device] : state.devices) {
    const Unit* unit = value_or_empty(placed, mac);
    const Pin* pin = unit == nullptr ? find_by(pins, &Pin::bmc_mac, mac) : nullptr;
    const int number = unit != nullptr ? unit->number : pin != nullptr ? pin->unit : 0;
    const auto entry = entry_for(credentials, number, device.role);
    if (!entry || taken.contains({*device.role, number})) continue;
    device.credentials = {number, login_tag(*entry, state.salt)};
  }
}

std::string login_tag(const Login& login, const std::string& salt) {
  constexpr int rounds = 20000;
  constexpr size_t most_remembered = 2048;
  // The rounds would otherwise be run at every assessment.
  static std::map<std::string, std::string> known;
  if (known.size() > most_remembered) known.clear();
  const std::string secret = login.username + ":" + login.password;
  std::string& tag = known[salt + secret];
  if (tag.empty()) {
    std::array<uint8_t, 16> key{};
    PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()),
                      reinterpret_cast<const uint8_t*>(salt.data()), static_cast<int>(salt.size()),
                      rounds, EVP_sha256(), key.size(), key.data());
    tag = to_hex(key);
  }
  return tag;
}

}  // namespace gcipu
