#include "ctl/doctor/checks.hpp"
#include "ctl/views/progress.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// The daemon warns of a part that has gone, but not of one that has yet to come.
Faults check_parts(const Patient& patient) {
  Faults faults;
  for (const Json& unit : member(patient.status(), "units")) {
    const bool is_booting = lacking(unit).find("booting") != std::string::npos;
    if (lacking(unit).empty() || (member(unit, "state") != "incomplete" && !is_booting)) continue;
    faults.push_back({fmt::format("unit {}: {}", shown(unit, "unit"), lacking(unit)),
                      "check " + cable_to_check(unit, patient.status())});
  }
  return faults;
}

}  // namespace

std::vector<Check> machine_checks() {
  return {
      {"parts",
       "every part of every machine answers",
       check_parts,
       {"part-down", "unit-off", "new-machine"}},
      {"cables", "each RDMA cable is in its own link", only_the_daemon_knows, {"cables-swapped"}},
      {"unassigned",
       "every part is in a unit",
       only_the_daemon_knows,
       {"unassigned", "stranger", "no-serial", "duplicate-serial"}},
      {"passwords",
       "each BMC takes its password",
       only_the_daemon_knows,
       {"no-password", "password-refused", "password-change-required"}},
      {"certificates",
       "each part has the keys that were pinned",
       only_the_daemon_knows,
       {"certificate-changed", "ssh-key-changed"}},
  };
}

}  // namespace gcipu
