#include "ctl/upgrade/plan.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/release/running.hpp"
#include "ctl/release/tool.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/terminal/table.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

constexpr auto question_limit = std::chrono::seconds(20);

Cell cell_for(Action action) {
  return std::array<Cell, 8>{{{"current, so skipped", Tone::good},
                              {"newer, so left alone", Tone::caution},
                              {"version unknown, so left alone", Tone::caution},
                              {"cannot be reached", Tone::bad},
                              {"upgrade", Tone::strong},
                              {"downgrade", Tone::caution},
                              {"write again", Tone::strong},
                              {"see the earlier write through", Tone::strong}}}
      .at(static_cast<size_t>(action));
}

const api::Write* write_of(const api::Unit& unit, const api::Status& status) {
  return find_where(status.writes,
                    [&](const api::Write& write) { return write.unit == unit.unit; });
}

bool can_be_followed(const api::Write* write) {
  if (write == nullptr || write->state != api::WriteState::writing) return false;
  const Writer writer(write->log);
  return writer.is_running() || writer.exit_status() == 0;
}

bool was_whole(const std::string& log) try {
  const WriteTerms terms = Writer(log).terms();
  return !terms.is_partial || terms.needs_full_write;
} catch (const Error&) {
  return true;
}

Action action_for(const std::optional<Version>& running, bool is_unverified,
                  const UpgradePlan& plan) {
  const UpgradeOptions& options = plan.options;
  if (!running) return options.force ? Action::rewrite : Action::unknown;
  if (*running < plan.release.version) return Action::upgrade;
  if (*running > plan.release.version)
    return options.may_downgrade ? Action::downgrade : Action::newer;
  return is_unverified || options.force || options.is_partial ? Action::rewrite : Action::current;
}

void examine(MachinePlan& machine, const Rack& rack, const UpgradePlan& plan) {
  const api::Write* write = write_of(machine.unit, rack.status());
  if (can_be_followed(write)) {
    machine.action = Action::follow;
    machine.writer = Writer(write->log);
    return;
  }
  machine.needs_full_write = write != nullptr && was_whole(write->log);
  try {
    const Remote gateway = rack.part_of(machine.unit, api::Role::gateway);
    // A failed write may have left a gateway that does not boot.
    if (gateway.answers || !plan.options.force)
      machine.running = read_running_release(rack, machine.unit, plan.release);
    machine.action = action_for(machine.running, write != nullptr, plan);
    if (!machine.is_written()) return;
    // The release's tool knows nothing of our pins, so they are checked before it gets a password.
    machine_flag(rack, machine.unit);
    rack.part_of(machine.unit, api::Role::bmc).run("true", question_limit);
  } catch (const Error& error) {
    check_interrupt();
    machine.action = Action::unreachable;
    machine.trouble = error;
  }
}

[[noreturn]] void refuse_jump(const MachinePlan& machine, const Release& target,
                              const api::Status& status) {
  const auto route = find_route(*machine.running, target, releases_at_hand(status));
  Words versions{machine.running_text()};
  for (const Release& step : route) versions.push_back(step.version.str());
  throw Error(
      fmt::format("unit {} runs {}, and {} upgrades only from {}", machine.number,
                  machine.running_text(), target.version.str(), join(target.upgrades_from)),
      route.empty()
          ? "no route is known through the releases at hand; add one of those, with its "
            "own --upgrades-from, and upgrade to it first"
          : fmt::format(
                "take the route {}, starting with `rack_tool upgrade --release {} --unit {}`",
                join(versions, " -> "), versions.at(1), machine.number));
}

}  // namespace

bool MachinePlan::is_written() const {
  return action == Action::upgrade || action == Action::downgrade || action == Action::rewrite;
}

UpgradePlan plan_upgrade(const Rack& rack, const std::vector<api::Unit>& units,
                         const Release& release, const UpgradeOptions& options) {
  if (!is_in_use(release, rack.status())) require_unlocked(rack.status());
  UpgradePlan plan{release, options};
  for (const api::Unit& unit : rack.status().units) {
    const bool is_chosen = std::ranges::count(units, unit.unit, &api::Unit::unit) > 0;
    if (is_chosen || can_be_followed(write_of(unit, rack.status())))
      plan.machines.push_back({unit, unit.unit});
  }
  in_parallel(plan.machines.size(), [&](size_t i) { examine(plan.machines[i], rack, plan); });
  return plan;
}

Words UpgradePlan::written() const {
  Words numbers;
  for (const MachinePlan& machine : machines) {
    if (machine.is_written()) numbers.push_back(std::to_string(machine.number));
  }
  return numbers;
}

bool UpgradePlan::has(Action action) const {
  return std::ranges::count(machines, action, &MachinePlan::action) > 0;
}

void UpgradePlan::show(Console& console) const {
  Table table({"UNIT", "SERIAL", "RUNS", "TARGET", "PLAN"});
  for (auto machine = machines.rbegin(); machine != machines.rend(); ++machine) {
    table.add({{std::to_string(machine->number)},
               {shown(machine->unit.serial)},
               {machine->running_text()},
               {release.version.str()},
               cell_for(machine->action)});
  }
  console.show(table.str());
  for (const MachinePlan& machine : machines) {
    if (machine.trouble) console.report("unreachable", *machine.trouble);
  }
  if (has(Action::unknown)) {
    console.say(
        fmt::format("If the release's tool does not say what a machine runs, set "
                    "\"release_version\" in {}. "
                    "`rack_tool upgrade --force --unit N` writes a machine whatever it runs.",
                    site_profile_path),
        Tone::caution);
  }
}

std::string UpgradePlan::vet(const Rack& rack) const {
  if (has(Action::unreachable)) {
    throw Error("not every machine can be reached, so none was started",
                "mend the above, or choose machines with `rack_tool upgrade --unit`");
  }
  std::set<std::string> unchecked;
  for (const MachinePlan& machine : machines) {
    if (!machine.is_written() || machine.running == release.version) continue;
    if (machine.action != Action::upgrade || release.upgrades_from.empty()) {
      unchecked.insert(machine.running_text());
    } else if (!release.allows_upgrade_from(*machine.running)) {
      refuse_jump(machine, release, rack.status());
    }
  }
  if (!written().empty()) check_tool_starts(release);
  if (unchecked.empty()) return {};
  return fmt::format("the path from {} to {} is unchecked",
                     join({unchecked.begin(), unchecked.end()}), release.version.str());
}

UpgradeReport UpgradePlan::report() const {
  UpgradeReport made{release.version};
  for (const MachinePlan& machine : machines) {
    made.units.push_back({.unit = machine.number,
                          .running = machine.running,
                          .plan = machine.action,
                          .error = machine.trouble});
  }
  return made;
}

void accept_unchecked_path(Console& console, const std::string& doubt, bool allowed) {
  if (doubt.empty()) return;
  console.say(
      fmt::format("Note: {}. Only the release notes say which versions a release may follow.",
                  doubt),
      Tone::caution);
  console.require_consent(
      allowed, "Do they allow it?",
      Error(doubt + ", so nothing was written",
            "give their list to `rack_tool release add FOLDER --upgrades-from`, or give "
            "--allow-unchecked-path"));
}

}  // namespace gcipu
