#pragma once

#include <string>

#include "common/credentials.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {

/// Where one ssh goes, and what it may trust and tell.
struct SshTarget {
  /// The daemon's socket.
  std::string control_path;
  std::string link;
  std::string address;
  Login login;
  /// Its type and its text. Empty before first contact.
  std::string host_key;
};

/// One run of the host's ssh, with only what OpenSSH 7.2 has. It reads none of the user's settings.
/// The password and the known key are files in memory, which last as long as this does.
class SshCommand {
 public:
  /// `options` are as in ssh_config(5), and outrank ours.
  SshCommand(const SshTarget& target, const Words& options);

  /// With ssh's own messages kept apart from the machine's, in messages().
  Command logged(const std::string& remote_command) const;
  Command on_terminal(const Words& remote_command) const;

  std::string messages() const;
  /// The key that it has learnt, or was given.
  std::string host_key() const;

 private:
  Fd known_hosts_;
  Fd password_;
  Fd log_;
  std::string address_;
  Command command_;
};

/// Asks for the pinned kind of key first, so that a machine with several shows the one that we
/// know.
std::string host_key_option(const std::string& pinned_key);

/// ssh closes the descriptors that it inherits, so it is given ours by path.
std::string path_for_ssh(const Fd& file);

}  // namespace gcipu
