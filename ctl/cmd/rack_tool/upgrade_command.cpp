#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/cmd/rack_tool/commands.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// Leaves its plan in `made` for the report, even if it throws.
void plan_and_upgrade(RackRun& run, std::optional<UpgradePlan>& made) {
  const RackOptions& options = run.options;
  Console& console = run.console;
  if (options.unlock) {
    give_up_upgrade(options.socket, options.force);
    return console.say("The pod is not locked.");
  }
  const Release release = run.release();
  const Fd lock = options.dry_run ? Fd() : lock_release(options.socket);
  const Rack rack = run.rack();
  UpgradePlan& plan = made.emplace(plan_upgrade(rack, run.units, release, options));
  plan.show(console);
  accept_unchecked_path(console, plan.check(rack.status()),
                        options.yes || options.allow_unchecked_path || options.dry_run);
  const size_t writes = plan.count_writes();
  if (options.dry_run) {
    if (writes > 0) name_partitions_at_risk(console, options.socket, plan.units_to_write(), true);
    return console.say("A dry run ends here.");
  }
  if (writes > 0) run.require_consent("write " + counted(writes, "machine"), plan.units_to_write());
  if (writes > 0 || rack.status().maintenance) {
    carry_out(plan, rack, console);
    console.say(
        "V-IPU may need mending now. `sudo direct-attach-setup install` checks it and the "
        "partition.");
  } else if (!plan.has(Action::unknown)) {
    put_in_use(release, *rack.daemon());
    console.say("There is nothing to write.", Tone::good);
  }
  if (plan.has(Action::unknown))
    throw Error("not every machine is known to run " + release.version.str(), "see the note above");
}

}  // namespace

int upgrade_machines(RackRun& run) {
  catch_interrupts();
  std::optional<UpgradePlan> plan;
  const auto print = [&](const Json& error) {
    Json result = plan ? plan->report() : Json{{"release", nullptr}, {"units", Json::array()}};
    result["error"] = error;
    if (run.options.as_json) std::puts(to_text(result, 2).c_str());
  };
  try {
    plan_and_upgrade(run, plan);
  } catch (const Error& error) {
    print(error_json(error));
    throw;
  }
  print(nullptr);
  return 0;
}

}  // namespace gcipu
