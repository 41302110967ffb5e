#include <cstdio>
#include <cstring>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "ctl/rack/commands.hpp"
#include "ctl/remote/ssh_helper.hpp"
#include "ctl/terminal/command_line.hpp"

namespace gcipu {
namespace {

/// The vendor's flags take passwords, and an upgrade would leave them in `ps` for an hour.
void hide_passwords(int argc, char** argv) {
  for (int at = 1; at < argc; ++at) {
    const std::string_view flag = argv[at];
    const int count = flag == "--ipum" ? 7 : flag == "--global-credentials" ? 4 : 0;
    if (count == 0 || at + count >= argc) continue;
    at += count;
    for (char* password : {argv[at - 2], argv[at]})
      std::fill_n(password, std::strlen(password), '*');
  }
}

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
    add_release_commands();
    add_upgrade();
    add_release_tool_commands();
  }

  int run(int argc, char** argv) {
    Words words(argv, argv + argc);
    hide_passwords(argc, argv);
    try {
      if (const auto status = pass_on_foreign({words.begin() + 1, words.end()}, options_.socket))
        return *status;
    } catch (const Error& error) {
      print_error("rack_tool", error);
      return exit_status_for(error);
    }
    return run_tool(app_, argc, pointers_to(words).data(), [&] {
      const CLI::App* command = &app_;
      while (!actions_.contains(command)) command = command->get_subcommands().front();
      return actions_.at(command)();
    });
  }

 private:
  CLI::App& add(const char* name, const char* help, const char* example,
                const std::function<int(RackRun&)>& action) {
    CLI::App& command = *app_.add_subcommand(name, help);
    actions_[&command] = [this, action] {
      RackRun chosen(options_);
      return action(chosen);
    };
    command.footer(
        fmt::format("It also takes the vendor's --ipum, --global-credentials and "
                    "--log-dir.\n\nExample:\n  rack_tool {} {}",
                    name, example));
    command.add_option("--unit", options_.units, "Only these, by number or serial")
        ->delimiter(',')
        ->type_name("UNIT");
    command.add_option("--ipum", options_.ipums)->type_size(7)->allow_extra_args(false)->group("");
    command.add_option("--global-credentials", options_.global_credentials)->expected(4)->group("");
    command.add_option("--log-dir", options_.log_dir)
        ->group("")
        ->each([this](const std::string& folder) {
          append(options_.tool_flags, Words{"--log-dir", folder});
        });
    return command;
  }

  /// A flag of the vendor's, which goes to the release's tool.
  CLI::Option* pass(CLI::App& command, const std::string& flag, const char* value,
                    const char* help) {
    return command
        .add_option_function<std::string>(
            flag,
            [this, flag](const std::string& given) {
              append(options_.tool_flags, Words{flag, given});
            },
            help)
        ->type_name(value);
  }

  void add_consent(CLI::App& command) {
    command.add_flag("--allow-disruption", options_.allow_disruption,
                     "Consent to stopping running jobs");
    command.add_flag("--yes", options_.yes, "Answer yes to every question");
  }

  void add_release_commands() {
    CLI::App& group = *app_.add_subcommand("release", "Keep releases of the machines' software");
    group.require_subcommand(1)->footer("Example:\n  rack_tool release list");
    const auto add_one = [&](const char* name, const char* help, const char* example,
                             int (*action)(const RackOptions&)) {
      CLI::App* command = group.add_subcommand(name, help);
      command->footer(fmt::format("Example:\n  rack_tool release {} {}", name, example));
      actions_[command] = [this, action] { return action(options_); };
      return command;
    };
    CLI::App* adding = add_one("add", "Unpack one into ~/IPU-M_releases",
                               "IPU_M_SW-2.6.0.tar.gz --upgrades-from 2.5.x", add_release);
    adding->add_option("SOURCE", options_.release, "A tarball, or a folder")
        ->required()
        ->type_name("");
    adding
        ->add_option("--upgrades-from", options_.upgrades_from,
                     "The starting versions in its release notes")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("V");
    adding->add_option("--sha256", options_.sha256, "Refuse a tarball with another checksum")
        ->type_name("SUM");
    adding->add_flag("--shared", options_.is_shared, "For every member of gc-ipu; needs sudo");
    adding->add_flag("--venv", options_.make_venv, "Install its requirements.txt, if need be");
    adding->add_option("--python-package", options_.python_packages, "Install this for its tool")
        ->allow_extra_args(false)
        ->type_name("P");
    add_one("list", "List those at hand", "--json", list_releases)
        ->add_flag("--json", options_.as_json, "Print an array");
    for (CLI::App* command :
         {add_one("use", "Choose the one that the pod is to run", "2.6.0", use_release),
          add_one("remove", "Delete one, with its logs", "2.5.0", remove_release)}) {
      command->add_option("VERSION", options_.release, "As the list shows it")
          ->required()
          ->type_name("");
    }
  }

