#pragma once

#include <cmath>
#include <functional>
#include <variant>

#include "common/base/error.hpp"
#include "ctl/base/system/process.hpp"

// Each tool declares its verbs and options once, as a Tool. run_tool() derives the parsing, the
// help and the exit status from that, and ctl/cmd/reference/ derives the manual page and the
// completions.
namespace gcipu {

/// A check of an option's value. `expected` completes "it must be ...".
struct ValueCheck {
  const char* expected = nullptr;
  bool (*accepts)(const std::string& value) = nullptr;
};

inline constexpr ValueCheck some_seconds{"a number of seconds", [](const std::string& text) {
                                           char* end = nullptr;
                                           const double seconds = std::strtod(text.c_str(), &end);
                                           return !text.empty() && *end == '\0' &&
                                                  std::isfinite(seconds) && seconds >= 0;
                                         }};

struct OptionRules {
  /// A positional argument is always required, unless it takes a list.
  bool is_required = false;
  /// An option, declared before this one, that cannot be given together with it.
  std::string excludes;
  Words choices;
  /// If this is set, the value must be from 1 to this.
  int maximum = 0;
  bool is_folder = false;
  ValueCheck check;
  /// For a list: commas also separate its items.
  bool splits_at_commas = false;
  /// For a list: how many words follow the option each time that it is given. With 0, any number.
  int words_each = 0;
  /// For a list: how many words it must have in all. With 0, any number.
  int words_in_all = 0;
};

struct Option {
  /// The variable that gets the value, or the function that is called with it. A bool, or a
  /// function without parameters, makes the option a flag.
  using Target = std::variant<bool*, int*, double*, std::string*, std::optional<int>*,
                              std::optional<std::string>*, Words*, std::vector<Words>*,
                              std::function<void()>, std::function<void(const std::string&)>>;

  /// Such as "--serial S" or "-c,--command", or "UNIT" for a positional argument.
  std::string usage;
  Target target;
  /// An option without this is left out of the help, the manual and the completions.
  std::string help;
  OptionRules rules;

  std::string name() const { return usage.substr(0, usage.find(' ')); }
  std::string value_name() const { return usage == name() ? "" : usage.substr(name().size() + 1); }
  bool is_positional() const { return !usage.starts_with('-'); }
  bool is_required() const {
    return rules.is_required || (is_positional() && !std::holds_alternative<Words*>(target));
  }
};

struct Verb {
  /// Such as "unit show". It is empty for the tool itself.
  std::string path;
  std::string help;
  /// The words that follow the path in the help's example.
  std::string example;
  std::vector<Option> options;
  /// Returns the exit status. A verb without this is a group of other verbs.
  std::function<int()> run;
  /// A paragraph for the help, above the example.
  std::string note;
  /// For a group: the verb that shows what the group's verbs change.
  std::string shown_by;

  std::string name() const { return path.substr(path.rfind(' ') + 1); }
  std::string parent() const { return path.substr(0, path == name() ? 0 : path.rfind(' ')); }
};

struct Tool {
  std::string name;
  /// The tool itself comes first, and its options may stand on either side of a verb. Each group
  /// comes before its verbs.
  std::vector<Verb> verbs;
  /// The column in which the help's descriptions start.
  size_t help_column = 30;
  bool needs_sudo = false;
  /// Keeps a stray word out of the error message, since it may be part of a password.
  bool hides_stray_words = false;
  /// Gets the command line before it is parsed. If it returns an exit status, the tool ends there.
  std::function<std::optional<int>(int argc, char** argv)> intercept;
  /// This is called after an error has been printed.
  std::function<void(const Error&)> on_error;

  /// The verbs directly below the one at `path`.
  std::vector<const Verb*> verbs_in(const std::string& path) const;
  std::string example_of(const Verb& verb) const;
};

/// Parses the command line and runs the verb that it names. A failure is printed with its fix, and
/// becomes the exit status that all the tools share.
int run_tool(const Tool& tool, int argc, char** argv);

}  // namespace gcipu
