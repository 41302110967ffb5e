#include "ctl/remote/remote.hpp"

#include <algorithm>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/remote/ssh_helper.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

constexpr int ssh_failed = 255;

std::optional<std::string> key_of(const std::string& mac, const Json& keys) {
  for (const Json& entry : keys) {
    if (member(entry, "mac") == mac) return string_member(entry, "key");
  }
  return std::nullopt;
}

std::string complaint_of(const Finished& finished, const std::string& messages) {
  // What ssh says then is only about our helper.
  if (finished.err.starts_with(cannot_connect))
    return printable(lines_of(finished.err).front(), 300);
  if (finished.timed_out) return "it did not answer in time";
  // A bad option is reported before the log is opened.
  return printable(join(words_in(messages.empty() ? finished.err : messages), " "), 300);
}

}  // namespace

void Printout::reject(const std::string& why) const {
  constexpr size_t most_lines = 40;
  Words lines = lines_of(finished.out + finished.err);
  lines.resize(std::min(lines.size(), most_lines));
  std::string text = fmt::format("{}: {}\n  $ {}", who, why, printable(command, 400));
  for (const std::string& line : lines) text += "\n  " + printable(line, 200);
  throw Error(text, fmt::format("if the command is wrong for your machines, set \"{}\" in {}", key,
                                site_profile_path));
}

SshTarget Remote::target(std::string host_key) const {
  // With the daemon reached over D-Bus, its socket is in the usual place.
  return {socket_.empty() ? default_socket() : socket_, link_, address, login_,
          std::move(host_key)};
}

/// Sends no password and no key.
std::string Remote::presented_key() const {
  // Some versions of ssh give the reason for a failed handshake only at INFO.
  const SshCommand ssh(target(""), {"StrictHostKeyChecking=no", "PreferredAuthentications=none",
                                    "LogLevel=INFO", host_key_option(pinned_key_.value_or(""))});
  Command probe = ssh.logged("true");
  probe.limit = std::chrono::seconds(20);
  const Finished finished = gcipu::run(probe);
  if (ssh.host_key().empty()) {
    throw Error(fmt::format("{}: no SSH: {}", name, complaint_of(finished, ssh.messages())),
                "wait for it to boot, and try again");
  }
  return ssh.host_key();
}

bool Remote::refresh_key() {
  const std::string key = presented_key();
  const auto client = client_for(socket_);
  client->call("OfferHostKey", {{"mac", mac}, {"key", key}});
  const auto before = pinned_key_;
  // The daemon's, since another admin may have been first.
  pinned_key_ = key_of(mac, member(client->call("ListHostKeys"), "keys"));
  if (pinned_key_ != key) {
    throw Error(name + " presents a new SSH key, so it was sent no password",
                fmt::format("if it was upgraded or reset, run `gcctl unit trust {}`", mac));
  }
  return pinned_key_ != before;
}

SshTarget Remote::trusted_target() {
  if (!answers) throw Error(name + " does not answer", "see `gcctl status`");
  if (!pinned_key_)
    throw Error(name + " is a stranger, and is sent no password", "see `gcctl status`");
  if (pinned_key_->empty()) refresh_key();
  return target(*pinned_key_);
}

Finished Remote::run(const std::string& command, std::chrono::seconds limit,
                     const std::string& input) {
  const SshCommand ssh(trusted_target(), {});
  Command call = ssh.logged(command);
  call.input = input;
  call.limit = limit;
  Finished finished = gcipu::run(call);
  check_interrupt();
  // The command can exit with ssh's status too.
  if (finished.status != ssh_failed || !finished.out.empty()) return finished;

  const std::string messages = ssh.messages();
  if (messages.find("Permission denied (") != std::string::npos) {
    throw PasswordRefused(
        fmt::format("{} {} for {}", name,
                    login_.password.empty() ? "needs a password" : "refused the password",
                    login_.username),
        fmt::format("put the right one in {}", default_credentials_path));
  }
  // The key is checked before the command is sent, so the command cannot run twice.
  if (messages.find("Host key verification failed") != std::string::npos && refresh_key())
    return run(command, limit, input);
  if (!messages.empty()) {
    throw Error(fmt::format("{}: {}", name, complaint_of(finished, messages)),
                "see `gcctl status`, and try again");
  }
  // If ssh has failed in silence, the probe fails too, and says why.
  if (finished.err.empty()) presented_key();
  return finished;
}

