#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/files/fd.hpp"
#include "ctl/base/system/account.hpp"

namespace gcipu {

using Words = std::vector<std::string>;

struct Command {
  Words words;
  /// The program's standard input. It is a file in memory, and so is the way to pass a secret.
  std::string input;
  std::chrono::seconds limit{120};
  /// These NAME=VALUE pairs are added to ours. The locale defaults to C, since we parse the output.
  Words environment;
  /// Whether Ctrl-C ends the program. A change to the host should be left to finish instead.
  bool interruptible = false;
  /// This is like `input`, but is on descriptor 3, for a program that needs its standard input.
  std::string side_input;
  /// If this is set, root runs the program as this user.
  std::optional<Account> account;

  bool operator==(const Command&) const = default;
};

struct Finished {
  /// The status is 127 if the program could not be started, or 128 plus the signal that killed it.
  int status = 0;
  bool timed_out = false;
  std::string out;
  std::string err;

  bool succeeded() const { return status == 0; }
};

/// Runs a program with no shell or terminal, from any thread. It keeps 16 MiB of each stream.
Finished run(const Command& command);

/// Returns a program's standard output. If it fails, throws Error with the command and its words.
std::string must_run(const Command& command);

/// Runs a program on our own streams and terminal with no time limit, and returns its exit status.
int run_on_terminal(const Command& command);

/// Does the same, but the program cannot open the terminal to prompt on it. The terminal's signals
/// are passed on to it and are ignored afterwards, so this must be the last thing that a tool does.
int run_beside_terminal(const Command& command);

/// Leaves a program running in a session of its own, with both its streams on `output`.
void start_detached(const Command& command, const Fd& output);

/// Points to each word, and ends with a null, as argv does.
std::vector<char*> pointers_to(Words& words);

/// Makes a file in memory that has no name.
Fd file_holding(std::string_view bytes);

/// Replaces this process with the command, whose first word must be a whole path.
[[noreturn]] void become(Command command);

/// Looks in PATH, and in the sbin folders that a user's PATH may lack.
std::optional<std::string> find_program(const std::string& name);

/// The path of another program of this product, from the same build or package as this one.
std::string own_program(const std::string& name);

/// The words as they would be typed at a shell.
std::string command_line(const Words& words);

}  // namespace gcipu
