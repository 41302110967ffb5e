#include "daemon/model/machines/logins.hpp"

#include <openssl/evp.h>

#include "common/text/text.hpp"

namespace gcipu {
namespace {

std::optional<Login> entry_for(const Credentials& credentials, int key, std::optional<Role> role) {
  const MachineLogins* entry = find_value(credentials.units, key);
  if (entry == nullptr || !role) return std::nullopt;
  return role == Role::bmc ? entry->bmc : entry->gateway;
}

}  // namespace

void assign_logins(State& state, const Credentials& credentials, const std::vector<Pin>& pins,
                   LoginTags& tags) {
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
    const std::string tag = entry ? tags.of(entry->username, entry->password) : "";
    if (device.credentials.tag.empty()) device.credentials.tag = tag;
    // An entry stays until its tag can show an edit. The daemon sends it to no BMC meanwhile.
    if (entry && !is_unsettled && (tag.empty() || tag == device.credentials.tag)) {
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
    device.credentials = {number, tags.of(entry->username, entry->password)};
  }
}

std::string login_tag(const Login& login, const std::string& salt) {
  constexpr int rounds = 20000;
  const std::string secret = login.username + ":" + login.password;
  std::array<uint8_t, 16> key{};
  PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()),
                    reinterpret_cast<const uint8_t*>(salt.data()), static_cast<int>(salt.size()),
                    rounds, EVP_sha256(), key.size(), key.data());
  return to_hex(key);
}

std::string LoginTags::of(const std::string& username, const std::string& password) {
  // This is twice what a pod can have in use: two entries and two BMC passwords for each unit.
  constexpr size_t most_remembered = size_t{8} * max_units;
  const Login login{username, password};
  if (const std::string* tag = find_value(tags_, login)) return *tag;
  if (tags_.size() >= most_remembered) tags_.clear();
  tags_.emplace(login, "");
  waiting_.push_back(login);
  ask_for_next();
  return {};
}

void LoginTags::hurry(const Login& login) {
  for (const std::string& password : {login.new_password, login.password}) {
    if (!password.empty() && of(login.username, password).empty())
      waiting_.push_front({login.username, password});
  }
}

void LoginTags::take(const input::LoginTagged& tagged) {
  tags_[tagged.login] = tagged.tag;
  is_asking_ = false;
  ask_for_next();
  outbox_.changed();
}

void LoginTags::ask_for_next() {
  for (; !is_asking_ && !waiting_.empty(); waiting_.pop_front()) {
    is_asking_ = value_or_empty(tags_, waiting_.front()).empty();
    if (is_asking_) outbox_.emit(effect::TagLogin{waiting_.front(), state_.salt});
  }
}

}  // namespace gcipu
