#include "ctl/machines/ssh/ssh_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/net/sockets.hpp"
#include "common/net/unix_socket.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr const char* key_alias = "machine";
constexpr const char* connect_flag = "--connect-for-ssh";
/// This variable names the file in memory that holds the password.
constexpr const char* password_variable = "GCIPU_SSH_PASSWORD_FILE";

/// Hands ssh a connected socket, in the way that ProxyUseFdpass in ssh_config(5) describes.
int pass_connection(const std::string& control_path, const std::string& link, Ipv4 address) try {
  const Fd connection = connect_as_user({address, 22}, link, control_path, 5000);
  if (!connection) throw Error(errno_text(errno));
  return send_descriptors(STDOUT_FILENO, std::string(1, '\0'), {connection.get()}) ? 0 : 1;
} catch (const Error& error) {
  fmt::print(stderr, "{}{}\n", cannot_connect, error.what());
  return 1;
}

}  // namespace

// ssh-rsa is all that Dropbear has before 2020.79, and OpenSSH 8.8 takes it only when told to.
std::string host_key_option(const std::string& known_key) {
  Words names{"ssh-ed25519",
              "ecdsa-sha2-nistp256",
              "ecdsa-sha2-nistp384",
              "ecdsa-sha2-nistp521",
              "rsa-sha2-512",
              "rsa-sha2-256",
              "ssh-rsa"};
  const std::string kind = split(known_key, ' ').front();
  std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
    return name == kind || (kind == "ssh-rsa" && name.starts_with("rsa-"));
  });
  return "HostKeyAlgorithms=" + join(names, ",");
}

std::string path_for_ssh(const Fd& file) {
  return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

SshCommand::SshCommand(const SshTarget& target, const std::string& known_key, Words options)
    : known_hosts_(
          file_holding(known_key.empty() ? "" : fmt::format("{} {}\n", key_alias, known_key))),
      password_(file_holding(target.login.password)),
      log_(file_holding("")),
      address_(target.address) {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  // Before 8.4, ssh asks our helper for the password only if it has a DISPLAY and no terminal.
  command_ = {.words = {"ssh", "-F", "/dev/null", "-l", target.login.username},
              .environment = {"SHELL=/bin/sh", "SSH_ASKPASS=" + self, "SSH_ASKPASS_REQUIRE=force",
                              "DISPLAY=none",
                              fmt::format("{}={}", password_variable, path_for_ssh(password_))},
              .interruptible = true};
  const std::string proxy =
      command_line({self, connect_flag, target.control_path, target.link, target.address});
  // The first value of an option wins. ssh would take a lone per cent sign for a token.
  append(options,
         Words{"ProxyCommand=" + join(split(proxy, '%'), "%%"), "ProxyUseFdpass=yes",
               "UserKnownHostsFile=" + path_for_ssh(known_hosts_), "GlobalKnownHostsFile=/dev/null",
               fmt::format("HostKeyAlias={}", key_alias), host_key_option(known_key),
               "PubkeyAcceptedKeyTypes=+ssh-rsa", "StrictHostKeyChecking=yes", "CheckHostIP=no",
               "UpdateHostKeys=no", "HashKnownHosts=no", "NumberOfPasswordPrompts=1",
               "ConnectTimeout=10", "ServerAliveInterval=5", "LogLevel=ERROR",
               target.login.password.empty() ? "BatchMode=yes" : "BatchMode=no"});
  for (const std::string& option : options) append(command_.words, Words{"-o", option});
}

Command SshCommand::logged(const std::string& remote_command) const {
  Command command = command_;
  append(command.words, Words{"-T", "-E", path_for_ssh(log_), "--", address_, remote_command});
  return command;
}

Command SshCommand::on_terminal(const Words& remote_command) const {
  Command command = command_;
  append(command.words, Words{"--", address_});
  append(command.words, remote_command);
  return command;
}

std::string SshCommand::messages() const { return peek(path_for_ssh(log_)); }

std::string SshCommand::host_key() const {
  const Words line = words_in(peek(path_for_ssh(known_hosts_)));
  return line.size() < 3 ? "" : line[1] + " " + line[2];
}

std::optional<int> serve_ssh(int argc, char** argv) {
  if (argc == 5 && std::string_view(argv[1]) == connect_flag)
    return pass_connection(argv[2], argv[3], Ipv4::parse(argv[4]).value());
  const char* password_file = std::getenv(password_variable);
  if (password_file == nullptr || argc != 2) return std::nullopt;
  // ssh also asks for the passphrases of keys this way.
  if (std::string_view(argv[1]).starts_with("Enter passphrase")) return 1;
  fmt::print("{}\n", read_file(password_file, 4096).value_or(""));
  return 0;
}

}  // namespace gcipu
