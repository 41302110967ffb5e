#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/machines/release/tool.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

/// The daemon accepts a reset BMC's new SSH key only for a short time, so it is fetched at once.
void learn_new_key(RackRun& run, Remote bmc) {
  run.console.progress(fmt::format("waiting for {} to come back", bmc.name));
  const auto has_new_key = [&] {
    try {
      return bmc.refresh_key();
    } catch (const Error&) {
      return false;
    }
  };
  if (!poll_until(std::chrono::minutes(5), has_new_key, std::chrono::seconds(2)))
    run.console.warn(bmc.name + " has shown no new SSH key, so it may not have been reset.");
  run.console.say("If its password is now the factory's, `gcctl status` says so.");
}

int run_on_unit(RackRun& run, const Rack& rack, const Release& release, const std::string& command,
                const api::Unit& unit) {
  const Words* named =
      find_where(run.options.ipums, [&](const Words& ipum) { return is_named_by(unit, ipum); });
  Words arguments{command};
  append(arguments, run.options.tool_flags);
  append(arguments, machine_flag(rack, unit, named != nullptr ? named->front() : ""));
  // The release's tool checks no SSH key and notices no loose cable, so we check both first.
  Remote bmc = rack.part_of(unit, api::Role::bmc);
  bmc.refresh_key();
  if (Remote gateway = rack.part_of(unit, api::Role::gateway); gateway.answers)
    gateway.refresh_key();
  const Command tool = tool_command(release, arguments, ToolOutput::blotted);
  const bool resets = command == "bmc-factory-reset";
  // A BMC makes a new certificate for a new host name too.
  if (resets || command == "hostname") rack.daemon().call(api::AllowRepin{bmc.mac});
  const int status = run_on_terminal(tool);
  if (status == 0 && resets) learn_new_key(run, bmc);
  return status;
}

/// Runs a command of the release's tool on each machine in turn.
int run_release_tool(RackRun& run, JobGuard& guard, const std::string& command, bool stops_jobs) {
  catch_interrupts();
  const Release release = required(choose_release("", run.site.status()));
  const Rack rack(run.site);
  require_unlocked(rack.status());
  const Fd lock = guard.consent.dry_run ? Fd() : lock_release(rack.daemon());
  check_tool_starts(release);
  const std::vector<int> units = numbers_of(run.units);
  if (stops_jobs && !guard.clear({fmt::format("run {} on {}", command, name_units(units)), units}))
    return 0;
  std::vector<int> failed;
  for (const api::Unit& unit : run.units) {
    require_unlocked(rack.refreshed().status());
    const std::string label = "unit " + shown(unit.unit);
    run.console.say(fmt::format("{}: {}, by release {}", label, command, release.version.str()),
                    Tone::strong);
    try {
      if (const int status = run_on_unit(run, rack, release, command, unit); status != 0)
        throw Error(fmt::format("the release's tool ended with status {}", status),
                    "see what it printed");
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_permitted) throw;
      run.console.report(label, error);
      failed.push_back(unit.unit);
    }
    check_interrupt();
  }
  run.sum_up(failed);
  return failed.empty() ? 0 : 1;
}

Verb by_release_tool(const char* name, const char* help, const char* example,
                     const std::vector<Option>& options) {
  const bool stops_jobs = find_by(options, &Option::usage, "--yes") != nullptr;
  return on_machines(name, help, example, options, [=](RackRun& run) {
    return run.guarded(
        [&](JobGuard& guard, Json&) { return run_release_tool(run, guard, name, stops_jobs); });
  });
}

}  // namespace

std::vector<Verb> release_tool_commands() {
  // clang-format off
  return {
      by_release_tool("bist", "Run the built-in self test", "--unit 2", stopping_jobs()),
      by_release_tool("bmc-factory-reset", "Reset each BMC to its factory settings", "--unit 2",
          stopping_jobs()),
      by_release_tool("hostname", "Name the machines ipum1, ipum2 and so on", "--unit 2", {}),
      by_release_tool("logging-server", "Send the machines' logs to a server",
          "--address 10.44.44.1 --port 514 --device gw",
          {passed_on("--address A", "The server, which the machines must reach"),
           passed_on("--port P", "Its port"),
           passed_on("--device D", "Whose logs")}),
      by_release_tool("update-root-overlay", "Copy files into each gateway's root",
          "--overlay ./root", {passed_on("--overlay DIR", "The files")})};
  // clang-format on
}

std::optional<int> pass_on_foreign(const Words& arguments) {
  bool has_config_file = false;
  std::vector<Words> ipums;
  for (auto word = arguments.begin(); word < arguments.end() && *word != "--"; ++word) {
    const ptrdiff_t left = arguments.end() - word - 1;
    if (*word == "--config-file" || word->starts_with("--config-file=")) {
      has_config_file = true;
    } else if (*word == "--ipum" && left >= ipum_words) {
      ipums.emplace_back(word + 1, word + 1 + ipum_words);
      word += ipum_words;
    } else if ((*word == "-c" || *word == "--command") && left > 0) {
      ++word;
    }
  }
  if (!has_config_file && ipums.empty()) return std::nullopt;
  const auto client = socket_client();
  // Without the daemon, nobody can say that an address is not this pod's.
  const api::Status status =
      ipums.empty() ? status_from(*client).value_or(api::Status{}) : client->call(api::GetStatus{});
  bool is_foreign = has_config_file;
  bool touches_pod = false;
  for (const Words& ipum : ipums) {
    const auto is_it = [&](const api::Unit& unit) { return is_named_by(unit, ipum); };
    is_foreign = is_foreign || std::ranges::none_of(status.units, is_it);
    for (const api::Unit& unit : status.units) {
      for (const auto address : {address_of(unit.bmc), address_of(unit.gateway)})
        touches_pod = touches_pod || (address && contains(ipum, address->str()));
    }
  }
  if (!is_foreign) return std::nullopt;
  if (touches_pod && !has_config_file) {
    throw Error(ErrorKind::invalid_argument,
                "--ipum has an address of this pod, beside one that is not that machine's",
                "choose this pod's machines with --unit; `gcctl status` shows their addresses");
  }
  // The file may name any machine, and a write goes on while the daemon is down.
  if (touches_pod || (has_config_file && arguments.front() != "status")) {
    require_unlocked(status);
    if (exists(fmt::format("{}/writing", default_state_dir)))
      throw Error("a machine's firmware is being written", maintenance_fix);
  }
  const Command tool = tool_command(required(choose_release("", status)), arguments);
  catch_interrupts();
  return run_on_terminal(tool);
}

}  // namespace gcipu
