#include "ctl/remote/remote.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/remote/ssh_helper.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

constexpr int ssh_failed = 255;
constexpr const char* key_alias = "machine";

/// ssh closes the descriptors that it inherits, so it is given ours by path.
std::string path_of(const Fd& file) { return fmt::format("/proc/{}/fd/{}", getpid(), file.get()); }

bool mentions(const Finished& finished, std::string_view words) {
  return finished.err.find(words) != std::string::npos;
}

/// A command can exit with 255 too.
bool is_sshs_own_failure(const Finished& finished) {
  const auto says = [&](const char* words) { return mentions(finished, words); };
  return finished.status == ssh_failed && finished.out.empty() &&
         std::ranges::any_of(
             std::array{"cannot connect: ", "Host key verification failed", ": Permission denied (",
                        "Connection closed by", "Connection reset by", "Connection timed out",
                        "Timeout, server", "Unable to negotiate",
                        "Too many authentication failures"},
             says);
}

std::optional<std::string> key_of(const std::string& mac, const Json& keys) {
  for (const Json& entry : keys) {
    if (member(entry, "mac") == mac) return string_member(entry, "key");
  }
  return std::nullopt;
}

std::string complaint_of(const Finished& finished) {
  // Our own helper's words. What ssh adds is about the helper.
  if (finished.err.starts_with("cannot connect")) return printable(lines_of(finished.err).front());
  return finished.timed_out ? "it did not answer in time"
                            : printable(join(words_in(finished.err), " "), 300);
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

Command Remote::ssh(const Fd& known_hosts, const Fd& password, const Words& options) const {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  Command command{
      .words = {"ssh", "-F", "/dev/null", "-l", login_.username},
      .environment = {"SHELL=/bin/sh", "SSH_ASKPASS=" + self, "SSH_ASKPASS_REQUIRE=force",
                      fmt::format("{}={}", password_variable, path_of(password))},
      .interruptible = true};
  // The first value of an option wins.
  Words all = options;
  append(all, Words{"ProxyCommand=" + command_line({self, connect_flag, link_, address}),
                    "ProxyUseFdpass=yes", "UserKnownHostsFile=" + path_of(known_hosts),
                    "GlobalKnownHostsFile=/dev/null", fmt::format("HostKeyAlias={}", key_alias),
                    "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "HashKnownHosts=no",
                    "NumberOfPasswordPrompts=1", "ConnectTimeout=10", "ServerAliveInterval=5",
                    "LogLevel=ERROR", login_.password.empty() ? "BatchMode=yes" : "BatchMode=no"});
  for (const std::string& option : all) append(command.words, Words{"-o", option});
  append(command.words, Words{"--", address});
  return command;
}

/// Sends no password and no key.
std::string Remote::presented_key() const {
  const Fd learnt = file_holding("");
  Command probe =
      ssh(learnt, learnt, {"StrictHostKeyChecking=accept-new", "PreferredAuthentications=none"});
  probe.words.emplace_back("true");
  probe.limit = std::chrono::seconds(20);
  const Finished finished = gcipu::run(probe);
  const Words line = words_in(peek(path_of(learnt)));
  if (line.size() < 3)
    throw Error(fmt::format("{}: no SSH: {}", name, complaint_of(finished)),
                "wait for it to boot, and try again");
  return line[1] + " " + line[2];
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

Fd Remote::known_hosts() {
  if (!answers) throw Error(name + " does not answer", "see `gcctl status`");
  if (!pinned_key_)
    throw Error(name + " is a stranger, and is sent no password", "see `gcctl status`");
  if (pinned_key_->empty()) refresh_key();
  return file_holding(fmt::format("{} {}\n", key_alias, *pinned_key_));
}

void Remote::explain(const Finished& finished) const {
  if (mentions(finished, "Permission denied")) {
    throw PasswordRefused(
        fmt::format("{} {} for {}", name,
                    login_.password.empty() ? "needs a password" : "refused the password",
                    login_.username),
        fmt::format("put the right one in {}", default_credentials_path));
  }
  throw Error(fmt::format("{}: {}", name, complaint_of(finished)),
              "see `gcctl status`, and try again");
}

Finished Remote::run_once(const std::string& command, std::chrono::seconds limit,
                          const std::string& input) {
  const Fd hosts = known_hosts();
  const Fd password = file_holding(login_.password);
  Command call = ssh(hosts, password, {"RequestTTY=no"});
  call.words.push_back(command);
  call.input = input;
  call.limit = limit;
  Finished finished = gcipu::run(call);
  check_interrupt();
  return finished;
}

Finished Remote::run(const std::string& command, std::chrono::seconds limit,
                     const std::string& input) {
  Finished finished = run_once(command, limit, input);
  if (is_sshs_own_failure(finished) && mentions(finished, "Host key verification failed") &&
      refresh_key()) {
    finished = run_once(command, limit, input);
  }
  if (is_sshs_own_failure(finished)) explain(finished);
  return finished;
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
  const Fd hosts = known_hosts();
  const Fd password = file_holding(login_.password);
  Command shell = ssh(hosts, password, {});
  append(shell.words, command);
  return run_on_terminal(shell);
}

Rack::Rack(std::string socket, Credentials credentials)
    : socket_(std::move(socket)),
      credentials_(std::move(credentials)),
      status_(client_for(socket_)->call("GetStatus")),
      keys_(member(client_for(socket_)->call("ListHostKeys"), "keys")) {}

Remote Rack::make(const Json& part, const std::string& role, std::optional<int> unit) const {
  const bool is_bmc = role == "bmc";
  const auto login = is_bmc ? credentials_.bmc_login(unit) : credentials_.gateway_login(unit);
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
