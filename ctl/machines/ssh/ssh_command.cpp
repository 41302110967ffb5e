#include "ctl/machines/ssh/ssh_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr const char* key_alias = "machine";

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
  static const std::string helper = own_program("ssh-helper");
  // Before 8.4, ssh asks our helper for the password only if it has a DISPLAY and no terminal.
  // The helper is also the shell that runs the ProxyCommand, which saves starting a real one.
  command_ = {.words = {"ssh", "-F", "/dev/null", "-l", target.login.username},
              .environment = {"SHELL=" + helper, "SSH_ASKPASS=" + helper,
                              "SSH_ASKPASS_REQUIRE=force", "DISPLAY=none",
                              fmt::format("{}={}", password_variable, path_for_ssh(password_)),
                              fmt::format("{}={} {} {}", target_variable, target.address,
                                          target.link, target.control_path)},
              .interruptible = true};
  // The first value of an option wins.
  append(options,
         Words{"ProxyCommand=connect", "ProxyUseFdpass=yes",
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

}  // namespace gcipu
