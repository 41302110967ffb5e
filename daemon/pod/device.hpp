#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/address.hpp"
#include "common/clock.hpp"

namespace gcipu {

enum class Role { unknown, bmc, gateway };

/// `booting`: it answers ARP, but its service does not answer yet.
enum class PartState { down, booting, up };

/// How the last attempt to read a BMC ended, or why none was made.
enum class LoginState {
  untried,
  ok,
  no_password,
  refused,
  must_change_password,
  certificate_changed,
  stranger,
  /// Its logins got no answer, so the password may be right.
  unanswered,
};

/// Empty for Role::unknown.
const char* name_of(Role role);
const char* name_of(PartState state);
const char* name_of(LoginState state);
/// For a sentence: "BMC", "gateway" or "device".
const char* noun_for(Role role);

/// What is stored about one MAC on the management link.
struct DeviceRecord {
  Role role = Role::unknown;
  /// A BMC's own serial, or the BMC's serial that a gateway's metrics were found to name.
  std::string serial;
  std::string serial_source;
  std::string firmware;
  /// One of the pod's own. A stranger gets neither a password nor a long lease.
  bool admitted = false;
  /// The SHA-256 of the certificate pinned at first contact.
  std::string certificate;
  /// Its SSH host key, pinned when one of the tools first met it.
  std::string ssh_key;
  /// Failed logins with the password that `login_tag` stands for.
  int failed_logins = 0;
  std::string login_tag;
  /// The last of those got no answer.
  bool login_unanswered = false;
  /// The key under "units" in the credentials that this part has taken for its own, or 0, and the
  /// tag of the login that was there. It keeps that entry when it is renumbered.
  int credentials_key = 0;
  std::string credentials_tag;
  bool must_change_password = false;
  /// The RDMA link on which a gateway last answered for its management address.
  std::string cable;
  /// On a BMC: the log of a firmware write that has not been verified, and whether it may still
  /// run.
  std::string write_log;
  bool is_being_written = false;
  /// An upgrade or a reset of ours has allowed one change of each.
  bool may_repin_certificate = false;
  bool may_repin_ssh_key = false;

  bool operator==(const DeviceRecord&) const = default;
};

struct Device : DeviceRecord {
  Ipv4 address;
  PartState state = PartState::down;
  LoginState login = LoginState::untried;
  /// Something, such as a new password, has called for a check that has not ended yet.
  bool awaits_check = false;
  /// Its inventory has been read to the end, whether or not that gave a serial.
  bool has_been_read = false;
  /// The certificate that it presents now.
  std::string seen_certificate;
  /// A different SSH key that a tool was shown.
  std::string seen_ssh_key;
  /// "on", "off", or empty if unknown.
  std::string power;
  /// The values among a gateway's metric labels that could be a serial.
  std::vector<std::string> labels;
  /// What was wrong with its last answer, already escaped.
  std::string trouble;
  /// Who made it, if it serves Redfish and is plainly not one of our machines. Already escaped.
  std::string foreign_maker;
  /// Another device answers at its address.
  bool has_rival = false;
  /// The certificate of a second BMC that answers in turn with it, under the same MAC.
  std::string twin_certificate;
  /// When the leave to re-pin lapses.
  Time repin_until = long_ago;

  /// What is sent to its address may reach something else.
  bool is_ambiguous() const { return has_rival || !twin_certificate.empty(); }
  bool operator==(const Device&) const = default;
};

/// How long after a write or a reset a part may come back with new keys.
inline constexpr auto repin_time = std::chrono::minutes(30);

using Devices = std::map<Mac, Device>;

}  // namespace gcipu
