#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/rack_tool/commands.hpp"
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
  if (resets || command == "hostname") rack.daemon()->call(api::AllowRepin{bmc.mac});
  const int status = run_on_terminal(tool);
  if (status == 0 && resets) learn_new_key(run, bmc);
  return status;
}

}  // namespace

int run_release_tool(RackRun& run, const std::string& command) {
  catch_interrupts();
  const Release release = run.release();
  const Rack rack = run.rack();
  require_unlocked(rack.status());
  const Fd lock = lock_release(run.options.socket);
  check_tool_starts(release);
  if (command == "bist" || command == "bmc-factory-reset")
    run.require_consent(fmt::format("run {} on {}", command, counted(run.units.size(), "machine")),
                        run.units);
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

std::optional<int> pass_on_foreign(const Words& arguments, const std::string& socket) {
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
  const auto client = client_for(socket);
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
  if (touches_pod) require_unlocked(status);
  const Command tool = tool_command(required(choose_release("", status)), arguments);
  catch_interrupts();
  return run_on_terminal(tool);
}

}  // namespace gcipu
