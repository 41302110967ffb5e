#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/doctor/checks.hpp"

namespace gcipu {
namespace {

bool is_still_coming(const api::Unit& unit) {
  const auto is_booting = [&](api::Role role) {
    const auto part = part_in(unit, role);
    return address_of(part) && part->state == api::PartState::booting;
  };
  return unit.state == api::UnitState::incomplete ||
         (unit.state == api::UnitState::degraded && std::ranges::any_of(all_roles, is_booting));
}

/// The daemon warns of a part that has gone, but not of one that has yet to come.
void check_parts(const Facts& facts, Faults& faults) {
  for (const api::Unit& unit : facts.status().units) {
    if (!is_still_coming(unit)) continue;
    faults.push_back({fmt::format("unit {}: {}", unit.unit, lacking(unit)),
                      "check " + cable_to_check(unit, facts.status())});
  }
}

void check_gateway_logins(const Facts& facts, Faults& faults) {
  if (!facts.gateways.rack) throw CannotCheck{facts.gateways.why_not};
  append(faults, facts.gateways.failures);
}

std::string rough_span(int64_t seconds) {
  const auto minutes = static_cast<size_t>(std::abs(seconds) + 30) / 60;
  if (minutes < 120) return counted(minutes, "minute");
  return minutes < 2880 ? counted((minutes + 30) / 60, "hour")
                        : counted((minutes + 720) / 1440, "day");
}

void check_clocks(const Facts& facts, Faults& faults) {
  constexpr int64_t tolerance = 60;
  facts.status();
  if (facts.bmc_clock_errors.empty() && facts.gateways.clock_errors.empty())
    throw CannotCheck{"no machine has told its time"};
  const auto look = [&](const std::map<int, int64_t>& errors, const char* part) {
    for (const auto& [unit, error] : errors) {
      if (std::abs(error) <= tolerance) continue;
      faults.push_back(
          {fmt::format("the clock of unit {}'s {} is {} {} this host's", unit, part,
                       rough_span(error), error > 0 ? "ahead of" : "behind"),
           "give it a time server, as `sudo direct-attach-setup install --serve-time` does"});
    }
  };
  look(facts.bmc_clock_errors, "BMC");
  look(facts.gateways.clock_errors, "gateway");
}

}  // namespace

std::vector<Check> machine_checks() {
  return {
      {"parts",
       "every part of every machine answers",
       check_parts,
       {warn.part_down.code, warn.unit_off.code, warn.new_machine.code}},
      {"cables", "each RDMA cable is in its own link", only_warnings, {warn.cables_swapped.code}},
      {"unassigned",
       "every part is in a unit",
       only_warnings,
       {warn.unassigned.code, warn.not_admitted.code, warn.stranger.code, warn.no_serial.code,
        warn.duplicate_serial.code}},
      {"passwords",
       "each BMC takes its password",
       only_warnings,
       {warn.no_password.code, warn.password_refused.code, warn.password_change_required.code}},
      {"certificates",
       "each part has the keys that were pinned",
       only_warnings,
       {warn.certificate_changed.code, warn.ssh_key_changed.code}},
      {"gateway-logins", "each gateway takes its password", check_gateway_logins},
      {"sensors",
       "no sensor shows a fault",
       only_warnings,
       {warn.sensor_warning.code, warn.sensor_critical.code, warn.fan_stopped.code,
        warn.power_supply_failed.code, warn.sensors_unreadable.code}},
      {"clocks", "each machine's clock is within a minute of the host's", check_clocks},
  };
}

}  // namespace gcipu
