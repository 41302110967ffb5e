#include "common/settings/credentials.hpp"

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "common/text/document.hpp"
#include "common/text/json_scan.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr size_t max_login_bytes = 256;

std::optional<Login> read_login(const std::optional<Value>& value, std::string default_username) {
  if (!value) return std::nullopt;
  Login login{std::move(default_username), value->at("password").exact_text()};
  if (const auto username = value->find("username")) {
    login.username = username->text();
    // HTTP Basic authentication ends the name at the first colon.
    if (login.username.empty() || login.username.find(':') != std::string::npos)
      username->fail("a user name cannot be empty or hold a colon");
  }
  if (login.username.size() > max_login_bytes || login.password.size() > max_login_bytes)
    value->fail(fmt::format("a name or password is limited to {} bytes", max_login_bytes));
  // An unfilled template must not use up the failed logins that a BMC allows.
  if (login.password.empty()) return std::nullopt;
  return login;
}

MachineLogins read_machine(const Value& value, const MachineLogins& shared) {
  for (const char* key : {"bmc", "gateway"}) {
    if (const auto login = value.find(key)) login->allow_keys({"username", "password"});
  }
  return {read_login(value.find("bmc"), shared.bmc ? shared.bmc->username : default_bmc_user),
          read_login(value.find("gateway"),
                     shared.gateway ? shared.gateway->username : default_gateway_user)};
}

void read_part(const Value& item, Credentials& credentials) {
  item.allow_keys({"mac", "username", "password", "new_password", "rotated"});
  auto login = read_login(item, item.at("username").text());
  if (!login) return;
  if (const auto next = item.find("new_password")) login->new_password = next->exact_text();
  if (login->new_password.size() > max_login_bytes)
    item.fail(fmt::format("a password is limited to {} bytes", max_login_bytes));
  if (!credentials.parts.emplace(item.at("mac").mac(), *login).second)
    item.fail("this MAC is given twice");
}

}  // namespace

MachineLogins Credentials::of_unit(std::optional<int> unit) const {
  const MachineLogins own = value_or_empty(units, unit.value_or(0));
  return {own.bmc ? own.bmc : shared.bmc, own.gateway ? own.gateway : shared.gateway};
}

std::optional<Login> Credentials::of_part(const Mac& mac, api::Role role,
                                          std::optional<int> unit) const {
  const bool is_given = is_by_number && units.contains(unit.value_or(0));
  if (const Login* own = find_value(parts, mac); own != nullptr && !is_given) return *own;
  return role == api::Role::bmc ? of_unit(unit).bmc : of_unit(unit).gateway;
}

std::vector<std::string> Credentials::passwords() const {
  std::vector<std::optional<Login>> logins{shared.bmc, shared.gateway};
  for (const auto& [unit, own] : units) append(logins, std::array{own.bmc, own.gateway});
  for (const auto& [mac, own] : parts) logins.emplace_back(own);
  std::vector<std::string> found;
  for (const auto& login : logins) {
    if (login) append(found, std::array{login->password, login->new_password});
  }
  std::erase(found, "");
  return found;
}

Credentials parse_credentials(const std::string& file_name, std::string_view bytes) {
  // The file is empty if `touch` or `install` made it, to be filled in later.
  if (trim(to_plain_utf8(bytes)).empty()) return {};
  const Document document(file_name, bytes, Document::Content::secret);
  const Value root = document.root();
  root.allow_keys({"bmc", "gateway", "units", "parts"});
  Credentials credentials{.shared = read_machine(root, {})};
  if (const auto units = root.find("units")) {
    for (const auto& [key, value] : units->members()) {
      const auto number = parse_integer(key).value_or(0);
      if (number < 1 || number > max_units) value.fail("expected a unit number as the key");
      value.allow_keys({"bmc", "gateway"});
      const auto logins = read_machine(value, credentials.shared);
      if (!credentials.units.emplace(static_cast<int>(number), logins).second)
        value.fail("this unit is given twice");
    }
  }
  for (const Value& item : root.items("parts")) read_part(item, credentials);
  return credentials;
}

Credentials load_credentials(const std::string& path) {
  const auto bytes =
      read_typed_file(path, fmt::format("run `chgrp gc-ipu {0} && chmod 0640 {0}`", path));
  return bytes ? parse_credentials(path, *bytes) : Credentials{};
}

}  // namespace gcipu
