#pragma once

#include <functional>
#include <mutex>

#include "common/base/clock.hpp"
#include "ctl/base/terminal/style.hpp"

namespace gcipu {

/// A long-running tool's dialogue with its user. It keeps working if the terminal goes away.
class Console {
 public:
  /// `stream` is standard error when standard output is kept for JSON.
  explicit Console(FILE* stream, bool may_ask = true) : stream_(stream), may_ask_(may_ask) {}
  virtual ~Console() = default;

  /// Gets each line that is shown or answered, for a log. It never gets a password.
  std::function<void(const std::string&)> record = [](const std::string&) {};

  /// Prints a paragraph, wrapped to the line. Any thread may call this and the next five.
  void say(const std::string& text, Tone tone = Tone::plain);
  void warn(const std::string& text) { say(text, Tone::caution); }
  /// Prints lines without wrapping them.
  void show(const std::string& lines, Tone tone = Tone::plain);
  /// Prints a line that starts with the time since the tool started.
  void progress(const std::string& text);
  /// These two print to standard error.
  void show_errors(const std::string& lines);
  void report(const std::string& who, const Error& error);

  /// Whether questions are allowed, and there is a terminal to answer them on.
  virtual bool can_ask() const;
  /// Asks until `accept` stops throwing Error. An empty answer stands for `suggestion`.
  void ask(const std::string& question, const std::string& suggestion,
           const std::function<void(const std::string&)>& accept);
  /// Asks without echoing the answer.
  std::string ask_password(const std::string& question);
  /// Asks for a yes or a no. If nobody can be asked, the answer is no.
  bool confirm(const std::string& question, bool suggestion);
  /// Throws `refusal` unless a flag has given consent, or the user answers `question` with a yes.
  void require_consent(bool given_by_flag, const std::string& question, const Error& refusal);

 private:
  virtual void write(const std::string& text) const;
  virtual std::string read_answer(const std::string& prompt) const;

  FILE* stream_;
  bool may_ask_;
  Time start_ = Clock::now();
  std::mutex mutex_;
};

}  // namespace gcipu
