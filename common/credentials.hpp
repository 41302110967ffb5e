#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gcipu {

inline constexpr const char* default_bmc_user = "root";
inline constexpr const char* default_gateway_user = "itadmin";

struct Login {
  std::string username;
  std::string password;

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
  /// If set, `units` names whichever machines have those numbers now, as a command line does.
  bool is_by_number = false;

  /// The unit's own logins where it has them, and else the shared ones.
  MachineLogins of_unit(std::optional<int> unit) const;
  bool operator==(const Credentials&) const = default;
};

/// No error quotes a value from the file.
Credentials parse_credentials(const std::string& file_name, std::string_view bytes);

/// A missing file holds no logins.
Credentials load_credentials(const std::string& path);

}  // namespace gcipu
