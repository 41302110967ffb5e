#include "ctl/machines/ssh/remote.hpp"

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/interrupt.hpp"

namespace gcipu {
namespace {

constexpr int ssh_failed = 255;

std::string complaint_of(const Finished& finished, const std::string& messages) {
  // If our helper could not connect, ssh's own messages add nothing to the helper's.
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

/// Learns the host key that the part presents now, and sends it no password and no key.
std::string Remote::presented_key() const {
  // Some versions of ssh give the reason for a failed handshake only at INFO.
  const SshCommand ssh(target_, "",
                       {"StrictHostKeyChecking=no", "PreferredAuthentications=none",
                        "LogLevel=INFO", host_key_option(known_key_.value_or(""))});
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
  daemon_->call(api::OfferHostKey{mac, key});
  const auto before = known_key_;
  // The daemon's answer counts, since another admin may have offered a key first.
  const auto keys = daemon_->call(api::ListHostKeys{}).keys;
  const api::HostKey* entry = find_by(keys, &api::HostKey::mac, Mac::parse(mac));
  known_key_ = entry != nullptr ? std::optional(entry->key.value_or("")) : std::nullopt;
  if (known_key_ != key) {
    throw Error(name + " presents a new SSH key, so it was sent no password",
                fmt::format("if it was upgraded or reset, run `gcctl unit trust {}`", mac));
  }
  return known_key_ != before;
}

std::string Remote::trusted_key() {
  if (!answers) throw Error(name + " does not answer", "see `gcctl status`");
  if (!known_key_)
    throw Error(name + " is a stranger, and is sent no password", "see `gcctl status`");
  if (known_key_->empty()) refresh_key();
  return *known_key_;
}

Finished Remote::execute(const std::string& command, std::chrono::seconds limit,
                         const std::string& input) {
  if (is_this_host())
    return gcipu::run(
        {.words = {"sh", "-c", command}, .input = input, .limit = limit, .interruptible = true});
  working_login();
  return run_over_ssh(target_, {}, command, limit, input);
}

void Remote::require_password() const {
  if (!login().password.empty()) return;
  throw Error("there is no password for " + name,
              fmt::format("put it in {}", default_credentials_path));
}

const Login& Remote::working_login() {
  Login& known = target_.login;
  if (known.new_password.empty()) return known;
  if (!accepts_password(known.password)) known.password = known.new_password;
  known.new_password.clear();
  return known;
}

bool Remote::accepts_password(const std::string& password) try {
  SshTarget trial = target_;
  trial.login.password = password;
  const Finished finished =
      run_over_ssh(trial, {"PubkeyAuthentication=no"}, "true", std::chrono::seconds(30), {});
  if (!finished.succeeded()) throw Error(name + " did not finish a login", "try again");
  return true;
} catch (const PasswordRefused&) {
  return false;
}

void Remote::change_password(const std::string& password) {
  Printout printout = attempt_with(fmt::format("{}:{}\n", login().username, password),
                                   "change_password", {}, std::chrono::seconds(60));
  for (std::string* text : {&printout.finished.out, &printout.finished.err})
    blot_out(*text, password);
  if (!printout.finished.succeeded()) printout.reject("it did not take a new password");
}

void Remote::record_access(const std::string& command) const try {
  constexpr size_t longest = 4096;
  daemon_->call(api::RecordAccess{unit.value(), name_of(role_), command.substr(0, longest)});
} catch (const Error&) {
  // An admin may need the machine most when the daemon cannot write, so this stops nothing.
  return;
}

Finished Remote::run_over_ssh(const SshTarget& target, const Words& options,
                              const std::string& command, std::chrono::seconds limit,
                              const std::string& input) {
  const SshCommand ssh(target, trusted_key(), options);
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
                    login().password.empty() ? "needs a password" : "refused the password",
                    login().username),
        fmt::format("put the right one in {}", default_credentials_path));
  }
  // The key is checked before the command is sent, so the command cannot run twice.
  if (messages.find("Host key verification failed") != std::string::npos && refresh_key())
    return run_over_ssh(target, options, command, limit, input);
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
  const SshCommand ssh(target_, trusted_key(),
                       {"IdentityFile=" + path_for_ssh(key), "IdentitiesOnly=yes",
                        "PreferredAuthentications=publickey", "BatchMode=yes", "LogLevel=DEBUG1"});
  gcipu::run(ssh.logged("true"));
  return ssh.messages().find("Server accepts key") != std::string::npos;
}

Printout Remote::attempt_with(const std::string& secret, const std::string& key,
                              const Blanks& blanks, std::chrono::seconds limit) {
  const std::string command = from_profile(key, blanks);
  const bool may_ask = command.find("sudo ") != std::string::npos;
  const std::string password = may_ask ? working_login().password : "";
  const std::string program = command.substr(0, command.find(' '));
  const std::string access_key =
      program == "vipu-admin" || program == "vipu" ? peek(admin_key_path) : "";
  Printout printout{name, key, command,
                    access_key.empty()
                        ? run(command, limit, (may_ask ? password + "\n" : "") + secret)
                        : run(from_profile("vipu_with_key", {{"program", program}}) +
                                  command.substr(program.size()),
                              limit, access_key + "\n")};
  // A careless sudo could echo the password.
  for (std::string* text : {&printout.finished.out, &printout.finished.err}) {
    if (!password.empty()) blot_out(*text, password);
  }
  if (witness) witness(printout);
  return printout;
}

Printout Remote::attempt(const std::string& key, const Blanks& blanks, std::chrono::seconds limit) {
  Printout printout = attempt_with("", key, blanks, limit);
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
  // A first, logged run gives our own message for a new key or a wrong password.
  run("true", std::chrono::seconds(30));
  record_access(join(command, " "));
  return run_beside_terminal(SshCommand(target_, trusted_key()).on_terminal(command));
}

}  // namespace gcipu
