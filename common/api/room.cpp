#include "common/api/room.hpp"

#include <tuple>

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"

namespace gcipu {
namespace {

constexpr int whole_machine = ipus_per_machine;

size_t machines_for(int size) { return static_cast<size_t>(std::max(1, size / whole_machine)); }

bool can_share_partition(const api::Unit& lower, const api::Unit& upper) {
  const api::VipuAgent below = lower.agent.value_or(api::VipuAgent());
  const api::VipuAgent above = upper.agent.value_or(api::VipuAgent());
  return upper.unit == lower.unit + 1 && below.cluster == above.cluster &&
         (!below.software || !above.software || below.software == above.software);
}

}  // namespace

std::map<int, int> ipus_taken(const std::vector<api::Partition>& partitions) {
  std::map<int, int> taken;
  for (const api::Partition& partition : partitions) {
    for (size_t i = 0; i < partition.units.size(); ++i)
      taken[partition.units[i]] +=
          partition.ipus ? partition.ipus->at(i) : std::min(partition.size, whole_machine);
  }
  return taken;
}

Room::Room(const std::vector<api::Unit>& units, const std::vector<api::Partition>& partitions) {
  const std::map<int, int> taken = ipus_taken(partitions);
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < units.size(); ++i) {
    const api::Unit& unit = units[i];
    Machine machine{unit.unit, unit.agent ? unit.agent->cluster.value_or("") : ""};
    machine.place = places[machine.cluster]++;
    machine.is_reachable = unit.rnic.reachable;
    if (!unit.out_of_service)
      machine.free = std::max(0, whole_machine - value_or_empty(taken, unit.unit));
    if (machine.free == whole_machine)
      machine.behind =
          1 + (i > 0 && can_share_partition(units[i - 1], unit) ? machines_.back().behind : 0);
    left_[machine.cluster] += machine.free;
    machines_.push_back(std::move(machine));
  }
  for (size_t i = machines_.size(); i-- > 0;) {
    const bool goes_on = i + 1 < machines_.size() && machines_[i + 1].behind > 1;
    if (machines_[i].behind > 0) machines_[i].ahead = 1 + (goes_on ? machines_[i + 1].ahead : 0);
  }
  for (const api::Partition& partition : partitions) {
    if (!partition.units.empty() || left_.empty()) continue;
    int& left =
        left_.contains(partition.cluster) ? left_[partition.cluster] : left_.begin()->second;
    left = std::max(0, left - partition.size);
  }
  for (const auto& [cluster, left] : left_) free_ += left;
}

/// IPU-Links stay within a rack, so a partition has a part of one rack, or else whole racks.
bool Room::fits(size_t first, int size) const {
  const Machine& machine = machines_[first];
  if (left_.at(machine.cluster) < size) return false;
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
    Spot spot{machines_[first].cluster};
    for (size_t i = first; i < first + count; ++i) spot.units.push_back(machines_[i].unit);
    return spot;
  });
}

}  // namespace gcipu
