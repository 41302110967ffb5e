#include "ctl/ops/upgrade/plan.hpp"

#include <set>

#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/machines/release/tool.hpp"

namespace gcipu {
namespace {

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

/// An earlier run's writer can be followed if it is still at work, or has ended well.
std::optional<Writer> writer_to_follow(const api::Write* write) {
  if (write == nullptr || write->state != api::WriteState::writing) return std::nullopt;
  const Writer writer(write->log);
  return writer.is_running() || writer.exit_status() == 0 ? std::optional(writer) : std::nullopt;
}

bool was_full_write(const std::string& log) try {
  const WriteTerms terms = Writer(log).terms();
  return !terms.is_partial || terms.needs_full_write;
} catch (const Error&) {
  return true;
}

void examine(MachineUpgrade& machine, const Rack& rack, const UpgradePlan& plan) try {
  machine.plan = Action::follow;
  if (machine.writer) return;
  const api::Unit& unit = machine.as_planned;
  const api::Write* write = find_by(rack.status().writes, &api::Write::unit, machine.unit);
  machine.needs_full_write = write != nullptr && was_full_write(write->log);
  // --force works without the gateway, because a failed write may have left it unable to boot.
  if (rack.part_of(unit, api::Role::gateway).answers || !plan.options.force)
    machine.running = read_running_release(rack, unit, plan.release);
  machine.plan = plan.action_for(machine.running, write != nullptr);
  if (!machine.is_to_be_written()) return;
  // The release's tool does not check SSH keys, so we do that before it gets a password.
  machine_flag(rack, unit);
  rack.part_of(unit, api::Role::bmc).run("true", std::chrono::seconds(20));
} catch (const Error& error) {
  check_interrupt();
  machine.plan = Action::unreachable;
  machine.error = error;
}

[[noreturn]] void refuse_jump(const MachineUpgrade& machine, const Release& target,
                              const std::vector<Release>& at_hand) {
  const std::string cause =
      fmt::format("unit {} runs {}, and {} upgrades only from {}", machine.unit,
                  machine.running_text(), target.version.str(), join(target.upgrades_from));
  Words route{machine.running_text()};
  for (const Release& step : find_route(*machine.running, target, at_hand))
    route.push_back(step.version.str());
  if (route.size() == 1)
    throw Error(cause,
                "no route is known through the releases at hand; add one of those, with its own "
                "--upgrades-from, and upgrade to it first");
  throw Error(
      cause,
      fmt::format("take the route {}, starting with `rack_tool upgrade --release {} --unit {}`",
                  join(route, " -> "), route[1], machine.unit));
}

}  // namespace

UpgradePlan plan_upgrade(const Rack& rack, const std::vector<api::Unit>& units,
                         const Release& release, const UpgradeOptions& options) {
  if (!is_in_use(release, rack.status())) require_unlocked(rack.status());
  UpgradePlan plan{release, options};
  for (const api::Unit& unit : rack.status().units) {
    const auto writer =
        writer_to_follow(find_by(rack.status().writes, &api::Write::unit, unit.unit));
    if (writer || std::ranges::count(units, unit.unit, &api::Unit::unit) > 0)
      plan.machines.push_back({.unit = unit.unit, .as_planned = unit, .writer = writer});
  }
  in_parallel(
      plan.machines.size(), [&](size_t i) { examine(plan.machines[i], rack, plan); },
      options.fan_out);
  return plan;
}

Action UpgradePlan::action_for(const std::optional<Version>& running, bool is_unverified) const {
  if (!running) return options.force ? Action::rewrite : Action::unknown;
  if (*running < release.version) return Action::upgrade;
  if (*running > release.version) return options.may_downgrade ? Action::downgrade : Action::newer;
  return is_unverified || options.force || options.is_partial() ? Action::rewrite : Action::current;
}

std::vector<api::Unit> UpgradePlan::units_to_write() const {
  return transformed(filtered(machines, &MachineUpgrade::is_to_be_written),
                     &MachineUpgrade::as_planned);
}

bool UpgradePlan::has(Action action) const {
  return std::ranges::count(machines, action, &MachineUpgrade::plan) > 0;
}

bool UpgradePlan::has(Outcome outcome) const {
  return std::ranges::count(machines, std::optional(outcome), &MachineUpgrade::outcome) > 0;
}

std::vector<std::vector<MachineUpgrade*>> UpgradePlan::batches() {
  std::vector<MachineUpgrade*> followed;
  std::vector<MachineUpgrade*> waiting;
  for (MachineUpgrade& machine : machines) {
    if (machine.plan == Action::follow) followed.push_back(&machine);
    if (machine.is_to_be_written()) waiting.push_back(&machine);
  }
  // The master holds V-IPU's records, so a release is tried on another machine first.
  std::stable_partition(waiting.begin(), waiting.end(),
                        [](const MachineUpgrade* machine) { return !machine->as_planned.master; });
  std::vector<std::vector<MachineUpgrade*>> all;
  if (!followed.empty()) all.push_back(followed);
  for (auto next = waiting.begin(); next != waiting.end(); next += std::ssize(all.back())) {
    const bool alone = options.order == "serial" || (options.order == "one-first" && all.empty());
    all.emplace_back(next,
                     next + std::min<ptrdiff_t>(alone ? 1 : options.fan_out, waiting.end() - next));
  }
  return all;
}

std::string UpgradePlan::check_path(
    const std::function<std::vector<Release>()>& other_releases) const {
  if (has(Action::unreachable)) {
    throw Error("not every machine can be reached, so none was started",
                "mend the above, or choose machines with `rack_tool upgrade --unit`");
  }
  std::set<std::string> unchecked;
  for (const MachineUpgrade& machine : machines) {
    if (!machine.is_to_be_written() || machine.running == release.version) continue;
    if (machine.plan != Action::upgrade || release.upgrades_from.empty()) {
      unchecked.insert(machine.running_text());
    } else if (!release.allows_upgrade_from(*machine.running)) {
      refuse_jump(machine, release, other_releases());
    }
  }
  if (unchecked.empty()) return {};
  return fmt::format("the path from {} to {} is unchecked",
                     join({unchecked.begin(), unchecked.end()}), release.version.str());
}

std::string UpgradePlan::check(const api::Status& status) const {
  std::string unchecked = check_path([&] { return releases_at_hand(status); });
  if (count_writes() > 0) check_tool_starts(release);
  return unchecked;
}

void UpgradePlan::show(Console& console) const {
  Table table({"UNIT", "SERIAL", "RUNS", "TARGET", "PLAN"});
  for (const MachineUpgrade& machine : machines) {
    table.add_on_top({shown(machine.unit), shown(machine.as_planned.serial), machine.running_text(),
                      release.version.str(), cell_for(machine.plan)});
  }
  console.show(table.str());
  for (const MachineUpgrade& machine : machines) {
    if (machine.error) console.report("unreachable", *machine.error);
  }
  if (!has(Action::unknown)) return;
  console.warn(
      fmt::format("If the release's tool does not say what a machine runs, set \"release_version\" "
                  "in {}. `rack_tool upgrade --force --unit N` writes a machine whatever it runs.",
                  site_profile_path));
}

}  // namespace gcipu
