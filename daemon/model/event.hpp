#pragma once

#include <optional>
#include <string>

#include "common/address.hpp"
#include "common/api/enums.hpp"

namespace gcipu {

using api::Level;

/// The name of an event that is copied from a BMC's own log.
inline constexpr const char* bmc_log_event = "bmc-log";

/// Something that happened: one line of the log, and one reply to each watcher.
struct Event {
  Level level = Level::info;
  /// Lower-case words joined by dashes.
  std::string name;
  std::string message;
  std::string link;
  std::optional<Mac> mac;
  std::optional<Ipv4> address;
  std::optional<int> unit;
  std::string serial;
  /// Who asked for a change.
  std::string user;
};

}  // namespace gcipu
