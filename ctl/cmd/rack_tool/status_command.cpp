#include <set>

#include "common/text/text.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/machines/release/tool.hpp"

namespace gcipu {
namespace {

/// One item of `rack_tool status --show-json`. Its keys follow those of the vendor's tool.
struct MachineStatus : api::Unit {
  struct Running {
    std::optional<Version> ipumSoftware;
    std::optional<std::string> bmc;
    std::optional<Version> vipu;
  };
  struct Expected {
    std::optional<std::string> ipumSoftware;
  };

  Running runningVersions;
  /// Why a version is not known.
  std::optional<Error> error;
  Expected expectedVersions;
  std::optional<bool> current;
  bool mixedPod = false;
  /// This one is not printed, but decides the exit status.
  bool refuses_password = false;
};
BOOST_DESCRIBE_STRUCT(MachineStatus::Running, (), (ipumSoftware, bmc, vipu))
BOOST_DESCRIBE_STRUCT(MachineStatus::Expected, (), (ipumSoftware))
BOOST_DESCRIBE_STRUCT(MachineStatus, (api::Unit),
                      (runningVersions, error, expectedVersions, current, mixedPod))

MachineStatus describe_machine(const RackRun& run, const api::Unit& unit,
                               const std::optional<api::Release>& expected) {
  MachineStatus machine{unit};
  MachineStatus::Running& running = machine.runningVersions;
  bool has_password = false;
  // A failure is only noted, so that what cannot be read does not hide the rest.
  try {
    const Rack rack(run.site);
    if (Remote gateway = rack.part_of(unit, api::Role::gateway); gateway.answers) {
      has_password = !gateway.login().password.empty();
      const Printout vipu = gateway.attempt("gateway_version", {}, std::chrono::seconds(10));
      if (vipu.finished.succeeded()) running.vipu = Version::find_in(vipu.finished.out);
      running.ipumSoftware = read_running_release(rack, unit, choose_release("", rack.status()));
    }
  } catch (const PasswordRefused& refusal) {
    machine.error = refusal;
    machine.refuses_password = has_password;
  } catch (const Error& error) {
    machine.error = error;
  }
  running.bmc = run.site.daemon->call(api::GetUnit{shown(unit.unit)}).firmware;
  if (expected) machine.expectedVersions.ipumSoftware = expected->version;
  if (expected && running.ipumSoftware)
    machine.current = Version::parse(expected->version) == running.ipumSoftware;
  return machine;
}

std::vector<Cell> row_for(const MachineStatus& machine) {
  const auto part_cell = [&](const std::optional<api::Part>& part) {
    const bool is_off =
        machine.state == api::UnitState::off && state_of(part) == api::PartState::down;
    return is_off ? Cell{"off", Tone::faint} : state_cell(state_of(part));
  };
  const auto text_of = [](const std::optional<Version>& version) {
    return version ? shown(version->str()) : "unknown";
  };
  const MachineStatus::Running& running = machine.runningVersions;
  return {shown(machine.unit),
          shown(machine.serial),
          state_cell(machine.state),
          part_cell(machine.bmc),
          part_cell(machine.gateway),
          part_cell(machine.rnic),
          shown(running.bmc.value_or("unknown")),
          text_of(running.vipu),
          {text_of(running.ipumSoftware), machine.current == true ? Tone::good : Tone::caution},
          shown(machine.expectedVersions.ipumSoftware)};
}

bool is_faulty(const MachineStatus& machine) {
  using State = api::UnitState;
  return machine.refuses_password ||
         contains(std::array{State::degraded, State::incomplete, State::write_failed},
                  machine.state);
}

int show_status(RackRun& run, bool as_json, int fan_out) {
  const auto expected = run.site.status().release;
  std::vector<MachineStatus> machines(run.units.size());
  in_parallel(
      machines.size(),
      [&](size_t i) { machines[i] = describe_machine(run, run.units[i], expected); }, fan_out);
  std::set<Version> versions;
  for (const MachineStatus& machine : machines) {
    if (const auto& version = machine.runningVersions.ipumSoftware) versions.insert(*version);
  }
  const Words releases = transformed(versions, &Version::str);
  for (MachineStatus& machine : machines) machine.mixedPod = releases.size() > 1;
  Table table(
      {"UNIT", "SERIAL", "STATE", "BMC", "GW", "RNIC", "BMC FW", "V-IPU", "RELEASE", "EXPECTED"});
  for (const MachineStatus& machine : machines) table.add_on_top(row_for(machine));
  run.console.show(as_json ? to_text(encode(machines), 2) : table.str());
  if (!as_json && releases.size() > 1) {
    run.console.warn(
        fmt::format("The pod is mixed: it runs {}. `rack_tool upgrade` brings it to one release.",
                    join(releases, " and ")));
  }
  std::set<std::string> told;
  for (const MachineStatus& machine : machines) {
    if (machine.error && told.insert(machine.error->what()).second)
      run.console.report("rack_tool", *machine.error);
  }
  return std::ranges::any_of(machines, is_faulty) ? 1 : 0;
}

}  // namespace

Verb status_command() {
  static bool as_json = false;
  static int fan_out = usual_fan_out;
  return on_machines("status", "Show which parts answer, and their versions", "--show-json",
                     {{"--show-json,--json", &as_json, "Print an array, with one item a machine"},
                      {"--show-running-version", [] {}, "Versions are always shown"},
                      {"--no-color", [] { setenv("NO_COLOR", "1", 1); }, "Never colour"},
                      fan_out_option(fan_out)},
                     [](RackRun& run) { return show_status(run, as_json, fan_out); });
}

}  // namespace gcipu
