#include "ctl/ops/repair.hpp"

#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// Returns whether the BMC did it. The light is only a help, so a failure stops nothing.
bool switch_locator(const Site& site, const api::Unit& unit, bool on) try {
  if (is_up(unit.bmc)) site.daemon->call(api::Locate{shown(unit.unit), on});
  return is_up(unit.bmc);
} catch (const Error&) {
  check_interrupt();
  return false;
}

void ask_for_swap(const Site& site, const api::Unit& unit, Console& console) {
  const bool is_lit = switch_locator(site, unit, true);
  console.say(fmt::format("No job uses unit {}. Swap the machine in rack {}, slot {}, counted from "
                          "the bottom{}. {}",
                          unit.unit, unit.rack, unit.slot,
                          unit.serial ? ", with the serial " + shown(unit.serial) : "",
                          is_lit ? "Its white locator is lit." : "Its locator cannot be lit."),
              Tone::strong);
  console.say(
      fmt::format("You can stop this now, and run it again later. To keep the old machine, run "
                  "`gcctl unit enable {}`.",
                  unit.unit));
}

/// The daemon cannot join a gateway that names no serial to its BMC. It is the newcomer's only if
/// it came with that BMC, and no other BMC did.
std::optional<Mac> unjoined_gateway(const RepairView& view) {
  if (view.unit.gateway || !view.unit.serial) return std::nullopt;
  const auto came_with_it = [&](const Mac& mac) {
    return contains(view.repair.bystanders, mac) ==
           contains(view.repair.bystanders, view.unit.bmc->mac.value());
  };
  const std::vector<Mac> gateways = filtered(view.spare(api::Role::gateway), came_with_it);
  if (gateways.size() != 1 || std::ranges::any_of(view.spare(api::Role::bmc), came_with_it) ||
      find_by(view.status.unassigned, &api::Unassigned::mac, gateways[0])->serial)
    return std::nullopt;
  return gateways[0];
}

void wait_for_boot(const Site& site, int number, Console& console) {
  std::string said;
  bool has_powered_on = false;
  Time gateway_awaited_since = site.clock->now();
  const auto is_ready = [&] {
    const auto status = status_from(*site.daemon);
    if (!status) return false;
    const RepairView view(*status, number);
    const api::Unit& unit = view.unit;
    if (unit.state == api::UnitState::off && !std::exchange(has_powered_on, true))
      site.daemon->call(api::SetPower{.target = shown(number), .on = true});

    const std::optional<Mac> gateway = unjoined_gateway(view);
    if (!gateway) gateway_awaited_since = site.clock->now();
    if (site.clock->now() - gateway_awaited_since > 30s)
      site.daemon->call(api::AssignUnit{
          .unit = number, .bmc_mac = shown(unit.bmc->mac), .gateway_mac = gateway->str()});

    // The upgrade sees a write through, or writes again.
    if (find_by(status->writes, &api::Write::unit, number) != nullptr) return true;
    std::string lack = is_disabled(unit) ? "disabled meanwhile" : lacking(unit);
    if (lack.empty() && has_warning(*status, warn.machines_moving))
      lack = "moving to its addresses";
    if (std::exchange(said, lack) != lack && !lack.empty())
      console.progress(fmt::format("unit {}: {}", number, lack));
    return lack.empty();
  };
  if (site.clock->poll_until(15min, is_ready, 1s)) return;
  console.show(warnings_view(site.status().warnings));
  throw Error(fmt::format("after 15 minutes, unit {}: {}", number, said),
              "follow the warnings above, and run this again");
}

void bring_to_release(JobGuard& guard, const RepairOptions& options) {
  Console& console = guard.console;
  if (!guard.site.status().release)
    return console.say(
        "The pod has no release in use, so the machine's software is left as it is.");
  const Fd lock = lock_release(*guard.site.daemon);
  const Rack rack(guard.site);
  const UpgradeOptions how{.allows_unchecked_path = options.allows_unchecked_path};
  UpgradePlan plan = plan_upgrade(rack, {RepairView(rack.status(), options.unit).unit},
                                  required(choose_release("", rack.status())), how);
  plan.show(console);
  check_upgrade_path(guard, plan);
  if (plan.has(Action::unknown))
    throw Error(fmt::format("it is not known which release unit {} runs", options.unit),
                "see the note above, and run this again");
  const auto& lock_left = rack.status().maintenance;
  if (plan.count_writes() == 0 && !plan.has(Action::follow) &&
      !(lock_left && lock_left->units == std::vector{options.unit}))
    return;
  outlive_logout();
  // Another client of the controller may have taken the machine before it was withheld.
  wait_until_idle(guard.site, {options.unit}, console);
  carry_out(plan, rack, console);
}

}  // namespace

void repair_unit(JobGuard& guard, const RepairOptions& options) {
  const Site& site = guard.site;
  Console& console = guard.console;
  const int number = options.unit;
  const api::Unit old = site.daemon->call(api::GetUnit{shown(number)}).unit;
  guard.impact = site.daemon->call(api::GetImpact{{number}}).impact;
  const api::Status before = site.status();
  // A repair stops no job, but the controller goes with a master that still runs.
  const api::Repair* begun = find_by(before.repairs, &api::Repair::unit, number);
  const bool still_runs = is_up(old.gateway) && (begun == nullptr || !begun->has_newcomer(old));
  if (guard.consent.dry_run || (guard.impact.stops_controller && still_runs)) {
    if (!guard.clear({.task = fmt::format("repair unit {}", number),
                      .units = {number},
                      .caution = Caution::unless_idle,
                      .may_run_locked = true}))
      return;
  }
  site.daemon->call(api::BeginRepair{number});
  guard.hold({fmt::format("repair unit {}", number), {number}});

  const RepairView view(site.status(), number);
  const bool stays = options.bmc_mac && mac_of(view.unit.bmc) == options.bmc_mac;
  if (!stays && !view.repair.has_newcomer(view.unit)) {
    console.progress(fmt::format("unit {} is out of service", number));
    wait_until_idle(site, {number}, console);
    ask_for_swap(site, view.unit, console);
    fit_newcomer(site, options, console);
  } else if (!stays && options.bmc_mac && view.unit.bmc) {
    throw Error(
        fmt::format("unit {} has a new machine already, with the BMC {}", number,
                    shown(view.unit.bmc->mac)),
        "check the label; if that machine is not the one, unplug it, and run `gcctl unit replace`");
  } else if (stays) {
    wait_until_idle(site, {number}, console);
  }
  wait_for_boot(site, number, console);
  bring_to_release(guard, options);
  if (stays) switch_locator(site, RepairView(site.status(), number).unit, false);
  mend_vipu(guard, {number}, Caution::always);

  site.daemon->call(api::SetUnitEnabled{number, true});
  guard.release();
  tend_pod(site, console);
  const api::Unit unit = site.daemon->call(api::GetUnit{shown(number)}).unit;
  if (unit.out_of_service)
    throw Error(fmt::format("unit {} is replaced, but still out of service: {}", number,
                            unit.out_of_service->reason),
                "see `gcctl status`");
  console.say(
      fmt::format("Unit {} is back in service, with the serial {}.", number, shown(unit.serial)),
      Tone::good);
}

}  // namespace gcipu
