#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/rack/commands.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

void upgrade_and_report(RackRun& run, UpgradeReport& report) {
  const RackOptions& options = run.options;
  Console& console = run.console;
  const Release release = run.release();
  const Fd claim = options.dry_run ? Fd() : claim_upgrade(release.folder);
  const Rack rack = run.rack();
  UpgradeOptions wanted = options.upgrade;
  wanted.tool_flags = options.tool_flags;
  wanted.is_partial =
      contains(wanted.tool_flags, "--component") || contains(wanted.tool_flags, "--golden");
  const UpgradePlan plan = plan_upgrade(rack, run.units, release, wanted);
  report = plan.report();
  plan.show(console);
  const std::string doubt = plan.vet(rack);
  accept_unchecked_path(console, doubt,
                        options.yes || options.allow_unchecked_path || options.dry_run);
  const Words written = plan.written();
  if (options.dry_run) return console.say("A dry run ends here.");

  if (!written.empty()) run.require_consent("write " + counted(written.size(), "machine"));
  if (!written.empty() || rack.status().maintenance) {
    carry_out(plan, rack, console, report);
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
  UpgradeReport report;
  const auto print = [&](const Json& error) {
    Json result = encode(report);
    result["error"] = error;
    if (run.options.as_json) std::puts(to_text(result, 2).c_str());
  };
  try {
    if (run.options.unlock) {
      give_up_upgrade(*client_for(run.options.socket), run.options.upgrade.force);
      run.console.say("The pod is not locked.");
    } else {
      upgrade_and_report(run, report);
    }
  } catch (const Error& error) {
    print(error_json(error));
    throw;
  }
  print(nullptr);
  return 0;
}

}  // namespace gcipu
