#include "ctl/base/system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <set>

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"

namespace gcipu {
namespace {

constexpr size_t max_output_bytes = size_t{16} << 20;
/// This is above any descriptor that a child is given.
constexpr int first_spare_descriptor = 10;

struct Capture : Pipe {
  explicit Capture(std::string& into) : Pipe(make_pipe()), text(into) {
    fcntl(read_end.get(), F_SETFL, O_NONBLOCK);
  }

  /// Returns whether anything was read.
  bool read_some() {
    std::array<char, 65536> chunk{};
    const ssize_t count = read(read_end.get(), chunk.data(), chunk.size());
    if (count == 0) read_end = Fd();
    if (count <= 0 || text.size() >= max_output_bytes) return false;
    text.append(chunk.data(), static_cast<size_t>(count));
    return true;
  }

  std::string& text;
};

/// A session of its own has no terminal to prompt on, and gets Ctrl-C only if we pass it on.
enum class ChildSession { ours, its_own };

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

/// Starts a program with `streams` as its descriptors from 0 up. Returns nothing if it cannot.
/// posix_spawn cannot change the user, and in glibc 2.17 cannot make a session or report a failure.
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

pid_t must_spawn(const Command& command, const std::vector<int>& streams, ChildSession session) {
  const auto pid = spawn(command, streams, session);
  if (!pid) throw Error(command.words.at(0) + " is not installed", "install it");
  return *pid;
}

/// SELinux logs a denial when a confined program, such as restorecon, is handed a file of ours.
Fd standard_input_for(const Command& command) {
  if (!command.input.empty()) return file_holding(command.input);
  return Fd(check_syscall(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
}

int exit_status(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int wait_for_exit(pid_t pid) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return exit_status(status);
}

std::optional<std::string> first_program(const Words& folders, const std::string& name) {
  for (const std::string& folder : folders) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace

std::vector<char*> pointers_to(Words& words) {
  auto pointers = transformed(words, [](std::string& word) { return word.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

Fd file_holding(std::string_view bytes) {
  // Linux 3.10 has no memfd_create. This file is ours alone, and is empty while it has a name.
  std::string name = "/dev/shm/gc-ipu-network.XXXXXX";
  Fd file(check_syscall(mkostemp(name.data(), O_CLOEXEC), "make a file in /dev/shm"));
  unlink(name.c_str());
  check_syscall(static_cast<int>(pwrite(file.get(), bytes.data(), bytes.size(), 0)),
                "write to a file in /dev/shm");
  return file;
}

Finished run(const Command& command) {
  Finished finished;
  Capture out(finished.out);
  Capture err(finished.err);
  const Fd input = standard_input_for(command);
  const auto pid = spawn(command, {input.get(), out.write_end.get(), err.write_end.get()},
                         ChildSession::its_own);
  if (!pid) return {127, false, "", command.words.at(0) + " is not installed"};
  out.write_end = Fd();
  err.write_end = Fd();

  const Time deadline = Clock::now() + command.limit;
  int status = 0;
  // We wait for the program's exit and not for the pipes to close, since its child may hold them.
  while (waitpid(*pid, &status, WNOHANG) == 0) {
    finished.timed_out = Clock::now() > deadline;
    if (finished.timed_out || (command.interruptible && is_interrupted())) kill(-*pid, SIGKILL);
    std::array<pollfd, 2> waits{{{out.read_end.get(), POLLIN, 0}, {err.read_end.get(), POLLIN, 0}}};
    poll(waits.data(), waits.size(), out.read_end || err.read_end ? 50 : 1);
    out.read_some();
    err.read_some();
  }
  while (out.read_some() || err.read_some()) continue;
  finished.status = exit_status(status);
  return finished;
}

std::string must_run(const Command& command) {
  const Finished finished = run(command);
  if (finished.succeeded()) return finished.out;
  const std::string said =
      join(split(trim(finished.err.empty() ? finished.out : finished.err), '\n'), " ");
  throw Error(fmt::format("`{}` {}: {}", command_line(command.words),
                          finished.timed_out ? "took too long" : "failed", printable(said, 400)),
              "mend what it names, and run this again");
}

int run_on_terminal(const Command& command) {
  return wait_for_exit(must_spawn(command, {0, 1, 2}, ChildSession::ours));
}

int run_beside_terminal(const Command& command) {
  static std::atomic<pid_t> child;
  child = must_spawn(command, {0, 1, 2}, ChildSession::its_own);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH}) {
    std::signal(signal, [](int caught) {
      if (const pid_t pid = child; pid != 0) kill(pid, caught);
    });
  }
  const int status = wait_for_exit(child);
  child = 0;
  return status;
}

void start_detached(const Command& command, const Fd& output) {
  const Fd input = standard_input_for(command);
  must_spawn(command, {input.get(), output.get(), output.get()}, ChildSession::its_own);
}

void become(Command command) {
  std::fflush(stdout);
  execv(command.words.at(0).c_str(), pointers_to(command.words).data());
  throw Error(fmt::format("cannot run {}: {}", command.words.at(0), errno_text(errno)));
}

std::optional<std::string> find_program(const std::string& name) {
  Words folders = split(environment("PATH"), ':');
  append(folders, std::array{"/usr/sbin", "/usr/bin", "/sbin", "/bin"});
  return first_program(folders, name);
}

std::string own_program(const std::string& name) {
  const std::string here = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const auto path = first_program(
      {here, here + "/../sbin", here + "/../../sbin", here + "/../libexec/gc-ipu-network"}, name);
  if (!path) throw Error(name + " is missing", "install the gc-ipu-network package again");
  return *path;
}

std::string command_line(const Words& words) { return join(transformed(words, shell_word), " "); }

}  // namespace gcipu
