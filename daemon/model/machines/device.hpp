#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/api/enums.hpp"
#include "common/base/clock.hpp"
#include "common/net/address.hpp"

namespace gcipu {

using api::LoginState;
using api::PartState;
using api::Power;
using api::Role;

/// Where a device is, and whether it answers. Nothing here is stored.
struct Presence {
  Ipv4 address;
  /// A part is `booting` while it answers ARP and its service does not answer yet.
  PartState state = PartState::down;
  /// Another device answers at the same address.
  bool has_rival = false;

  bool operator==(const Presence&) const = default;
};

/// What a device has shown about the machine that it belongs to.
struct Identity {
  /// A BMC's own serial, or the BMC's serial that a gateway's metrics name.
  std::string serial;
  std::string serial_source;
  std::string firmware;
  /// The RDMA link on which a gateway last answered for its management address.
  std::string cable;
  /// In a switched pod, the MAC from which a gateway answered on the RDMA link.
  std::optional<Mac> rnic;
  /// A gateway has been asked there for some time, and has never answered.
  bool is_silent_on_rdma = false;

  // The rest is not stored.
  /// A BMC's inventory has been read to the end, whether or not it gave a serial.
  bool has_been_read = false;
  /// The values among a gateway's metric labels that could be a serial.
  std::vector<std::string> labels;
  /// The escaped name of its maker, if it serves Redfish and is plainly not one of our machines.
  std::string foreign_maker;
  /// A BMC has shown no serial, and its chassis names a maker that is not ours.
  bool has_foreign_chassis = false;

  bool operator==(const Identity&) const = default;
};

/// A certificate or an SSH host key, which is trusted on first use.
struct KnownKey {
  std::string known;
  /// The one that the device showed last. It is stored only for an SSH key that has changed.
  std::string seen;
  /// An upgrade or a reset of ours has allowed it to change once.
  bool may_change = false;

  bool has_changed() const { return !seen.empty() && seen != known; }
  /// Records a key that the device showed. Returns whether that used up an allowed change.
  bool see(const std::string& key) {
    seen = key;
    const bool is_renewed = !known.empty() && known != key && std::exchange(may_change, false);
    if (known.empty() || is_renewed) known = key;
    return is_renewed;
  }
  bool operator==(const KnownKey&) const = default;
};

/// After a firmware write or a reset, a part has this long to come back with new keys.
inline constexpr auto key_change_time = std::chrono::minutes(30);

/// Whether a device may be sent a password.
struct Trust {
  /// It is one of the pod's own. A stranger gets neither a password nor a long lease.
  bool admitted = false;
  /// A certificate is known by its SHA-256.
  KnownKey certificate;
  KnownKey ssh_key;

  /// This is not stored.
  Time keys_may_change_until = long_ago;
  /// The certificate of a second BMC that answers in turn with this one, under the same MAC.
  std::string twin_certificate;

  bool operator==(const Trust&) const = default;
};

/// How logins to a BMC have gone. Most of it is stored, so that a restart wins no further try.
struct LoginHistory {
  /// Stands for the login that was tried last. See login_tag().
  std::string tag;
  int failures = 0;
  bool last_was_unanswered = false;
  bool must_change_password = false;
  /// This is not stored.
  LoginState state = LoginState::untried;

  bool operator==(const LoginHistory&) const = default;
};

/// The entry under "units" in the credentials that a part keeps, even if it is renumbered.
struct CredentialsEntry {
  /// It is 0 if the part uses the shared login.
  int key = 0;
  /// Stands for the login that was in the entry.
  std::string tag;

  bool operator==(const CredentialsEntry&) const = default;
};

/// A write of a machine's firmware that has not been verified. It is recorded on the BMC.
struct FirmwareWrite {
  /// The path of the writer's log. It is empty if there is no such write.
  std::string log;
  bool is_running = false;

  bool operator==(const FirmwareWrite&) const = default;
};

/// What the latest probe found. Nothing here is stored.
struct Reading {
  std::optional<Power> power;
  /// As the BMC last gave it, or else as we last set it.
  std::optional<bool> locator_lit;
  /// What was wrong with the last answer, already escaped.
  std::string trouble;
  /// Something, such as a new password, has called for a check that has not ended yet.
  bool is_awaited = false;
  /// How many seconds a BMC's clock is ahead of the host's.
  std::optional<int64_t> clock_error;

  bool operator==(const Reading&) const = default;
};

/// Anything with a binding on the management link: a BMC, a gateway, or something else.
struct Device {
  std::optional<Role> role;
  Presence presence;
  Identity identity;
  Trust trust;
  LoginHistory login;
  CredentialsEntry credentials;
  FirmwareWrite write;
  Reading reading;

  bool is_down() const { return presence.state == PartState::down; }
  bool is_up() const { return presence.state == PartState::up; }
  std::optional<bool> locator_lit() const { return is_up() ? reading.locator_lit : std::nullopt; }
  /// What is sent to its address may reach another device.
  bool is_ambiguous() const { return presence.has_rival || !trust.twin_certificate.empty(); }
  bool operator==(const Device&) const = default;
};

using Devices = std::map<Mac, Device>;

/// A machine's RDMA NIC. It runs no service of its own, so its binding is all that is stored.
struct Rnic {
  Mac mac;
  /// The RDMA link on which it has its binding.
  std::string cable;
  Presence presence;
};

}  // namespace gcipu
