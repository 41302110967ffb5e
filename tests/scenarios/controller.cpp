#include "tests/scenarios/controller.hpp"

#include <numeric>

#include "common/files/peek.hpp"
#include "ctl/base/client/status.hpp"

namespace gcipu::simulation {

void SimulatedController::set_up() {
  for (int position = 1; position <= world.pod.count(); ++position) {
    const Machine& machine = world.pod.machine(position);
    agents[fmt::format("ag{}", position)] = {machine.gateway.address.value().str(), position,
                                             machine.serial};
    clusters["da-cluster"].push_back(position);
    world.pod.machine(position).runs_controller = position == 1 && !world.pod.is_switched();
  }
}

const SimulatedController::Agent* SimulatedController::agent_at(int position) const {
  const auto* found =
      find_where(agents, [&](auto& entry) { return entry.second.position == position; });
  return found != nullptr ? &found->second : nullptr;
}

bool SimulatedController::is_up(const Agent& agent) const {
  const Machine& machine = world.pod.machine(agent.position);
  return machine.is_on && machine.runs_agent && machine.gateway.address == Ipv4::parse(agent.host);
}

bool SimulatedController::can_use(int position) const {
  const Agent* agent = agent_at(position);
  const Machine& machine = world.pod.machine(position);
  return agent != nullptr && is_up(*agent) && machine.vipu_version == version &&
         (manners.takes_new_board || machine.serial == agent->serial);
}

bool SimulatedController::make(const std::string& name, size_t size,
                               const std::vector<int>& positions) {
  std::set<int> taken;
  for (const auto& [its_name, partition] : partitions)
    taken.insert(partition.ipus.begin(), partition.ipus.end());
  const auto* cluster =
      find_where(clusters, [&](auto& one) { return contains(one.second, positions.front()); });
  if (cluster == nullptr || partitions.contains(name)) return false;
  const int count = static_cast<int>(size);
  const int step = manners.is_strict ? count : std::min(count, 4);
  const int end = 4 * positions.back();
  for (int first = 4 * (cluster->second.front() - 1); first + count <= end; first += step) {
    const int last = first + count - 1;
    const auto next_taken = taken.lower_bound(first);
    if (first / 4 + 1 < positions.front() || (next_taken != taken.end() && *next_taken <= last) ||
        first % 64 + std::min(count, 64) > 64)
      continue;
    bool has_dead = false;
    bool has_bad = false;
    for (int position = first / 4 + 1; position <= last / 4 + 1; ++position) {
      has_dead |= !can_use(position);
      has_bad |= world.pod.machine(position).has_bad_ipu;
    }
    if (has_dead && manners.on_dead_agent == Manners::OnDeadAgent::passes_over) continue;
    if (has_dead && manners.on_dead_agent == Manners::OnDeadAgent::refuses) return false;
    Partition& made =
        partitions[name] = {std::vector<int>(size), has_dead || has_bad ? "ERROR" : "ACTIVE"};
    std::iota(made.ipus.begin(), made.ipus.end(), first);
    return true;
  }
  return false;
}

std::optional<std::string> SimulatedController::answer(const Words& words) const {
  const std::string verb = words[1] + " " + words[2];
  std::string out;
  if (words[1] == "--help") return "delete\n";
  if (words[1] == "--server-version")
    return fmt::format("host: 10.1.3.101:8090\nversion: {}\n", version);
  if (verb == "list clusters" || (verb == "list allocations" && manners.has_allocations)) {
    out = "Name | Agents\n";
    for (const auto& [name, members] : words[2] == "clusters" ? clusters : allocations)
      out += fmt::format("{} | {}\n", name, members.size());
  } else if (verb == "list agents") {
    out = "Agent | Host\n";
    for (const auto& [name, agent] : agents) out += fmt::format("{} | {}\n", name, agent.host);
  } else if (verb == "list partitions") {
    out = "Partition | Cluster | Size | State\n";
    for (const auto& [name, partition] : partitions)
      out +=
          fmt::format("{} | da-cluster | {} | {}\n", name, partition.ipus.size(), partition.state);
  } else if (verb == "get agent") {
    const Agent& agent = agents.at(words[3]);
    const Machine& machine = world.pod.machine(agent.position);
    if (!is_up(agent)) return "Status | Down\n";
    return fmt::format("Status | Up\nVersion | {}\nIPUoF version | v{}\n", machine.vipu_version,
                       machine.ipuof_version);
  } else if (verb == "get partition" && partitions.at(words[3]).state == "ACTIVE") {
    const auto devices = transformed(partitions.at(words[3]).ipus, [&](int ipu) {
      return fmt::format(R"({{"ip": "{}", "device_id": {}}})",
                         world.unit(ipu / 4 + 1).rnic.address.value_or(Ipv4()), ipu % 4);
    });
    return fmt::format(R"({{"devices": [{}]}})", join(devices));
  } else {
    return std::nullopt;
  }
  return out;
}

bool SimulatedController::create(const Words& words) {
  const std::string& kind = words[2];
  const std::string& name = words[3];
  if (kind == "partition") {
    const auto* within = find_value(words[4] == "--cluster" ? clusters : allocations, words[5]);
    return within != nullptr && make(name, std::stoul(split(words[6], '=').back()), *within);
  }
  if (kind == "agent") {
    const int position =
        world.daemon.settings.is_switched()
            ? world.daemon.settings.scheme.places.at(Ipv4::parse(words[5]).value()).unit
            : find_where(world.status().units, [&](auto& unit) {
                return address_of(unit.gateway) == Ipv4::parse(words[5]);
              })->unit;
    return agents.emplace(name, Agent{words[5], position, world.pod.machine(position).serial})
        .second;
  }
  const auto members =
      transformed(split(words[5], ','), [&](auto& agent) { return agents.at(agent).position; });
  Groups& groups = kind == "cluster" ? clusters : allocations;
  const auto overlaps = [&](const auto& group) {
    return std::ranges::find_first_of(group.second, members) != group.second.end();
  };
  if (kind == "cluster" ? !manners.clusters_dead_agents &&
                              !std::ranges::all_of(members, [&](int one) { return can_use(one); })
                        : !manners.has_allocations)
    return false;
  if ((kind == "cluster" || manners.is_strict) && std::ranges::any_of(groups, overlaps))
    return false;
  return groups.emplace(name, members).second;
}

bool SimulatedController::remove(const std::string& kind, const std::string& name) {
  if (kind == "partition") return partitions.erase(name) > 0;
  if (kind == "cluster")
    return partitions.empty() && allocations.empty() && clusters.erase(name) > 0;
  // At worst, an allocation takes its partitions with it.
  const std::vector<int> members = value_or_empty(allocations, name);
  std::erase_if(partitions,
                [&](auto& one) { return contains(members, one.second.ipus.front() / 4 + 1); });
  return allocations.erase(name) > 0;
}

Finished SimulatedController::run(const std::string& command, std::optional<int> unit) {
  if (is_stuck) return {.status = 1, .err = "timed out"};
  if (command.starts_with("systemctl show"))
    return {.out = fmt::format(
                "Id=c\nActiveState={}\nExecStart=vipu-server\n\nId=a\nExecStart=virm\n",
                !unit || world.pod.machine(*unit).runs_controller ? "active" : "inactive")};
  if (command.starts_with("sudo")) {
    world.pod.machine(unit.value()).runs_controller = command.find("disable") == std::string::npos;
    return {};
  }
  // Any other gateway's controller is as it left the factory.
  if (unit && (*unit != 1 || world.pod.is_switched())) return {};

  Words words = words_in(command);
  words.resize(8);
  if (auto out = answer(words)) return {.out = std::move(*out)};
  const bool is_done = words[1] == "create"   ? create(words)
                       : words[1] == "delete" ? remove(words[2], words[3])
                                              : words[1] == "test" || words[1] == "reset";
  if (!is_done) return {.status = 1, .err = "that cannot be done"};
  if (words[2] != "allocation") {
    changes.push_back(join({words[1], words[2], words[3]}, " "));
    on_change();
  }
  if (words[1] != "test") return {};
  const bool is_whole =
      std::ranges::all_of(clusters.at(words[3]), [&](int one) { return can_use(one); });
  return {.out = fmt::format("Type | Passed | Summary\nLinks | {}/4 | done\n", is_whole ? 4 : 3)};
}

}  // namespace gcipu::simulation
