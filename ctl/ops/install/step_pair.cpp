#include "common/files/peek.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/vipu/controller.hpp"

namespace gcipu {
namespace {

/// This file names the BMC of a machine that we have turned off.
constexpr const char* powered_off_path = "/var/lib/gc-ipu-network-setup/powered-off";

void join_part(Session& session, const api::Unit& unit, api::Role role, const std::string& mac,
               const char* reason) {
  const auto description =
      fmt::format("join the {} {} to unit {}: {}", noun_for(role), mac, unit.unit, reason);
  session.console.progress(description);
  api::AssignUnit request{unit.unit};
  (role == api::Role::bmc ? request.bmc_mac : request.gateway_mac) = mac;
  session.make({description, [&](Receipt&) { call_daemon(request); }});
}

/// A gateway knows its RNIC's MAC, and the daemon knows which cable that is on.
void pair_gateways(Session& session, const Rack& rack) {
  const std::vector<api::Unit>& units = rack.status().units;
  std::vector<Remote> gateways;
  for (const api::Unassigned& device : spare_parts(rack.status(), api::Role::gateway))
    gateways.push_back(rack.unassigned(device));
  if (units_lacking(rack.status(), api::Role::gateway).empty()) gateways.clear();
  for (const api::Unit& unit : units) {
    if (is_up(unit.gateway) && !is_disabled(unit))
      gateways.push_back(rack.part_of(unit, api::Role::gateway));
  }
  std::vector<Words> macs(gateways.size());
  in_parallel(gateways.size(), [&](size_t i) {
    macs[i] = words_in(lower_case(gateways[i].ask("list_macs").finished.out));
  });

  for (size_t i = 0; i < gateways.size(); ++i) {
    for (const api::Unit& unit : units) {
      if (!unit.rnic.mac || !contains(macs[i], unit.rnic.mac->str())) continue;
      const std::string link = shown(unit.rnic.link);
      if (!gateways[i].unit) {
        join_part(session, unit, api::Role::gateway, gateways[i].mac, "its RNIC is on that cable");
      } else if (unit.unit != *gateways[i].unit) {
        throw Error(fmt::format("unit {}'s RDMA cable is in {}, which is unit {}'s",
                                *gateways[i].unit, link, unit.unit),
                    fmt::format("move it back, or accept it with `gcctl unit assign {} --link {}`",
                                *gateways[i].unit, link));
      }
    }
  }
}

void pair_by_board_serial(Session& session, const Rack& rack) {
  std::vector<Gateway> gateways = find_gateways(rack);
  const Gateway* running = find_where(gateways, [](auto& one) { return one.controller.active; });
  Gateway controller = running != nullptr ? *running : find_controller(rack);
  controller.start_controller();
  for (const api::Unit& unit : units_lacking(rack.status(), api::Role::bmc)) {
    const std::string agent =
        controller.ensure_agent(rack.part_of(unit, api::Role::gateway).address);
    const std::string board = real_serial(controller.describe_agent(agent)["board serial number"]);
    auto bmcs = spare_parts(rack.status(), api::Role::bmc);
    std::erase_if(bmcs, [&](const api::Unassigned& bmc) {
      return !same_machine(bmc.serial.value_or(""), board);
    });
    if (bmcs.size() == 1)
      join_part(session, unit, api::Role::bmc, bmcs[0].mac.str(), "V-IPU gives its board's serial");
  }
}

/// Powers a machine off through `bmc` until a gateway is seen to drop, and then on again.
void power_off_until(Session& session, const std::string& bmc,
                     const std::function<bool()>& one_has_dropped) {
  session.console.progress(
      fmt::format("powering off through the BMC {}, to see which gateway drops", bmc));
  try {
    session.make({"power off through the BMC " + bmc, [&](Receipt& receipt) {
                    receipt.write_file(powered_off_path, bmc + "\n", 0644);
                    call_daemon(api::SetPower{.target = bmc, .on = false});
                  }});
    poll_until(std::chrono::minutes(3), one_has_dropped);
  } catch (const Error&) {
    ignore_interrupts();
    restore_power(session);
    throw;
  }
  restore_power(session);
}

/// Returns whether the power showed which machine `bmc` is in.
bool pair_by_power(Session& session, const std::string& bmc) {
  std::vector<api::Unit> dropped;
  power_off_until(session, bmc, [&] {
    dropped = units_lacking(pod_status(), api::Role::bmc);
    std::erase_if(dropped, [](const api::Unit& unit) {
      return state_of(unit.gateway) != api::PartState::down;
    });
    return !dropped.empty();
  });
  if (dropped.size() == 1)
    join_part(session, dropped[0], api::Role::bmc, bmc, "it powers that gateway off");
  scan_pod(session);
  return dropped.size() == 1;
}

}  // namespace

void restore_power(Session& session) {
  const std::string bmc = peek(powered_off_path);
  if (bmc.empty()) return;
  const auto power_on = [&](Receipt& receipt) {
    std::string failure;
    const auto succeeds = [&] {
      try {
        call_daemon(api::SetPower{.target = bmc, .on = true});
        return true;
      } catch (const Error& error) {
        failure = error.what();
        return false;
      }
    };
    // The BMC may be busy with the earlier request, or the daemon may have only just started.
    const bool is_on = poll_until(std::chrono::seconds(30), succeeds, std::chrono::seconds(1));
    receipt.remove_file(powered_off_path);
    if (!is_on)
      throw Error(fmt::format("the machine with the BMC {} may be off: {}", bmc, failure),
                  "power it on, and run this again");
  };
  session.make({"power on through the BMC " + bmc, power_on});
}

void pair_gateways_by_power(Session& session) {
  const auto spare_gateways = [] {
    return transformed(spare_parts(pod_status(), api::Role::gateway), &api::Unassigned::mac);
  };
  const auto lone_bmcs = [] {
    return filtered(units_lacking(pod_status(), api::Role::gateway), [](const api::Unit& unit) {
      return unit.serial && is_up(unit.bmc) && unit.state != api::UnitState::off;
    });
  };
  // The daemon is given time to read the gateways' metrics, which usually name the serial.
  const auto is_settled = [&] { return lone_bmcs().empty() || spare_gateways().empty(); };
  if (poll_until(std::chrono::seconds(20), is_settled)) return;
  session.console.say(
      "No serial shows which gateway is in which machine. A CSV of the rear labels, with "
      "gateway_mac, would settle it. So can the power.");
  session.require_consent("power them off in turn",
                          {"each such machine is powered off and on, in turn"});
  for (const api::Unit& unit : lone_bmcs()) {
    const std::vector<Mac> before = spare_gateways();
    std::vector<Mac> dropped;
    if (before.empty()) return;
    power_off_until(session, unit.bmc->mac->str(), [&] {
      const std::vector<Mac> now = spare_gateways();
      dropped = filtered(before, [&](const Mac& mac) { return !contains(now, mac); });
      return !dropped.empty();
    });
    if (dropped.size() == 1)
      join_part(session, unit, api::Role::gateway, dropped[0].str(),
                "the unit's BMC powers it off");
  }
}

void pair_parts(Session& session) {
  const Rack rack(session.site);
  if (!rack.credentials().shared.gateway) return;
  if (session.options.vipu.skip && are_units_ready(rack.status())) return;
  pair_gateways(session, rack);

  const auto can_pair_bmcs = [] {
    const api::Status status = pod_status();
    return units_lacking(status, api::Role::gateway).empty() &&
           !units_lacking(status, api::Role::bmc).empty() &&
           !spare_parts(status, api::Role::bmc).empty() && !has_warning(status, warn.no_password) &&
           !has_warning(status, warn.password_refused);
  };
  if (can_pair_bmcs() && !session.options.vipu.skip)
    pair_by_board_serial(session, rack.refreshed());
  if (!can_pair_bmcs()) return;
  session.console.say(
      "No serial shows which BMC is in which machine. `gcctl unit assign N --bmc-mac MAC`, from "
      "each rear label, would settle it. So can the power.");
  session.require_consent("power them off in turn",
                          {"each such machine is powered off and on, in turn"});
  while (can_pair_bmcs()) {
    const Mac bmc = spare_parts(pod_status(), api::Role::bmc).at(0).mac;
    if (!pair_by_power(session, bmc.str())) break;
  }
}

}  // namespace gcipu
