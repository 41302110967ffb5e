#include "ctl/vipu/clusters.hpp"

#include "ctl/base/system/interrupt.hpp"

namespace gcipu {
namespace {

const char* command_for(const api::Status& status, size_t machines) {
  if (!is_switched(status)) return "create_cluster";
  if (machines > slots_per_rack) return "create_racks_cluster";
  return machines == slots_per_rack ? "create_rack_cluster" : "create_mesh_cluster";
}

/// Reads a name such as rack-2 or units-10-16.
std::optional<std::pair<int64_t, int64_t>> units_named_by(const std::string& cluster) {
  const Words words = split(cluster, '-');
  const auto last = parse_integer(words.back());
  if (words.size() == 2 && words[0] == "rack" && last && *last <= max_units)
    return std::pair{(*last - 1) * slots_per_rack + 1, *last * slots_per_rack};
  if (words.size() == 3 && words[0] == "units" && last && parse_integer(words[1]))
    return std::pair{*parse_integer(words[1]), *last};
  return std::nullopt;
}

void create_cluster(Gateway& controller, const ClusterPlan& plan, const AddressScheme& scheme) {
  const Words agents = transformed(plan.units, [&](const api::Unit& unit) {
    const Ipv4* planned = find_value(scheme.addresses, Place{unit.unit, api::Role::gateway});
    const auto address =
        planned != nullptr && !is_sound(unit) ? *planned : address_of(unit.gateway);
    if (!address) throw Error(fmt::format("unit {}'s gateway has no address yet", unit.unit));
    return controller.ensure_agent(address->str(), is_sound(unit));
  });
  controller.ask(plan.command,
                 {{"name", plan.name},
                  {"agents", join(agents, ",")},
                  {"racks", std::to_string(agents.size() / slots_per_rack)}},
                 partition_limit);
}

}  // namespace

bool is_sound(const api::Unit& unit) {
  return unit.state == api::UnitState::ready ||
         (unit.state == api::UnitState::degraded && is_up(unit.gateway) &&
          is_up_or_out_of_reach(unit.rnic));
}

std::optional<ClusterPlan> plan_whole_cluster(const api::Status& status) {
  const size_t count = status.units.size();
  if (!is_switched(status))
    return ClusterPlan{cluster_name, command_for(status, count), status.units};
  if (count > slots_per_rack && count % slots_per_rack != 0) return std::nullopt;
  return ClusterPlan{"pod", command_for(status, count), status.units};
}

std::vector<ClusterPlan> plan_runs(const api::Status& status) {
  std::vector<ClusterPlan> runs;
  for (const api::Unit& unit : status.units) {
    if (!is_sound(unit)) continue;
    if (runs.empty() || runs.back().units.back().unit != unit.unit - 1 || unit.slot == 1)
      runs.emplace_back();
    runs.back().units.push_back(unit);
  }
  for (ClusterPlan& run : runs) {
    run.name = fmt::format("units-{}-{}", run.units.front().unit, run.units.back().unit);
    run.command = command_for(status, run.units.size());
  }
  return runs;
}

bool cluster_has(const std::string& cluster, const api::Unit& unit) {
  const auto range = units_named_by(cluster);
  return !range || (range->first <= unit.unit && unit.unit <= range->second);
}

bool is_our_cluster(const std::string& cluster) {
  return cluster == cluster_name || units_named_by(cluster);
}

const Agent* agent_of(const api::Unit& unit, const std::vector<Agent>& agents) {
  const auto address = address_of(unit.gateway);
  return address ? find_by(agents, &Agent::host, address->str()) : nullptr;
}

std::optional<std::string> cluster_of(const api::Unit& unit, const VipuRecords& records) {
  // A host name says nothing to us, so with one, any machine may have an agent.
  const auto has_name = [](const Agent& agent) { return !Ipv4::parse(agent.host); };
  if (agent_of(unit, records.agents) == nullptr && std::ranges::none_of(records.agents, has_name))
    return std::nullopt;
  const ClusterRow* row =
      find_where(records.clusters, [&](const auto& one) { return cluster_has(one.name, unit); });
  return row != nullptr ? std::optional(printable(row->name, 100)) : std::nullopt;
}

std::vector<int> clustered_units(const api::Status& status, const VipuRecords& records) {
  return numbers_of(filtered(status.units, [&](const api::Unit& unit) {
    return unit.gateway && cluster_of(unit, records);
  }));
}

void make_clusters(Gateway& controller, const api::Status& status, const AddressScheme& scheme,
                   Console& console, const Step& step) {
  const auto create = [&](const ClusterPlan& plan) {
    step(
        fmt::format("create {} and the cluster {}", counted(plan.units.size(), "agent"), plan.name),
        [&] { create_cluster(controller, plan, scheme); });
  };
  const auto remove_all = [&] {
    controller.remove("remove_cluster", names_of(controller.clusters()));
  };
  controller.give_all_back();
  const auto whole = plan_whole_cluster(status);
  if (whole && std::ranges::all_of(status.units, is_sound)) {
    if (names_of(controller.clusters()) != Words{whole->name}) {
      remove_all();
      create(*whole);
    }
    return controller.test_cluster(console, whole->name);
  }

  // A cluster with a dead machine would fail its test, so the others are tested apart.
  const std::vector<ClusterPlan> runs = plan_runs(status);
  remove_all();
  for (const ClusterPlan& run : runs) {
    create(run);
    controller.test_cluster(console, run.name);
  }
  if (!whole) return;
  remove_all();
  try {
    create(*whole);
  } catch (const Error& error) {
    check_interrupt();
    console.warn(fmt::format(
        "One cluster cannot keep the places of the machines that are away ({}). So each run of "
        "neighbours gets its own, and a machine that comes back waits for --rebuild-vipu.",
        lines_of(error.what()).front()));
    remove_all();
    std::ranges::for_each(runs, create);
  }
}

}  // namespace gcipu