  void add_upgrade() {
    UpgradeOptions& upgrade = options_.upgrade;
    CLI::App& command =
        add("upgrade", "Bring the machines to the release in use", "--dry-run", upgrade_machines);
    command.add_option("--release", options_.release, "This one, which is then in use")
        ->type_name("VERSION");
    auto* dry = command.add_flag("--dry-run", options_.dry_run, "Show the plan, and stop");
    add_consent(command);
    command.add_flag("--allow-unchecked-path", options_.allow_unchecked_path,
                     "The release notes allow this step");
    command.add_flag("--force", upgrade.force, "Write even if current, or unknown");
    command.add_option("--order", upgrade.order, "one-first (the default), serial or parallel")
        ->check(CLI::IsMember({"one-first", "serial", "parallel"}).description(""))
        ->type_name("");
    const auto seconds = CLI::Range(1, 86400).description("");
    command
        .add_option("--write-timeout", upgrade.write_timeout,
                    "Seconds until a writer is reported (7200)")
        ->check(seconds)
        ->type_name("S");
    command
        .add_option("--boot-timeout", upgrade.boot_timeout,
                    "Seconds for a machine to come back (900)")
        ->check(seconds)
        ->type_name("S");
    command.add_flag("--unlock", options_.unlock, "Give up an upgrade that was cut short")
        ->excludes(dry);
    command.add_flag("--json", options_.as_json, "Print the result as JSON");
    pass(command, "--component", "LIST", "Write only these")->each([&](const std::string&) {
      upgrade.is_partial = true;
    });
    command.add_flag_callback(
        "--golden",
        [&] {
          upgrade.is_partial = true;
          options_.tool_flags.emplace_back("--golden");
        },
        "Write the golden images");
    pass(command, "--gw-root-overlay", "DIR", "Files for each gateway's root")
        ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
    command.add_flag_callback(
        "--sftp", [&] { options_.tool_flags.emplace_back("--sftp"); }, "Copy the images by SFTP");
  }

  void add_release_tool_commands() {
    const auto add_one = [&](const char* name, const char* help, const char* example) -> CLI::App& {
      return add(name, help, example, [name](RackRun& run) { return run_release_tool(run, name); });
    };
    add_consent(add_one("bist", "Run the built-in self test", "--unit 2"));
    add_consent(add_one("bmc-factory-reset", "Reset each BMC to its factory settings", "--unit 2"));
    add_one("hostname", "Name the machines ipum1, ipum2 and so on", "--unit 2");
    CLI::App& logging = add_one("logging-server", "Send the machines' logs to a server",
                                "--address 10.44.44.1 --port 514 --device gw");
    pass(logging, "--address", "A", "The server, which the machines must reach");
    pass(logging, "--port", "P", "Its port");
    pass(logging, "--device", "D", "Whose logs");
    pass(add_one("update-root-overlay", "Copy files into each gateway's root", "--overlay ./root"),
         "--overlay", "DIR", "The files");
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
    status.add_flag("--show-json,--json", options_.show_json,
                    "Print an array, with one item a machine");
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
    add_consent(test);
    test.add_option("--ipu-link-topology", options_.topology)->group("");
    test.add_option("--vipu-path", options_.vipu_path)->group("");
  }

  CLI::App app_{"Looks after the machines of a Direct Attach IPU-POD.", "rack_tool"};
  RackOptions options_;
  std::map<const CLI::App*, std::function<int()>> actions_;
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
