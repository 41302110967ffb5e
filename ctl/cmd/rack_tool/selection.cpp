#include <fmt/chrono.h>

#include <fstream>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/rack_tool/commands.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

MachineLogins logins_from(const Words& words) {
  const auto last = words.end();
  return {Login{last[-4], last[-3]}, Login{last[-2], last[-1]}};
}

Selection selection_of(const RackOptions& options) {
  Words names = options.shell_unit.empty() ? options.selection.names : Words{options.shell_unit};
  const std::vector<api::Unit> units = options.status().units;
  for (const Words& ipum : options.ipums) {
    for (const api::Unit& unit : units) {
      if (is_named_by(unit, ipum)) names.push_back(std::to_string(unit.unit));
    }
  }
  // pass_on_foreign() found each --ipum a moment ago. An empty list would choose every machine.
  if (names.size() < options.ipums.size())
    throw Error("the pod's addresses have just changed", "try again");
  return {names, options.selection.racks};
}

}  // namespace

bool is_named_by(const api::Unit& unit, const Words& ipum) {
  return unit.bmc && unit.gateway && shown(unit.bmc->address) == ipum.at(1) &&
         shown(unit.gateway->address) == ipum.at(2);
}

RackRun::RackRun(const RackOptions& given)
    : options(given), console(given.as_json ? stderr : stdout) {
  units = choose_units(*options.daemon(), selection_of(options));
  if (options.log_dir.empty()) return;
  const auto path = fmt::format("{}/rack_tool-{:%Y%m%dT%H%M%S}.log", options.log_dir,
                                fmt::gmtime(std::time(nullptr)));
  const auto log = std::make_shared<std::ofstream>(path, std::ios::app);
  if (!*log) throw Error("cannot write " + path, "give a --log-dir that exists and is yours");
  console.record = [log](const std::string& line) { *log << line << '\n' << std::flush; };
}

Rack RackRun::rack() const {
  Credentials credentials;
  if (!options.global_credentials.empty()) {
    credentials.shared = logins_from(options.global_credentials);
  } else if (access(options.credentials_file.c_str(), R_OK) == 0) {
    credentials = load_credentials(options.credentials_file);
  } else if (exists(options.credentials_file) && options.ipums.empty()) {
    throw Error(ErrorKind::not_permitted,
                fmt::format("only root and the group {} may log in to the machines", admin_group),
                fmt::format("run `sudo usermod -aG {} $USER`, and log in again", admin_group));
  }
  credentials.is_by_number = !options.ipums.empty();
  for (const Words& ipum : options.ipums) {
    for (const api::Unit& unit : units) {
      if (is_named_by(unit, ipum)) credentials.units[unit.unit] = logins_from(ipum);
    }
  }
  return {options.socket, credentials};
}

void RackRun::sum_up(const std::vector<int>& failed) {
  // It goes to standard error, so that standard output holds only what the machines printed.
  if (is_switched(options.status())) console.show_errors(summary_of("Done", units, failed) + "\n");
}

void RackRun::prepare_for(const std::string& what, const std::vector<api::Unit>& touched,
                          bool will_ask) {
  drain.emplace(console, options.socket, what, options.waits_for_jobs);
  name_partitions_at_risk(console, options.socket, touched, will_ask);
}

void RackRun::require_consent(const std::string& what, const std::vector<api::Unit>& touched) {
  prepare_for(what, touched, !options.yes && !options.allow_disruption);
  console.require_consent(
      options.yes || options.allow_disruption, fmt::format("Stop any running job, and {}?", what),
      Error(fmt::format("it would stop running jobs to {}, so that was not done", what),
            "when no job runs, give --allow-disruption"));
}

}  // namespace gcipu
