// What the controller says of a machine, and the trial that returns one to service.

#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {

api::AgentCheck Partitions::check_agent(const api::Unit& unit) {
  api::AgentCheck check{unit.unit, {cluster_of(unit, *records_)}};
  if (!check.agent.cluster) check.fault = "no cluster has an agent at its address";
  const Agent* agent = agent_of(unit, records_->agents);
  if (check.fault || agent == nullptr) return check;

  // What is not understood is no fault of the machine's.
  const Finished answer = controller_.attempt("get_agent", {{"name", agent->name}}).finished;
  const Row facts = answer.succeeded() ? read_pairs(answer.out) : Row();
  if (facts.contains("status") && lower_case(facts.at("status")) != "up")
    check.fault = "its V-IPU agent is " + printable(lower_case(facts.at("status")), 40);
  Words versions;
  for (const auto& [key, value] : facts) {
    if (key == "version" || key == "agent version") check.agent.version = version_in(value);
    if (key.ends_with("version") && version_in(value))
      versions.push_back(key + " " + *version_in(value));
  }
  check.agent.software = api::unless_empty(printable(join(versions), 300));
  return check;
}

void Partitions::tell_daemon(const std::vector<api::AgentCheck>& checks) {
  if (!version_) version_ = controller_.version();
  if (checks.empty() && *version_ == status().controller_version) return;
  // A request to the daemon may have 64 KiB.
  auto batches = in_batches(checks, 50);
  if (batches.empty()) batches.emplace_back();
  for (const auto& batch : batches) rack_.daemon().call(api::RecordAgents{*version_, batch});
  rack_ = rack_.refreshed();
}

void Partitions::check_agents_of(const std::vector<int>& units) {
  std::vector<api::AgentCheck> checks;
  for (const api::Unit& unit : status().units) {
    if (contains(units, unit.unit) && is_up(unit.gateway)) checks.push_back(check_agent(unit));
  }
  tell_daemon(checks);
}

void Partitions::check_agents() {
  prepare();
  check_agents_of(numbers_of(filtered(status().units, [&](const api::Unit& unit) {
    const auto& out = unit.out_of_service;
    return !unit.agent || unit.agent->cluster != cluster_of(unit, *records_) ||
           (out && !out->trial_due && out->code == warn.agent_mismatch.code);
  })));
}

api::AgentCheck Partitions::try_machine(int unit) {
  prepare();
  api::AgentCheck check = check_agent(*find_by(status().units, &api::Unit::unit, unit));
  if (!version_) version_ = controller_.version();
  // A trial would only fail, and count against the machine.
  const bool is_mismatched = *version_ && check.agent.version && check.agent.version != *version_;
  check.is_trial = !check.fault && !is_mismatched;
  // A machine that is in another's partition cannot be tried alone, so its agent must speak for it.
  if (check.is_trial && !ipus_taken(without_withholdings()).contains(unit)) {
    discard(names_of(filtered(*all_, [&](auto& one) { return unit_named_by(one.name) == unit; })));
    if (const std::string trouble = withhold(unit); !trouble.empty())
      check.fault = "it has failed its trial: " + trouble;
  }
  tell_daemon({check});
  return check;
}

}  // namespace gcipu
