#include "ctl/remote/ssh_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/remote/ssh_helper.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

constexpr const char* key_alias = "machine";

/// ssh takes a lone per cent sign for the start of a token.
std::string proxy_command(const Words& words) {
  return join(split(command_line(words), '%'), "%%");
}

}  // namespace

// ssh-rsa is all that Dropbear has before 2020.79, and OpenSSH 8.8 takes it only when told to.
std::string host_key_option(const std::string& pinned_key) {
  Words names{"ssh-ed25519",
              "ecdsa-sha2-nistp256",
              "ecdsa-sha2-nistp384",
              "ecdsa-sha2-nistp521",
              "rsa-sha2-512",
              "rsa-sha2-256",
              "ssh-rsa"};
  const std::string kind = split(pinned_key, ' ').front();
  std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
    return name == kind || (kind == "ssh-rsa" && name.starts_with("rsa-"));
  });
  return "HostKeyAlgorithms=" + join(names, ",");
}

std::string path_for_ssh(const Fd& file) {
  return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

SshCommand::SshCommand(const SshTarget& target, const Words& options)
    : known_hosts_(file_holding(
          target.host_key.empty() ? "" : fmt::format("{} {}\n", key_alias, target.host_key))),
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
  // The first value of an option wins.
  Words all = options;
  append(all, Words{"ProxyCommand=" + proxy_command({self, connect_flag, target.control_path,
                                                     target.link, target.address}),
                    "ProxyUseFdpass=yes", "UserKnownHostsFile=" + path_for_ssh(known_hosts_),
                    "GlobalKnownHostsFile=/dev/null", fmt::format("HostKeyAlias={}", key_alias),
                    host_key_option(target.host_key), "PubkeyAcceptedKeyTypes=+ssh-rsa",
                    "StrictHostKeyChecking=yes", "CheckHostIP=no", "UpdateHostKeys=no",
                    "HashKnownHosts=no", "NumberOfPasswordPrompts=1", "ConnectTimeout=10",
                    "ServerAliveInterval=5", "LogLevel=ERROR",
                    target.login.password.empty() ? "BatchMode=yes" : "BatchMode=no"});
  for (const std::string& option : all) append(command_.words, Words{"-o", option});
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
