#include "ctl/base/terminal/console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <boost/scope_exit.hpp>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"

namespace gcipu {
namespace {

/// A signal that came just before a read would not end it, so the wait is made in short spells.
bool await_input() {
  constexpr int spell_ms = 100;
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; !is_interrupted();) {
    if (poll(&input, 1, spell_ms) > 0) return true;
  }
  return false;
}

}  // namespace

bool Console::can_ask() const { return may_ask_ && isatty(STDIN_FILENO) == 1; }

void Console::write(const std::string& text) const {
  std::fputs(text.c_str(), stream_);
  std::fflush(stream_);
}

void Console::show(const std::string& lines, Tone tone) {
  const std::lock_guard lock(mutex_);
  for (const std::string& line : lines.empty() ? std::vector{lines} : lines_of(lines)) {
    write(paint(line, tone, stream_) + "\n");
    record(line);
  }
}

void Console::show_errors(const std::string& lines) {
  const std::lock_guard lock(mutex_);
  std::fputs(lines.c_str(), stderr);
  for (const std::string& line : lines_of(lines)) record(line);
}

void Console::report(const std::string& who, const Error& error) {
  const std::lock_guard lock(mutex_);
  print_error(who, error);
  record(fmt::format("{}: {}", who, error.what()));
}

void Console::say(const std::string& text, Tone tone) {
  const size_t indent = std::min(text.find_first_not_of(" -"), text.size());
  show(text.empty() ? text : wrap(text.substr(0, indent), text.substr(indent)), tone);
}

void Console::progress(const std::string& text) {
  const auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start_).count();
  show(wrap(fmt::format("{:3}:{:02} ", seconds / 60, seconds % 60), text));
}

std::string Console::read_answer(const std::string& prompt) const {
  check_interrupt();
  write(prompt);
  std::string answer;
  for (char c = 0; await_input() && read(STDIN_FILENO, &c, 1) == 1; answer += c) {
    if (c == '\n') return answer;
  }
  write("\n");
  throw Interrupted();
}

void Console::ask(const std::string& question, const std::string& suggestion,
                  const std::function<void(const std::string&)>& accept) {
  const std::string prompt =
      question + (suggestion.empty() ? "" : fmt::format(" [{}]", suggestion)) + ": ";
  while (true) {
    std::string answer(trim(read_answer(prompt)));
    if (answer.empty()) answer = suggestion;
    try {
      accept(answer);
      // Only an accepted answer is logged, since a wrong one may be a password typed too soon.
      record(prompt + printable(answer, 1000));
      return;
    } catch (const Error& error) {
      write(wrap("  ", fmt::format("{}{}{}.", error.what(), error.fix().empty() ? "" : "; ",
                                   error.fix())));
    }
  }
}

bool Console::confirm(const std::string& question, bool suggestion) {
  if (!can_ask()) return false;
  bool agreed = false;
  ask(question + " (y/n)", suggestion ? "y" : "n", [&](const std::string& answer) {
    const std::string word = lower_case(answer);
    agreed = word == "y" || word == "yes";
    if (!agreed && word != "n" && word != "no") throw Error("answer y or n");
  });
  return agreed;
}

void Console::require_consent(bool given_by_flag, const std::string& question,
                              const Error& refusal) {
  if (!given_by_flag && !confirm(question, /*suggestion=*/false)) throw Error(refusal);
}

std::string Console::ask_password(const std::string& question) {
  termios before{};
  tcgetattr(STDIN_FILENO, &before);
  termios quiet = before;
  quiet.c_lflag = (quiet.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
  tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
  BOOST_SCOPE_EXIT_ALL(&) { tcsetattr(STDIN_FILENO, TCSANOW, &before); };
  return read_answer(question + ": ");
}

}  // namespace gcipu
