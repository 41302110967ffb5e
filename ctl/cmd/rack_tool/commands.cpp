#include "ctl/cmd/rack_tool/commands.hpp"

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/vipu/controller.hpp"

namespace gcipu {
namespace {

api::Role role_of(const std::string& device) {
  return device == "bmc" ? api::Role::bmc : api::Role::gateway;
}

/// Each machine's output is shown whole, as soon as it has ended. Once the command has succeeded,
/// `confirm` throws Error or adds to that output.
int run_everywhere(RackRun& run, const std::vector<api::Role>& roles, const std::string& command,
                   const std::string& input = {},
                   const std::function<std::string(Remote&)>& confirm = {}) {
  catch_interrupts();
  const Rack rack = run.rack();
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
      const int seconds = run.options.timeout_seconds;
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
  in_parallel(remotes.size(), run_on, run.options.fan_out);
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

}  // namespace

int set_power(RackRun& run, PowerVerb verb) {
  // Only a terminal is asked, because scripts written for the vendor's tool give no --yes.
  const bool asks = !run.options.yes && run.console.can_ask();
  if (verb != PowerVerb::on) run.prepare_for(describe_power(verb, run.units), run.units, asks);
  if (asks) confirm_power(run.console, verb, run.units);
  return power_exit_status(
      change_power(run.console, run.options.socket, verb, run.options.power, run.units));
}

int run_command(RackRun& run) {
  return run_everywhere(run, {role_of(run.options.device)}, run.options.command);
}

int install_key(RackRun& run) {
  const std::string key = public_key(run.options.key_file);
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
  Remote remote = run.rack().part_of(run.units.at(0), role_of(run.options.device));
  return remote.open_shell(run.options.shell_command);
}

int test_vipu(RackRun& run) {
  catch_interrupts();
  if (!run.options.topology.empty() || !run.options.vipu_path.empty() ||
      !run.options.selection.is_empty()) {
    run.console.warn(
        "The whole cluster is tested as it stands, by the controller's own vipu-admin. "
        "--ipu-link-topology, --vipu-path and --unit have no effect.");
  }
  const Rack rack = run.rack();
  require_unlocked(rack.status());
  Gateway master = find_controller(rack);
  if (!master.controller.active || master.clusters().empty())
    throw Error("there is no cluster to test", "make one with `sudo direct-attach-setup install`");
  if (!master.partitions().empty()) run.require_consent("test the cluster", rack.status().units);
  master.test_cluster(run.console, is_switched(rack.status()) ? master.clusters().front().at("name")
                                                              : cluster_name);
  return 0;
}

}  // namespace gcipu
