#pragma once

#include <string>

#include "common/settings/credentials.hpp"
#include "ctl/base/system/process.hpp"

namespace gcipu {

/// It tells the helper the address, the link and the path of the daemon's socket, with spaces
/// between.
inline constexpr const char* target_variable = "GCIPU_SSH_TARGET";

/// Where ssh goes, and who it logs in as.
struct SshTarget {
  /// The path of the daemon's socket.
  std::string control_path;
  std::string link;
  std::string address;
  Login login;
};

/// One run of the host's ssh, with only what OpenSSH 7.2 has. It reads none of the user's settings.
/// The password and the known key are files in memory, which last as long as this does.
class SshCommand {
 public:
  /// `known_key` is the host key's type and text, or is empty before first contact. `options` are
  /// as in ssh_config(5), and outrank ours.
  SshCommand(const SshTarget& target, const std::string& known_key, Words options = {});

  /// This command keeps ssh's own messages apart from the machine's. They are in messages().
  Command logged(const std::string& remote_command) const;
  Command on_terminal(const Words& remote_command) const;

  std::string messages() const;
  /// The host key that ssh has learnt, or was given.
  std::string host_key() const;

 private:
  Fd known_hosts_;
  Fd password_;
  Fd log_;
  std::string address_;
  Command command_;
};

/// This option asks for the known key's kind first, so that a machine with several shows that one.
std::string host_key_option(const std::string& known_key);

/// ssh closes the descriptors that it inherits, so it is given ours by path.
std::string path_for_ssh(const Fd& file);

/// The helper's message starts with this when it has no connection for ssh.
inline constexpr const char* cannot_connect = "cannot connect: ";
/// This variable names the file in memory from which the helper reads the password.
inline constexpr const char* password_variable = "GCIPU_SSH_PASSWORD_FILE";

}  // namespace gcipu
