#pragma once

#include <optional>
#include <string>

#include "common/api/enums.hpp"
#include "common/net/address.hpp"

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

/// An event's message for anyone but an admin. A command that was run on a machine may hold a
/// secret, so its text, which follows the first colon, is left out.
inline std::string public_message(const std::string& name, const std::string& message,
                                  const std::string& user) {
  if (name != "command") return message;
  return message.substr(0, message.find(':')) + " (asked by " + user + ")";
}

inline Event for_anyone(Event event) {
  event.message = public_message(event.name, event.message, event.user);
  return event;
}

}  // namespace gcipu
