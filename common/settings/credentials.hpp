#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/enums.hpp"
#include "common/net/address.hpp"

namespace gcipu {

inline constexpr const char* default_bmc_user = "root";
inline constexpr const char* default_gateway_user = "itadmin";

struct Login {
  std::string username;
  std::string password;
  /// This is set while the password is being changed. The machine then has one of the two.
  std::string new_password;

  auto operator<=>(const Login&) const = default;
};

struct MachineLogins {
  std::optional<Login> bmc;
  std::optional<Login> gateway;

  bool operator==(const MachineLogins&) const = default;
};

struct Credentials {
  MachineLogins shared;
  std::map<int, MachineLogins> units;
  /// The logins that `rack_tool password rotate` has set. They outrank the others.
  std::map<Mac, Login> parts;
  /// If set, `units` names whichever machines have those numbers now, as a command line does.
  bool is_by_number = false;

  /// The unit's own logins where it has them, and else the shared ones.
  MachineLogins of_unit(std::optional<int> unit) const;
  /// The login of a BMC or a gateway, whose entry in `units` would be under `unit`.
  std::optional<Login> of_part(const Mac& mac, api::Role role, std::optional<int> unit) const;
  /// Every password, for hiding them in a text.
  std::vector<std::string> passwords() const;
  bool operator==(const Credentials&) const = default;
};

/// No error quotes a value from the file.
Credentials parse_credentials(const std::string& file_name, std::string_view bytes);

/// A missing file holds no logins.
Credentials load_credentials(const std::string& path);

}  // namespace gcipu
