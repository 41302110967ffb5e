#pragma once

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

class Remote;

/// Runs a command on a part, or on this host.
using Shell = std::function<Finished(Remote& part, const std::string& command,
                                     std::chrono::seconds limit, const std::string& input)>;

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

  /// If this is set, it is shown each command of the profile that has run.
  std::function<void(const Printout&)> witness;

  bool is_this_host() const { return !unit && address.empty() && answers; }

  /// Throws Error if ssh itself fails. The command's own failure is in the result.
  Finished run(const std::string& command, std::chrono::seconds limit,
               const std::string& input = {}) {
    return shell_(*this, command, limit, input);
  }
  /// This is the real Shell.
  Finished execute(const std::string& command, std::chrono::seconds limit,
                   const std::string& input);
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
  /// Throws Error if no password is on file for the part.
  void require_password() const;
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
  std::shared_ptr<Client> daemon_;
  Shell shell_;
  SshTarget target_;
  /// This is not set for a stranger, and is empty before first contact.
  std::optional<std::string> known_key_;
};

}  // namespace gcipu
