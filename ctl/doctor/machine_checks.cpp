#include "ctl/doctor/checks.hpp"
#include "ctl/views/views.hpp"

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

}  // namespace

std::vector<Check> machine_checks() {
  return {
      {"parts",
       "every part of every machine answers",
       check_parts,
       {"part-down", "unit-off", "new-machine"}},
      {"cables", "each RDMA cable is in its own link", only_warnings, {"cables-swapped"}},
      {"unassigned",
       "every part is in a unit",
       only_warnings,
       {"unassigned", "not-admitted", "stranger", "no-serial", "duplicate-serial"}},
      {"passwords",
       "each BMC takes its password",
       only_warnings,
       {"no-password", "password-refused", "password-change-required"}},
      {"certificates",
       "each part has the keys that were pinned",
       only_warnings,
       {"certificate-changed", "ssh-key-changed"}},
  };
}

}  // namespace gcipu
