#pragma once

#include <string>
#include <vector>

#include "common/settings/settings.hpp"
#include "ctl/base/system/process.hpp"

// The rules that the pod needs in firewalld or ufw. All of this needs root.
namespace gcipu {

/// Traffic that the host must let in.
struct Inbound {
  std::string link;
  std::string protocol;
  uint16_t first_port = 0;
  uint16_t last_port = 0;
  /// If this is not set, any sender is let in.
  std::optional<Prefix> from;
};

/// One rule, in its own firewall's words.
struct Opening {
  /// "ufw", "firewalld", or "firewalld-permanent" for the copy that lasts across a reboot.
  std::string firewall;
  /// For firewalld, its zone and its rich rule. For ufw, the words after `ufw`.
  Words rule;

  /// The command that adds the rule, as an admin would type it.
  std::string command() const;
  bool is_open() const;
  void open() const;
  /// Removes the rule. This also works while the firewall is stopped, or if the rule has gone.
  void close() const;

  bool operator==(const Opening&) const = default;
};

/// Returns "firewalld" or "ufw", or an empty string if neither is running.
std::string running_firewall();

std::vector<Opening> openings_for(const std::string& firewall, const std::vector<Inbound>& traffic);

}  // namespace gcipu
