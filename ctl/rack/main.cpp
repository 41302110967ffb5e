#include <cstdio>

#include "common/names.hpp"
#include "ctl/rack/commands.hpp"
#include "ctl/remote/ssh_helper.hpp"
#include "ctl/terminal/command_line.hpp"

namespace gcipu {
namespace {

class RackTool {
 public:
  RackTool() {
    const char* credentials = std::getenv("GCCTL_CREDENTIALS");
    options_.credentials_file = credentials != nullptr ? credentials : default_credentials_path;
    options_.socket = default_socket();
    app_.get_formatter()->column_width(30);
    app_.set_version_flag("--version", product_version());
    app_.require_subcommand(1);
    app_.footer("Example:\n  rack_tool status");
    add_commands();
  }

  int run(int argc, char** argv) {
    return run_tool(app_, argc, argv, [&] {
      RackRun chosen(options_);
      return actions_.at(app_.get_subcommands().front())(chosen);
    });
  }

 private:
  CLI::App& add(const char* name, const char* help, const char* example,
                std::function<int(RackRun&)> action) {
    CLI::App& command = *app_.add_subcommand(name, help);
    actions_[&command] = std::move(action);
    command.footer(
        fmt::format("It also takes the vendor's --ipum, --global-credentials and "
                    "--log-dir.\n\nExample:\n  rack_tool {} {}",
                    name, example));
    command.add_option("--unit", options_.units, "Only these, by number or serial")
        ->delimiter(',')
        ->type_name("UNIT");
    command.add_option("--ipum", options_.ipums)->type_size(7)->allow_extra_args(false)->group("");
    command.add_option("--global-credentials", options_.global_credentials)->expected(4)->group("");
    command.add_option("--config-file", options_.config_file)->group("");
    command.add_option("--log-dir", options_.log_dir)->group("");
    return command;
  }

  void add_power(const char* name, const char* help, PowerVerb verb) {
    CLI::App& command =
        add(name, help, "--unit 2", [verb](RackRun& run) { return set_power(run, verb); });
    if (verb == PowerVerb::on) return;
    command.add_flag("--hard", options_.hard, "Cut the power, with no shutdown first");
    command.add_flag("--yes", options_.yes, "Do not ask first");
  }

  void add_commands() {
    const auto devices = CLI::IsMember({"gw", "bmc"}).description("");
    CLI::App& status =
        add("status", "Show which parts answer, and their versions", "--show-json", show_status);
    status.add_flag("--show-json", options_.show_json, "Print an array, with one item a machine");
    status.add_flag("--show-running-version")->description("Versions are always shown");
    status.add_flag_callback(
        "--no-color", [] { setenv("NO_COLOR", "1", 1); }, "Never colour");

    add_power("power-on", "Power on, and wait for the machines", PowerVerb::on);
    add_power("power-off", "Power off; the BMCs stay up", PowerVerb::off);
    add_power("power-cycle", "Power off, and on again", PowerVerb::cycle);

    CLI::App& running =
        add("run-command", "Run a command on each BMC or gateway", "-d gw -c uptime", run_command);
    running.add_option("-c,--command", options_.command, "A shell command")
        ->required()
        ->type_name("");
    running.add_option("-d,--device", options_.device, "gw or bmc")
        ->required()
        ->check(devices)
        ->type_name("");
    running.add_option("--timeout", options_.timeout_seconds, "Seconds for each machine (300)")
        ->check(CLI::Range(1, 86400).description(""))
        ->type_name("S");

    add("install-key", "Let your SSH key in to each BMC and gateway", "--key ~/.ssh/id_ed25519.pub",
        install_key)
        .add_option("--key", options_.key_file, "By default, the first in ~/.ssh")
        ->type_name("FILE");

    CLI::App& shell = add("ssh", "Open a shell on one BMC or gateway", "2 gw", open_shell);
    shell.add_option("UNIT", options_.shell_unit, "A number or a serial")
        ->required()
        ->type_name("");
    shell.add_option("DEVICE", options_.device, "gw or bmc")
        ->required()
        ->check(devices)
        ->type_name("");
    shell.add_option("COMMAND", options_.shell_command, "To run in place of a shell, after --")
        ->type_name("");

    CLI::App& test = add("vipu-test", "Test the cluster's links", "--allow-disruption", test_vipu);
    test.add_flag("--allow-disruption", options_.yes, "Consent to stopping running jobs");
    test.add_option("--ipu-link-topology", options_.topology)->group("");
    test.add_option("--vipu-path", options_.vipu_path)->group("");
  }

  CLI::App app_{"Looks after the machines of a Direct Attach IPU-POD.", "rack_tool"};
  RackOptions options_;
  std::map<const CLI::App*, std::function<int(RackRun&)>> actions_;
};

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) try {
  if (const auto status = gcipu::serve_ssh(argc, argv)) return *status;
  return gcipu::RackTool().run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "rack_tool: %s\n", error.what());
  return 1;
}
