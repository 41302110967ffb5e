#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "common/base/error.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/process.hpp"

// This uses fork and exec, because posix_spawn cannot change the user, and in glibc 2.17 cannot
// make a session or report a failure.
namespace gcipu {
namespace {

/// This is above any descriptor that a child is given.
constexpr int first_spare_descriptor = 10;

Words environment_with(Words given) {
  given.emplace_back("LC_ALL=C");
  for (char** entry = environ; *entry != nullptr; ++entry) given.emplace_back(*entry);
  // The first setting of each name wins.
  std::set<std::string> names;
  std::erase_if(given,
                [&](const std::string& one) { return !names.insert(split(one, '=')[0]).second; });
  return given;
}

/// Runs between fork and exec, where another thread may hold a lock, so it must not allocate.
bool prepare_child(const std::vector<int>& streams, ChildSession session,
                   const std::optional<Account>& account, const std::vector<gid_t>& groups) {
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  if (session == ChildSession::its_own && setsid() < 0) return false;
  for (int target = 0; const int source : streams) {
    // dup2 leaves close-on-exec set when a descriptor is in its place already.
    if (dup2(source, target) < 0 || fcntl(target++, F_SETFD, 0) < 0) return false;
  }
  return !account || (setgroups(groups.size(), groups.data()) == 0 && setgid(account->gid) == 0 &&
                      setuid(account->uid) == 0);
}

}  // namespace

std::optional<pid_t> spawn(const Command& command, std::vector<int> streams, ChildSession session) {
  const std::string& name = command.words.at(0);
  const auto program = name.starts_with('/') ? name : find_program(name);
  if (!program) return std::nullopt;
  const Fd side = command.side_input.empty() ? Fd() : file_holding(command.side_input);
  if (side) streams.push_back(side.get());
  Words words = command.words;
  Words environment = environment_with(command.environment);
  const auto argv = pointers_to(words);
  const auto envp = pointers_to(environment);
  const auto groups = command.account ? groups_of(*command.account) : std::vector<gid_t>();

  // A successful exec closes this pipe, and a failure writes to it.
  auto [failures, failure] = make_pipe();
  failure = Fd(fcntl(failure.get(), F_DUPFD_CLOEXEC, first_spare_descriptor));
  check_syscall(failure.get(), "make a pipe");
  const pid_t pid = check_syscall(fork(), "start " + name);
  char byte = 0;
  if (pid == 0) {
    if (prepare_child(streams, session, command.account, groups))
      execve(program->c_str(), argv.data(), envp.data());
    [[maybe_unused]] const ssize_t written = write(failure.get(), &byte, 1);
    _exit(127);
  }
  failure = Fd();
  if (TEMP_FAILURE_RETRY(read(failures.get(), &byte, 1)) == 0) return pid;
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return std::nullopt;
}

}  // namespace gcipu
