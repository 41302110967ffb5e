#include "ctl/system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "common/clock.hpp"
#include "common/containers.hpp"
#include "common/fd.hpp"
#include "common/text.hpp"
#include "ctl/system/interrupt.hpp"

namespace gcipu {
namespace {

constexpr size_t max_output_bytes = size_t{16} << 20;

Words environment_with(Words given) {
  given.emplace_back("LC_ALL=C");
  Words all = given;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto name = text.substr(0, text.find('=') + 1);
    const auto sets_it = [&](const std::string& ours) { return ours.starts_with(name); };
    if (find_where(given, sets_it) == nullptr) all.emplace_back(text);
  }
  return all;
}

struct Capture {
  explicit Capture(std::string& into) : text(into) {
    std::array<int, 2> ends{};
    check_syscall(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    ours = Fd(ends[0]);
    theirs = Fd(ends[1]);
    fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  }

  /// Returns whether there was anything.
  bool read_some() {
    std::array<char, 65536> chunk{};
    const ssize_t count = read(ours.get(), chunk.data(), chunk.size());
    if (count == 0) ours = Fd();
    if (count <= 0 || text.size() >= max_output_bytes) return false;
    text.append(chunk.data(), static_cast<size_t>(count));
    return true;
  }

  std::string& text;
  Fd ours;
  Fd theirs;
};

/// Usually in a session of its own, so that Ctrl-C is ours to pass on. Returns 0 if it cannot
/// start.
pid_t spawn(const Command& command, std::vector<int> streams, short flags = POSIX_SPAWN_SETSID) {
  const std::string& name = command.words.at(0);
  const auto program = name.starts_with('/') ? name : find_program(name);
  if (!program) return 0;
  const Fd side = command.side_input.empty() ? Fd() : file_holding(command.side_input);
  if (side) streams.push_back(side.get());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (size_t target = 0; target < streams.size(); ++target) {
    posix_spawn_file_actions_adddup2(&actions, streams.at(target), static_cast<int>(target));
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags | POSIX_SPAWN_SETSIGDEF));
  Words words = command.words;
  Words environment = environment_with(command.environment);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, program->c_str(), &actions, &attributes,
                                pointers_to(words).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error == 0 ? pid : 0;
}

pid_t must_spawn(const Command& command, const std::vector<int>& streams, short flags) {
  const pid_t pid = spawn(command, streams, flags);
  if (pid == 0) throw Error(command.words.at(0) + " is not installed", "install it");
  return pid;
}

int exit_status(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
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
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Fd file_holding(std::string_view bytes) {
  Fd file(check_syscall(memfd_create("input", MFD_CLOEXEC), "make a file in memory"));
  check_syscall(static_cast<int>(pwrite(file.get(), bytes.data(), bytes.size(), 0)),
                "write to memory");
  return file;
}

Finished run(const Command& command) {
  Finished finished;
  Capture out(finished.out);
  Capture err(finished.err);
  const Fd input = file_holding(command.input);
  const pid_t pid = spawn(command, {input.get(), out.theirs.get(), err.theirs.get()});
  if (pid == 0) return {127, false, "", command.words.at(0) + " is not installed"};
  out.theirs = Fd();
  err.theirs = Fd();

  const Time deadline = Clock::now() + command.limit;
  int status = 0;
  // Its exit ends the wait, not the pipes' closing: a child that it left may hold those open.
  while (waitpid(pid, &status, WNOHANG) == 0) {
    finished.timed_out = Clock::now() > deadline;
    if (finished.timed_out || (command.interruptible && is_interrupted())) kill(-pid, SIGKILL);
    std::array<pollfd, 2> waits{{{out.ours.get(), POLLIN, 0}, {err.ours.get(), POLLIN, 0}}};
    poll(waits.data(), waits.size(), out.ours || err.ours ? 50 : 1);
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
  const pid_t pid = must_spawn(command, {0, 1, 2}, 0);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return exit_status(status);
}

void start_detached(const Command& command, const Fd& output) {
  const Fd input = file_holding(command.input);
  must_spawn(command, {input.get(), output.get(), output.get()}, POSIX_SPAWN_SETSID);
}

void become(Command command) {
  std::fflush(stdout);
  execv(command.words.at(0).c_str(), pointers_to(command.words).data());
  throw Error(fmt::format("cannot run {}: {}", command.words.at(0), errno_text(errno)));
}

std::optional<std::string> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  Words folders = split(path != nullptr ? path : "", ':');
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

std::string command_line(const Words& words) {
  Words quoted;
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

}  // namespace gcipu
