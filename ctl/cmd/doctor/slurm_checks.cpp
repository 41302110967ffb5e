#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/sched/slurm_settings.hpp"

namespace gcipu {
namespace {

void check_slurm(const Facts& facts, Faults& faults) {
  const SlurmSite site = survey_slurm();
  if (site.config.empty()) throw CannotCheck{"Slurm does not answer"};
  if (!site.own.is_ours()) throw CannotCheck{"Slurm has none of our lines for this host"};
  for (const SlurmNeed& need : slurm_needs(facts.status(), site)) {
    if (need.is_met) continue;
    const bool is_advice = need.line.starts_with("# ");
    faults.push_back({is_advice ? "Slurm is not fully set up for IPUs"
                                : "Slurm's settings lack " + printable(need.line, 400),
                      is_advice ? need.line.substr(2) : "see `gcctl export slurm`"});
  }
  for (const slurm::Node& node : site.others) {
    const auto is_ipu = [](const std::string& resource) { return resource.starts_with("ipu:"); };
    if (site.own.pod().empty() || !node.pod().empty() ||
        std::ranges::none_of(node.resources, is_ipu))
      continue;
    faults.push_back(
        {fmt::format("the node {} has the resource ipu, and is in no pod", printable(node.name)),
         "run `gcctl export slurm` on it again"});
  }
}

}  // namespace

std::vector<Check> slurm_checks() {
  if (!slurm::find_slurmd()) return {};
  return {{"slurm", "Slurm's settings fit these IPUs, and harm no other node", check_slurm}};
}

}  // namespace gcipu
