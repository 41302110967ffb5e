#include <CLI/CLI.hpp>
#include <cstdio>

#include "common/base/names.hpp"
#include "daemon/run.hpp"

int main(int argc, char** argv) try {
  using namespace gcipu;
  Options options{{default_settings_path, default_credentials_path, default_state_dir},
                  default_socket_path};
  bool only_check = false;

  CLI::App app("Addresses the machines of an IPU-POD, and forwards their web ports.",
               "gc-ipu-networkd");
  const auto add_path = [&](const char* flag, std::string& path, const char* type,
                            const char* help) {
    app.add_option(flag, path, fmt::format("{} ({})", help, path))->type_name(type);
  };
  add_path("--config", options.paths.settings, "FILE", "Settings");
  add_path("--credentials", options.paths.credentials, "FILE", "Logins");
  add_path("--state-dir", options.paths.state_dir, "DIR", "State");
  add_path("--socket", options.socket, "PATH", "Control socket");
  app.add_option("--user", options.user, "Give up root, and run as this user")->type_name("NAME");
  app.add_flag("--no-dbus", options.no_dbus, "Stay off the system bus");
  auto* check =
      app.add_flag("--check", only_check, "Validate the settings, print the plan, touch nothing");
  app.add_flag("--json", options.as_json, "With --check, print JSON")->needs(check);
  app.set_version_flag("--version", product_version());
  app.get_formatter()->column_width(22);
  app.footer(
      "It runs in the foreground. SIGHUP reloads the settings.\n\n"
      "Example:\n  gc-ipu-networkd --check --config settings.json");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return only_check ? check_settings(options) : run_daemon(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gc-ipu-networkd: %s\n", error.what());
  return 1;
}
