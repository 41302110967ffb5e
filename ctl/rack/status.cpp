#include <algorithm>
#include <set>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/rack/commands.hpp"
#include "ctl/release/running.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/terminal/table.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

struct GatewayVersions {
  std::optional<Version> release;
  std::optional<Version> vipu;
  /// Why one of them is not known.
  std::optional<Error> trouble;
  bool refuses_password = false;
};

/// What cannot be read must not hide the rest.
GatewayVersions read_versions(const RackRun& run, const Json& unit) {
  GatewayVersions versions;
  bool has_password = false;
  try {
    const Rack rack = run.rack();
    Remote gateway = rack.part_of(unit, "gateway");
    if (!gateway.answers) return versions;
    has_password = !gateway.login().password.empty();
    const Printout vipu = gateway.attempt("gateway_version", {}, std::chrono::seconds(10));
    if (vipu.finished.succeeded()) versions.vipu = Version::find_in(vipu.finished.out);
    versions.release = read_running_release(rack, unit, choose_release("", rack.status()));
  } catch (const PasswordRefused& refusal) {
    versions.trouble = refusal;
    versions.refuses_password = has_password;
  } catch (const Error& error) {
    versions.trouble = error;
  }
  return versions;
}

Json describe_machine(const RackRun& run, const Json& unit, const Json& expected,
                      const GatewayVersions& versions) {
  const Json details =
      client_for(run.options.socket)->call("GetUnit", {{"unit", shown(unit, "unit")}});
  const auto& [release, vipu, trouble, refuses_password] = versions;
  Json machine = unit;
  machine["runningVersions"] = {{"ipumSoftware", release ? Json(release->str()) : Json()},
                                {"bmc", member(details, "firmware")},
                                {"vipu", vipu ? Json(vipu->str()) : Json()}};
  machine["error"] = trouble ? error_json(*trouble) : Json();
  machine["expectedVersions"] = {{"ipumSoftware", expected}};
  machine["current"] = release && expected.is_string()
                           ? Json(Version::parse(expected.get<std::string>()) == release)
                           : Json();
  return machine;
}

/// The releases that are known to run.
Words releases_in(const std::vector<Json>& machines) {
  std::set<Version> versions;
  for (const Json& machine : machines) {
    if (const auto version =
            Version::parse(string_member(member(machine, "runningVersions"), "ipumSoftware")))
      versions.insert(*version);
  }
  Words texts;
  for (const Version& version : versions) texts.push_back(version.str());
  return texts;
}

}  // namespace

int show_status(RackRun& run) {
  const Json status = client_for(run.options.socket)->call("GetStatus");
  const Json& expected = member(status, "release");
  std::vector<Json> machines(run.units.size());
  std::vector<GatewayVersions> versions(run.units.size());
  in_parallel(machines.size(), [&](size_t i) {
    versions[i] = read_versions(run, run.units[i]);
    machines[i] = describe_machine(run, run.units[i], member(expected, "version"), versions[i]);
  });
  const Words releases = releases_in(machines);
  for (Json& machine : machines) machine["mixedPod"] = releases.size() > 1;
  Table table(
      {"UNIT", "SERIAL", "STATE", "BMC", "GW", "RNIC", "BMC FW", "V-IPU", "RELEASE", "EXPECTED"});
  for (auto machine = machines.rbegin(); machine != machines.rend(); ++machine) {
    const auto part = [&](const char* name) {
      const Cell cell = state_cell(member(*machine, name));
      return member(*machine, "state") == "off" && cell.text == "down" ? Cell{"off", Tone::faint}
                                                                       : cell;
    };
    const auto version = [&](const char* name) {
      const Json& running = member(*machine, "runningVersions");
      return Cell{member(running, name).is_null() ? "unknown" : shown(running, name)};
    };
    table.add({{shown(*machine, "unit")},
               {shown(*machine, "serial")},
               state_cell(*machine),
               part("bmc"),
               part("gateway"),
               part("rnic"),
               version("bmc"),
               version("vipu"),
               {version("ipumSoftware").text,
                member(*machine, "current") == true ? Tone::good : Tone::caution},
               {shown(expected, "version")}});
  }
  run.console.show(run.options.show_json ? to_text(machines, 2) : table.str());
  if (!run.options.show_json && releases.size() > 1) {
    run.console.say(
        fmt::format("The pod is mixed: it runs {}. `rack_tool upgrade` brings it to one release.",
                    join(releases, " and ")),
        Tone::caution);
  }
  std::set<std::string> told;
  for (const GatewayVersions& read : versions) {
    if (read.trouble && told.insert(read.trouble->what()).second)
      run.console.report("rack_tool", *read.trouble);
  }
  const auto is_faulty = [](const Json& machine) {
    return contains(std::array{"degraded", "incomplete", "write-failed"}, shown(machine, "state"));
  };
  return std::ranges::any_of(machines, is_faulty) ||
                 std::ranges::any_of(versions, &GatewayVersions::refuses_password)
             ? 1
             : 0;
}

}  // namespace gcipu
