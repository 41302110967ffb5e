#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "common/json.hpp"
#include "common/text.hpp"
#include "ctl/client/client.hpp"
#include "ctl/terminal/style.hpp"

namespace gcipu {

/// Parses, runs, and turns a failure into a message and the exit status that all the tools share.
inline int run_tool(CLI::App& app, int argc, char** argv, const std::function<int()>& action) {
  try {
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      throw Error(ErrorKind::invalid_argument, printable(error.what(), 200),
                  fmt::format("see `{} --help`", app.get_name()));
    }
    return action();
  } catch (const Error& error) {
    print_error(app.get_name(), error);
    return exit_status_for(error);
  }
}

}  // namespace gcipu
