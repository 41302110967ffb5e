#include "ctl/cmd/rack_tool/rack_run.hpp"

#include <fmt/chrono.h>

#include <fstream>

#include "common/files/peek.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

MachineLogins logins_from(const Words& words) {
  const auto last = words.end();
  return {Login{last[-4], last[-3]}, Login{last[-2], last[-1]}};
}

Selection selection_of(const MachineOptions& options, const std::vector<api::Unit>& units) {
  Words names = options.selection.names;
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

Credentials credentials_of(const MachineOptions& options, const std::vector<api::Unit>& units) {
  Credentials credentials;
  if (!options.global_credentials.empty()) {
    credentials.shared = logins_from(options.global_credentials);
  } else if (access(credentials_path().c_str(), R_OK) == 0) {
    credentials = load_credentials(credentials_path());
  } else if (exists(credentials_path()) && options.ipums.empty()) {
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
  return credentials;
}

}  // namespace

bool is_named_by(const api::Unit& unit, const Words& ipum) {
  return unit.bmc && unit.gateway && shown(unit.bmc->address) == ipum.at(1) &&
         shown(unit.gateway->address) == ipum.at(2);
}

RackRun::RackRun(const MachineOptions& given)
    : options(given), console(given.as_json ? stderr : stdout) {
  units = choose_units(*site.daemon, selection_of(options, site.status().units));
  site.credentials = [this] { return credentials_of(options, units); };
  if (options.log_dir.empty()) return;
  const auto path = fmt::format("{}/rack_tool-{:%Y%m%dT%H%M%S}.log", options.log_dir,
                                fmt::gmtime(std::time(nullptr)));
  const auto log = std::make_shared<std::ofstream>(path, std::ios::app);
  if (!*log) throw Error("cannot write " + path, "give a --log-dir that exists and is yours");
  console.record = [log](const std::string& line) { *log << line << '\n' << std::flush; };
}

void RackRun::sum_up(const std::vector<int>& failed) {
  // It goes to standard error, so that standard output holds only what the machines printed.
  if (is_switched(site.status())) console.show_errors(summary_of("Done", units, failed) + "\n");
}

MachineOptions& machine_options() {
  static MachineOptions given;
  return given;
}

std::vector<Option> selection_options(Selection& selection) {
  return {{"--unit UNIT",
           &selection.names,
           "Only these: numbers, ranges or serials",
           {.splits_at_commas = true}},
          {"--rack R", &selection.racks, "Only this rack's", {.words_each = 1}}};
}

Option fan_out_option(int& fan_out) {
  return {"--fan-out N", &fan_out, "How many machines at once (32)", {.maximum = 256}};
}

Option passed_on(const char* usage, const char* help, OptionRules rules) {
  Option option{usage, {}, help, std::move(rules)};
  option.target = [name = option.name()](const std::string& value) {
    append(machine_options().tool_flags, Words{name, value});
  };
  return option;
}

std::vector<Option> stopping_jobs(std::vector<Option> options) {
  options.push_back({"--json", &machine_options().as_json, "Print the result as JSON"});
  return with_consent(machine_options().consent, std::move(options));
}

Verb on_machines(const char* name, const char* help, const char* example,
                 const std::vector<Option>& own_options, const std::function<int(RackRun&)>& act) {
  MachineOptions& given = machine_options();
  const auto set_log_dir = [&given](const std::string& folder) {
    given.log_dir = folder;
    append(given.tool_flags, Words{"--log-dir", folder});
  };
  std::vector<Option> options = selection_options(given.selection);
  append(options, std::vector<Option>{{"--ipum", &given.ipums, "", {.words_each = ipum_words}},
                                      {"--global-credentials",
                                       &given.global_credentials,
                                       "",
                                       {.words_in_all = credentials_words}},
                                      {"--log-dir", set_log_dir}});
  append(options, own_options);
  const auto run = [act, &given] {
    RackRun chosen(given);
    return act(chosen);
  };
  return {name,    help, example,
          options, run,  "It also takes the vendor's --ipum, --global-credentials and --log-dir."};
}

}  // namespace gcipu
