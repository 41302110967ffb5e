#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/ops/pod_changes.hpp"

namespace gcipu {
namespace {

struct ShellOptions {
  std::string device;
  std::string command;
  Words words;
  std::string key_file;
  int timeout_seconds = 300;
  int fan_out = usual_fan_out;
} shell;

api::Role role_of(const std::string& device) {
  return device == "bmc" ? api::Role::bmc : api::Role::gateway;
}

/// Each machine's output is shown whole, as soon as it has ended. Once the command has succeeded,
/// `confirm` throws Error or adds to that output.
int run_everywhere(RackRun& run, const std::vector<api::Role>& roles, const std::string& command,
                   const std::string& input = {},
                   const std::function<std::string(Remote&)>& confirm = {}) {
  catch_interrupts();
  const Rack rack(run.site);
  std::vector<Remote> remotes;
  for (const api::Unit& unit : run.units) {
    for (const api::Role role : roles) remotes.push_back(rack.part_of(unit, role));
  }
  std::vector<int> failed(remotes.size());
  const auto run_on = [&](size_t i) {
    Remote& remote = remotes[i];
    const std::string label = roles.size() > 1 ? remote.name : fmt::format("unit {}", *remote.unit);
    const auto labelled = [&](const std::string& text) {
      std::string lines;
      for (const std::string& line : lines_of(text)) {
        Words columns = split(line, '\t');
        for (std::string& column : columns) column = printable(column, text.size() * 4);
        lines += fmt::format("{}: {}\n", label, join(columns, "\t"));
      }
      return lines;
    };
    try {
      const int seconds = shell.timeout_seconds;
      if (remote.answers) remote.record_access(command);
      Finished finished = remote.run(command, std::chrono::seconds(seconds), input);
      if (finished.succeeded() && confirm) finished.out += confirm(remote);
      if (!finished.out.empty()) run.console.show(labelled(finished.out));
      run.console.show_errors(labelled(finished.err));
      if (finished.timed_out)
        throw Error(fmt::format("it did not end within {} s, and may still be running", seconds),
                    "give a longer --timeout");
      if (!finished.succeeded()) throw Error(fmt::format("exit status {}", finished.status));
    } catch (const Error& error) {
      failed[i] = *remote.unit;
      run.console.report(
          std::string_view(error.what()).starts_with(remote.name) ? "rack_tool" : label, error);
    }
  };
  in_parallel(remotes.size(), run_on, shell.fan_out);
  std::erase(failed, 0);
  run.sum_up(failed);
  return failed.empty() ? 0 : 1;
}

std::string public_key(const std::string& given) {
  const std::string start = environment("HOME") + "/.ssh/id_";
  const Words usual{start + "ed25519.pub", start + "ecdsa.pub", start + "rsa.pub"};
  const Words files = given.empty() ? usual : Words{given};
  for (const std::string& file : files) {
    std::string key = peek(file);
    if (key.empty()) continue;
    const bool is_public =
        key.starts_with("ssh-") || key.starts_with("ecdsa-") || key.starts_with("sk-");
    if (!is_public || lines_of(key).size() > 1)
      throw Error(file + " is not one public key", "give the file that ends in .pub");
    return key;
  }
  throw Error("there is no public key in " + join(files),
              "make one with `ssh-keygen`, or give --key FILE");
}

int run_command(RackRun& run) {
  return run_everywhere(run, {role_of(shell.device)}, shell.command);
}

int install_key(RackRun& run) {
  const std::string key = public_key(shell.key_file);
  const auto confirm = [&](Remote& remote) {
    if (remote.accepts_key(key)) return "the key is installed";
    throw Error(
        remote.name + " has stored the key, but does not accept it",
        "an old BMC takes only RSA keys: make one with `ssh-keygen -t rsa`, and give --key");
  };
  return run_everywhere(run, {api::Role::bmc, api::Role::gateway}, from_profile("install_key"),
                        key + "\n", confirm);
}

int open_shell(RackRun& run) {
  catch_interrupts();
  if (run.units.size() > 1)
    throw Error(ErrorKind::invalid_argument, "a shell is for one unit",
                "for several, use `rack_tool run-command`");
  Remote remote = Rack(run.site).part_of(run.units.at(0), role_of(shell.device));
  return remote.open_shell(shell.words);
}

int test_vipu(RackRun& run) {
  catch_interrupts();
  if (!run.options.tool_flags.empty() || !run.options.selection.is_empty()) {
    run.console.warn(
        "The whole cluster is tested as it stands, by the controller's own vipu-admin. "
        "--ipu-link-topology, --vipu-path and --unit have no effect.");
  }
  return run.guarded([](JobGuard& guard, Json&) {
    test_cluster(guard);
    return 0;
  });
}

}  // namespace

std::vector<Verb> machine_commands() {
  // Scripts that were written for the vendor's tool give no --yes.
  static PowerOptions power{.caution = Caution::unless_script_finds_no_job};
  const auto set_power = [](PowerVerb verb) {
    return [verb](RackRun& run) {
      return run.guarded([&](JobGuard& guard, Json& result) {
        return report_power(change_power(guard, verb, power, run.units), result);
      });
    };
  };
  const auto set_unit = [](const std::string& unit) { machine_options().selection.names = {unit}; };
  const OptionRules device{.is_required = true, .choices = {"gw", "bmc"}};
  const Option fan_out = fan_out_option(shell.fan_out);
  // clang-format off
  return {
      on_machines("power-on", "Power on, and wait for the machines", "--unit 2",
          {power_options(power).front()}, set_power(PowerVerb::on)),
      on_machines("power-off", "Power off; the BMCs stay up", "--unit 2",
          stopping_jobs(power_options(power)), set_power(PowerVerb::off)),
      on_machines("power-cycle", "Power off, and on again", "--unit 2",
          stopping_jobs(power_options(power)), set_power(PowerVerb::cycle)),
      on_machines("run-command", "Run a command on each BMC or gateway", "-d gw -c uptime",
          {{"-c,--command", &shell.command, "A shell command", {.is_required = true}},
           {"-d,--device", &shell.device, "gw or bmc", device},
           {"--timeout S", &shell.timeout_seconds, "Seconds for each machine (300)",
            {.maximum = one_day}},
           fan_out},
          run_command),
      on_machines("install-key", "Let your SSH key in to each BMC and gateway",
          "--key ~/.ssh/id_ed25519.pub",
          {{"--key FILE", &shell.key_file, "By default, the first in ~/.ssh"}, fan_out},
          install_key),
      on_machines("ssh", "Open a shell on one BMC or gateway", "2 gw",
          {{"UNIT", set_unit, "A number or a serial"},
           {"DEVICE", &shell.device, "gw or bmc", device},
           {"COMMAND", &shell.words, "To run in place of a shell, after --"}},
          open_shell),
      on_machines("vipu-test", "Test the cluster's links", "--allow-disruption",
          stopping_jobs({passed_on("--ipu-link-topology", ""), passed_on("--vipu-path", "")}),
          test_vipu)};
  // clang-format on
}

}  // namespace gcipu
