#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/machines/unattended.hpp"
#include "ctl/ops/repair.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/sched/exports.hpp"
#include "ctl/sched/slurm_upkeep.hpp"

namespace gcipu {
namespace {

struct RepairRequest : RepairOptions {
  bool as_json = false;
  Consent consent;
};

int repair_machine(RepairRequest request) {
  catch_interrupts();
  request.allows_unchecked_path |= request.consent.yes;
  Console console(request.as_json ? stderr : stdout);
  const auto repair = [&](JobGuard& guard, Json& result) {
    repair_unit(guard, request);
    result["unit"] =
        encode(guard.site.daemon->call(api::GetUnit{std::to_string(request.unit)}).unit);
    return 0;
  };
  return run_guarded({}, console, request.consent, request.as_json, repair);
}

int tend() {
  catch_interrupts();
  Console console(stdout);
  int status = 0;
  // The schedulers most need to hear of a controller that fails.
  const auto go_on_after = [&](const char* task, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      check_interrupt();
      console.report(task, error);
      status = exit_status_for(error);
    }
  };
  go_on_after("a job that has lost a machine runs on", stop_broken_jobs);
  // The timer does not fire again while this waits for the lock, or for the controller.
  slurm::find_slurmd();
  const auto watch = real_time().repeat(std::chrono::seconds(20), [] {
    try {
      stop_broken_jobs();
    } catch (const Error& error) {
      tell_syslog(in_one_line(error));
    }
  });
  go_on_after("V-IPU is not tended", [&] { unattended([&] { tend_pod({}, console); }); });
  go_on_after("Slurm is not told", tend_slurm);
  go_on_after("the node's labels are old", [] { refresh_node_features(Site().status()); });
  return status;
}

}  // namespace

std::vector<Verb> repair_commands() {
  static RepairRequest given;
  constexpr ValueCheck a_mac{
      "a MAC", [](const std::string& text) { return Mac::parse(trim(text)).has_value(); }};
  const auto set_unit = [](const std::string& value) { given.unit = std::stoi(value); };
  const auto set_mac = [](const std::string& value) { given.bmc_mac = Mac::parse(trim(value)); };
  // clang-format off
  return {
      {"repair", "Replace a machine while jobs run on the others", "9",
       with_consent(given.consent, {
           {"UNIT", set_unit, "The unit's number", {.check = unit_number}},
           {"--bmc-mac MAC", set_mac, "The new machine's, as on its label", {.check = a_mac}},
           {"--allow-unchecked-path", &given.allows_unchecked_path, "The release notes allow its upgrade"},
           {"--json", &given.as_json, "Print JSON"}}),
       [] { return repair_machine(given); },
       "It always waits for the machine's jobs. Stop it at any time, and run it again to go on."},
      {"tend", "Withhold failed machines, and try mended ones", "", {}, tend,
       "gc-ipu-network-tend.timer runs this every 30 s."}};
  // clang-format on
}

}  // namespace gcipu
