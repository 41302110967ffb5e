#include "common/api/room.hpp"

#include <tuple>

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"

namespace gcipu {
namespace {

constexpr int whole_machine = ipus_per_machine;

size_t machines_for(int size) { return static_cast<size_t>(std::max(1, size / whole_machine)); }

int ipus_on(const api::Partition& partition, size_t machine) {
  return partition.ipus ? partition.ipus->at(machine) : std::min(partition.size, whole_machine);
}

const api::VipuAgent& agent_of(const api::Unit& unit) {
  static const api::VipuAgent unknown;
  return unit.agent ? *unit.agent : unknown;
}

bool can_share_partition(const api::Unit& lower, const api::Unit& upper) {
  const api::VipuAgent& below = agent_of(lower);
  const api::VipuAgent& above = agent_of(upper);
  return upper.unit == lower.unit + 1 && below.cluster == above.cluster &&
         (!below.software || !above.software || below.software == above.software);
}

}  // namespace

std::map<int, int> ipus_taken(const std::vector<api::Partition>& partitions) {
  std::map<int, int> taken;
  for (const api::Partition& partition : partitions) {
    for (size_t i = 0; i < partition.units.size(); ++i)
      taken[partition.units[i]] += ipus_on(partition, i);
  }
  return taken;
}

size_t Room::cluster_named(std::string_view name) {
  // Neighbours are mostly in one cluster, so the latest is tried first.
  for (size_t i = clusters_.size(); i-- > 0;) {
    if (clusters_[i].name == name) return i;
  }
  clusters_.push_back({std::string(name)});
  return clusters_.size() - 1;
}

Room::Room(const std::vector<api::Unit>& units, const std::vector<api::Partition>& partitions) {
  std::vector<int> taken(units.empty() ? 0 : static_cast<size_t>(units.back().unit) + 1);
  for (const api::Partition& partition : partitions) {
    for (size_t i = 0; i < partition.units.size(); ++i) {
      const auto unit = static_cast<size_t>(partition.units[i]);
      if (unit < taken.size()) taken[unit] += ipus_on(partition, i);
    }
  }
  machines_.reserve(units.size());
  for (size_t i = 0; i < units.size(); ++i) {
    const api::Unit& unit = units[i];
    const auto& name = agent_of(unit).cluster;
    Machine machine{unit.unit, cluster_named(name ? *name : std::string_view())};
    Cluster& cluster = clusters_[machine.cluster];
    machine.place = cluster.machines++;
    machine.is_reachable = unit.rnic.reachable;
    if (!unit.out_of_service)
      machine.free = std::max(0, whole_machine - taken.at(static_cast<size_t>(unit.unit)));
    if (machine.free == whole_machine)
      machine.behind =
          1 + (i > 0 && can_share_partition(units[i - 1], unit) ? machines_.back().behind : 0);
    cluster.left += machine.free;
    machines_.push_back(machine);
  }
  for (size_t i = machines_.size(); i-- > 0;) {
    const bool goes_on = i + 1 < machines_.size() && machines_[i + 1].behind > 1;
    if (machines_[i].behind > 0) machines_[i].ahead = 1 + (goes_on ? machines_[i + 1].ahead : 0);
  }
  for (const api::Partition& partition : partitions) {
    if (!partition.units.empty() || clusters_.empty()) continue;
    Cluster* cluster = find_by(clusters_, &Cluster::name, partition.cluster);
    if (cluster == nullptr) cluster = &*std::ranges::min_element(clusters_, {}, &Cluster::name);
    cluster->left = std::max(0, cluster->left - partition.size);
  }
  for (const Cluster& cluster : clusters_) free_ += cluster.left;
}

/// IPU-Links stay within a rack, so a partition has a part of one rack, or else whole racks.
bool Room::fits(size_t first, int size) const {
  const Machine& machine = machines_[first];
  if (clusters_[machine.cluster].left < size) return false;
  if (size < whole_machine) return machine.free >= size;
  const auto count = std::min<int>(size / whole_machine, slots_per_rack);
  return machine.ahead >= machines_for(size) && slot_of(machine.unit) + count - 1 <= slots_per_rack;
}

int Room::largest() const {
  int largest = 0;
  for (size_t first = 0; first < machines_.size(); ++first) {
    while (fits(first, std::max(1, 2 * largest))) largest = std::max(1, 2 * largest);
  }
  return largest;
}

std::vector<int> Room::units_with_room() const {
  return transformed(filtered(machines_, [](const Machine& one) { return one.free > 0; }),
                     &Machine::unit);
}

/// How many machines are in the largest free block that holds these, and starts at a multiple of
/// its size.
size_t Room::free_block_around(size_t first, size_t count) const {
  const Machine& machine = machines_[first];
  while (machine.place % (2 * count) < machine.behind &&
         2 * count - machine.place % (2 * count) <= machine.ahead)
    count *= 2;
  return count;
}

std::vector<Spot> Room::spots(int size, size_t most) const {
  const size_t count = machines_for(size);
  // A controller may want a partition to start at a multiple of its size, so such places lead.
  const auto cost = [&](size_t first) {
    const Machine& machine = machines_[first];
    return std::tuple(!machine.is_reachable, machine.place % count != 0, machine.free,
                      free_block_around(first, count), machine.ahead + machine.behind, first);
  };
  std::vector<size_t> firsts;
  for (size_t first = 0; first < machines_.size(); ++first) {
    if (fits(first, size)) firsts.push_back(first);
  }
  std::ranges::sort(firsts, {}, cost);
  firsts.resize(std::min(most, firsts.size()));
  return transformed(firsts, [&](size_t first) {
    Spot spot{clusters_[machines_[first].cluster].name};
    for (size_t i = first; i < first + count; ++i) spot.units.push_back(machines_[i].unit);
    return spot;
  });
}

}  // namespace gcipu
