#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/settings/credentials.hpp"
#include "ctl/base/client/selection.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/machines/profile.hpp"
#include "ctl/machines/ssh/ssh_command.hpp"

namespace gcipu {

/// What a machine printed for a command of the profile.
struct Printout {
  std::string who;
  std::string key;
  std::string command;
  Finished finished;

  /// Throws Error with the command and all that it printed.
  [[noreturn]] void reject(const std::string& why) const;
};

/// A caller must not retry after this, or the account may be locked.
class PasswordRefused : public Error {
 public:
  using Error::Error;
};

/// A BMC or a gateway, over OpenSSH. The daemon remembers its host key at first contact, and no
/// password is sent unless it presents that key.
class Remote {
 public:
  /// The part's name in messages, such as "unit 2's gateway".
  std::string name;
  std::optional<int> unit;
  std::string mac;
  std::string address;
  bool answers = false;
  /// The number under which "units" in the credentials would have this part's login.
  std::optional<int> credentials_key;

  /// Runs commands on this host itself, as the caller.
  static Remote this_host();
  bool is_this_host() const { return !unit && address.empty() && answers; }

  /// Throws Error if ssh itself fails. The command's own failure is in the result.
  Finished run(const std::string& command, std::chrono::seconds limit,
               const std::string& input = {});
  /// Runs an entry of the profile, whether it succeeds or not.
  Printout attempt(const std::string& key, const Blanks& blanks = {},
                   std::chrono::seconds limit = std::chrono::seconds(60));
  /// Does the same, but throws Error unless the command succeeds.
  Printout ask(const std::string& key, const Blanks& blanks = {},
               std::chrono::seconds limit = std::chrono::seconds(60));
  /// Whether the part would let in the holder of this key.
  bool accepts_key(const std::string& public_key);
  /// Returns the exit status of the shell, or of `command` if one is given.
  int open_shell(const Words& command);
  /// Shows the daemon the key that the part presents now, and sends no password. Returns whether
  /// the daemon has accepted a new key, as it does at first contact and once after maintenance.
  bool refresh_key();
  const Login& login() const { return target_.login; }
  /// If a change of password was cut short, this first finds out which of the two the part has.
  const Login& working_login();
  /// Whether this password logs in, with no help from a key.
  bool accepts_password(const std::string& password);
  /// Has a gateway take a new password. It does not prove that it works.
  void change_password(const std::string& password);
  bool is_stranger() const { return !known_key_; }
  /// Puts a shell, or a command, into the daemon's history.
  void record_access(const std::string& command) const;

 private:
  friend class Rack;

  /// Returns the known key, or throws Error if the part may not be sent the password.
  std::string trusted_key();
  std::string presented_key() const;
  Finished run_over_ssh(const SshTarget& target, const Words& options, const std::string& command,
                        std::chrono::seconds limit, const std::string& input);
  /// Runs an entry of the profile, with `secret` on its input after any password for sudo.
  Printout attempt_with(const std::string& secret, const std::string& key, const Blanks& blanks,
                        std::chrono::seconds limit);

  api::Role role_{};
  std::string socket_;
  SshTarget target_;
  /// This is not set for a stranger, and is empty before first contact.
  std::optional<std::string> known_key_;
};

/// It is empty for a caller who may not read the file.
Credentials readable_credentials();

/// The pod's machines, as the daemon at `socket` knows them now.
class Rack {
 public:
  Rack(std::string socket, Credentials credentials);

  static Rack as_caller(const std::string& socket) { return {socket, readable_credentials()}; }

  const std::string& socket() const { return socket_; }
  const api::Status& status() const { return status_; }
  /// Asks the daemon again.
  Rack refreshed() const { return {socket_, credentials_}; }
  std::unique_ptr<Client> daemon() const { return client_for(socket_); }
  /// The unit's BMC or gateway.
  Remote part_of(const api::Unit& unit, api::Role role) const;
  Remote unassigned(const api::Unassigned& device) const;

 private:
  Remote make(const api::Part& part, api::Role role, std::optional<int> unit) const;

  std::string socket_;
  Credentials credentials_;
  api::Status status_;
  std::vector<api::HostKey> keys_;
};

/// Throws Error if the maintenance lock is held.
void require_unlocked(const api::Status& status);

}  // namespace gcipu