bool Remote::accepts_key(const std::string& public_key) {
  // ssh can ask this with the public half alone, but tells the answer only when it is debugging.
  const Fd key = file_holding(public_key + "\n");
  const SshCommand ssh(trusted_target(),
                       {"IdentityFile=" + path_for_ssh(key), "IdentitiesOnly=yes",
                        "PreferredAuthentications=publickey", "BatchMode=yes", "LogLevel=DEBUG1"});
  gcipu::run(ssh.logged("true"));
  return ssh.messages().find("Server accepts key") != std::string::npos;
}

Printout Remote::attempt(const std::string& key, const Blanks& blanks, std::chrono::seconds limit) {
  const std::string command = from_profile(key, blanks);
  const bool may_ask = command.find("sudo ") != std::string::npos;
  Printout printout{name, key, command, run(command, limit, may_ask ? login_.password + "\n" : "")};
  // A careless sudo could echo it.
  for (std::string* text : {&printout.finished.out, &printout.finished.err}) {
    if (may_ask && !login_.password.empty()) blot_out(*text, login_.password);
  }
  if (printout.finished.timed_out)
    printout.reject(fmt::format("this did not end within {} s", limit.count()));
  return printout;
}

Printout Remote::ask(const std::string& key, const Blanks& blanks, std::chrono::seconds limit) {
  Printout printout = attempt(key, blanks, limit);
  if (!printout.finished.succeeded())
    printout.reject(fmt::format("this failed with status {}", printout.finished.status));
  return printout;
}

int Remote::open_shell(const Words& command) {
  // So that a new key or a wrong password gets our message.
  run("true", std::chrono::seconds(30));
  const SshCommand ssh(trusted_target(), {});
  return run_beside_terminal(ssh.on_terminal(command));
}

Rack::Rack(std::string socket, Credentials credentials)
    : socket_(std::move(socket)),
      credentials_(std::move(credentials)),
      status_(client_for(socket_)->call("GetStatus")),
      keys_(member(client_for(socket_)->call("ListHostKeys"), "keys")) {}

Remote Rack::make(const Json& part, const std::string& role, std::optional<int> unit) const {
  const bool is_bmc = role == "bmc";
  std::optional<int> key = unit;
  for (const Json& entry : keys_) {
    if (!credentials_.is_by_number && member(entry, "mac") == member(part, "mac") &&
        member(entry, "credentials_key").is_number())
      key = member(entry, "credentials_key").get<int>();
  }
  const auto login = is_bmc ? credentials_.bmc_login(key) : credentials_.gateway_login(key);
  Remote remote;
  remote.unit = unit;
  remote.mac = string_member(part, "mac");
  remote.address = string_member(part, "address");
  remote.answers = !remote.address.empty() && member(part, "state") != "down";
  const char* noun = is_bmc ? "BMC" : "gateway";
  remote.name = unit ? fmt::format("unit {}'s {}", *unit, noun)
                     : fmt::format("the {} at {}", noun, remote.address);
  remote.socket_ = socket_;
  remote.link_ = management_link(status_);
  remote.login_ = login.value_or(Login{is_bmc ? default_bmc_user : default_gateway_user, ""});
  remote.pinned_key_ = key_of(remote.mac, keys_);
  return remote;
}

Remote Rack::part_of(const Json& unit, const std::string& role) const {
  return make(member(unit, role), role, member(unit, "unit").get<int>());
}

Remote Rack::unassigned(const Json& device) const {
  return make(device, string_member(device, "role"), std::nullopt);
}

void require_unlocked(const Json& status) {
  const Json& lock = member(status, "maintenance");
  if (lock.is_null()) return;
  throw Error("the pod is locked for the " + printable(string_member(lock, "task")),
              maintenance_fix);
}

std::vector<Json> choose_units(Client& client, const Words& names) {
  Json numbers = Json::array();
  for (const std::string& name : names) {
    numbers.push_back(member(member(client.call("GetUnit", {{"unit", name}}), "unit"), "unit"));
  }
  const Json status = client.call("GetStatus");
  std::vector<Json> units;
  for (const Json& unit : member(status, "units")) {
    if (names.empty() ? member(unit, "state") != "disabled"
                      : contains(numbers, member(unit, "unit")))
      units.push_back(unit);
  }
  if (units.empty())
    throw Error("every unit is disabled", "name one, or run `gcctl unit enable N`");
  return units;
}

}  // namespace gcipu
