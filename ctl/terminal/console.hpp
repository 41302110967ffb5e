#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "common/clock.hpp"
#include "ctl/terminal/style.hpp"

namespace gcipu {

/// A long-running tool's dialogue with its user. It outlives a terminal that has gone away.
class Console {
 public:
  /// Standard error, when standard output is kept for JSON.
  explicit Console(FILE* stream) : stream_(stream) {}

  /// Gets each line that is said or answered, but no password.
  std::function<void(const std::string&)> record;

  /// Wrapped to the line. Safe from any thread.
  void say(const std::string& text, Tone tone = Tone::plain);
  /// As it is.
  void show(const std::string& lines, Tone tone = Tone::plain);
  /// These go to standard error.
  void show_errors(const std::string& lines);
  void report(const std::string& who, const Error& error);
  /// With the time since the start.
  void progress(const std::string& text);

  /// Asks until `accept` stops throwing Error. An empty answer stands for `suggestion`.
  void ask(const std::string& question, const std::string& suggestion,
           const std::function<void(const std::string&)>& accept);
  bool confirm(const std::string& question, bool suggestion);
  /// Not echoed.
  std::string ask_password(const std::string& question);

  static bool can_ask();

 private:
  void write(const std::string& text) const;
  std::string read_answer(const std::string& prompt) const;

  FILE* stream_;
  Time start_ = Clock::now();
  std::mutex mutex_;
};

}  // namespace gcipu
