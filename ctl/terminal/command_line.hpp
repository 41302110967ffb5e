#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "common/json.hpp"
#include "common/text.hpp"
#include "ctl/client/client.hpp"
#include "ctl/terminal/style.hpp"

namespace gcipu {

inline std::string usage_fault(CLI::App& app, const CLI::ParseError& error) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  // A stray word may be the rest of a password.
  if (error.get_name() == "ExtrasError" && !app.get_subcommands().empty()) {
    const auto rest = app.remaining(/*recurse=*/true);
    const bool is_flag = !rest.empty() && rest.front().starts_with("--");
    return is_flag ? "unknown option " + printable(split(rest.front(), '=').front())
                   : "there are words too many";
  }
  if (names.empty() || !app.get_subcommands().empty()) return printable(error.what(), 200);
  return "give one of: " + join(names);
}

/// `TOOL help VERB` is `TOOL VERB --help`.
inline void parse_with_help_verb(CLI::App& app, int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "help") return app.parse(argc, argv);
  std::vector<const char*> words{argv[0]};
  words.insert(words.end(), argv + 2, argv + argc);
  words.push_back("--help");
  app.parse(static_cast<int>(words.size()), words.data());
}

/// Parses, runs, and turns a failure into a message and the exit status that all the tools share.
inline int run_tool(CLI::App& app, int argc, char** argv, const std::function<int()>& action) {
  try {
    try {
      parse_with_help_verb(app, argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      throw Error(ErrorKind::invalid_argument, usage_fault(app, error),
                  fmt::format("see `{} --help`", app.get_name()));
    }
    return action();
  } catch (const Error& error) {
    print_error(app.get_name(), error);
    return exit_status_for(error);
  }
}

}  // namespace gcipu
