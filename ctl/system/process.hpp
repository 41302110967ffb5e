#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/fd.hpp"
#include "ctl/system/account.hpp"

namespace gcipu {

using Words = std::vector<std::string>;

struct Command {
  Words words;
  /// Its standard input, as a file in memory: the way to hand over a secret.
  std::string input;
  std::chrono::seconds limit{120};
  /// NAME=VALUE, beside our own. The locale is C unless it is set here, since we read what it
  /// prints.
  Words environment;
  /// Ctrl-C ends it. Otherwise it is left to finish, as a change to the host should be.
  bool interruptible = false;
  /// As `input`, but on descriptor 3, for a program that needs its standard input.
  std::string side_input;
  /// Root runs it as this user.
  std::optional<Account> account;

  bool operator==(const Command&) const = default;
};

struct Finished {
  /// 127 if it could not be started, and 128 plus the signal if it was killed.
  int status = 0;
  bool timed_out = false;
  std::string out;
  std::string err;

  bool succeeded() const { return status == 0; }
};

/// With no shell and no terminal. Keeps the first 16 MiB of each stream. Safe from any thread.
Finished run(const Command& command);

/// Its standard output. Throws Error, with the command and what it printed, unless it succeeds.
std::string must_run(const Command& command);

/// With our own streams and terminal, and no time limit. Returns its exit status.
int run_on_terminal(const Command& command);

/// The same, but it cannot open the terminal to prompt on it. The terminal's signals are passed on
/// to it, and are ignored afterwards, so this is the last thing that a tool does.
int run_beside_terminal(const Command& command);

/// Leaves it running in a session of its own, with both its streams on `output`.
void start_detached(const Command& command, const Fd& output);

/// In the form of argv.
std::vector<char*> pointers_to(Words& words);

/// A file in memory.
Fd file_holding(std::string_view bytes);

/// Replaces this process. `words` starts with a whole path.
[[noreturn]] void become(Command command);

/// Looks in PATH, and in the sbin folders that a user's PATH may lack.
std::optional<std::string> find_program(const std::string& name);

/// Another program of this product, from the same build or package as the running one.
std::string own_program(const std::string& name);

/// As it would be typed.
std::string command_line(const Words& words);

}  // namespace gcipu
