#include "ctl/vipu/partition_plan.hpp"

#include <bit>

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"

namespace gcipu {
namespace {

size_t ipus_taken_in(const PodUse& use, int unit) {
  size_t taken = 0;
  for (const ListedPartition& partition : use.partitions)
    taken += value_or_empty(partition.ipus, unit);
  return taken;
}

/// A partition that is larger than a machine needs neighbours that are wholly free.
Room room_in(const Cluster& cluster, const PodUse& use) {
  Room room{cluster.name};
  size_t run = 0;
  for (const api::Unit& unit : cluster.units) {
    const size_t taken = std::min(ipus_taken_in(use, unit.unit), ipus_per_machine);
    const size_t free = unit.out_of_service ? 0 : ipus_per_machine - taken;
    run = free == ipus_per_machine ? run + free : 0;
    room.free += free;
    room.largest = std::max({room.largest, run, free});
    if (free > 0) room.units.push_back(unit.unit);
  }
  for (const ListedPartition& partition : use.partitions) {
    if (partition.ipus.empty() && partition.cluster == cluster.name)
      room.free -= std::min(room.free, static_cast<size_t>(partition.size));
  }
  room.largest = std::bit_floor(std::min(room.largest, room.free));
  return room;
}

size_t largest_in(const std::vector<Room>& rooms) {
  return rooms.empty() ? 0 : std::ranges::max(transformed(rooms, &Room::largest));
}

std::string what_can_be_had(size_t largest) {
  if (largest == 0) return "no IPU is free now; `rack_tool partition list` shows who has them";
  std::vector<size_t> sizes;
  for (size_t size = 1; size <= largest; size *= 2) sizes.push_back(size);
  return fmt::format("these sizes can be had now: {}", fmt::join(sizes, ", "));
}

}  // namespace

std::vector<Cluster> find_clusters(const std::vector<std::string>& names,
                                   const std::vector<api::Unit>& members) {
  return transformed(names, [&](const std::string& name) {
    const auto rack = name.starts_with("rack-") ? parse_integer(name.substr(5)) : std::nullopt;
    return Cluster{name, filtered(members, [&](auto& unit) { return !rack || unit.rack == rack; })};
  });
}

std::vector<Room> find_room(const PodUse& use) {
  return transformed(use.clusters, [&](const Cluster& cluster) { return room_in(cluster, use); });
}

std::string choose_cluster(const PodUse& use, int size) {
  if (use.clusters.empty())
    throw Error("V-IPU has no cluster", "make one with `sudo direct-attach-setup install`");
  const std::vector<Room> rooms = find_room(use);
  const std::string offer = what_can_be_had(largest_in(rooms));
  const auto wanted = static_cast<size_t>(size);
  if (size < 1 || !std::has_single_bit(wanted)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a partition's size is a power of two, and {} is not", size), offer);
  }
  const auto fitting = filtered(rooms, [&](const Room& room) { return room.largest >= wanted; });
  if (!fitting.empty()) return std::ranges::min(fitting, {}, &Room::largest).cluster;
  const auto could_hold_it = [&](auto& one) {
    return one.units.size() * ipus_per_machine >= wanted;
  };
  if (std::ranges::none_of(use.clusters, could_hold_it))
    throw Error(ErrorKind::invalid_argument, fmt::format("no cluster has {} IPUs", size), offer);
  throw NoRoom(fmt::format("there is no room for a partition of {}", counted(wanted, "IPU")),
               offer);
}

std::string find_flaw(const PodUse& use, const ListedPartition& made) {
  for (const Cluster& cluster : use.clusters) {
    for (const api::Unit& unit : cluster.units) {
      if (!made.ipus.contains(unit.unit)) continue;
      if (unit.out_of_service)
        return fmt::format(
            "it is on unit {}, which is {}", unit.unit,
            unit.state == api::UnitState::ready ? "out of service" : name_of(unit.state));
      if (ipus_taken_in(use, unit.unit) > ipus_per_machine)
        return fmt::format("it shares IPUs of unit {} with another partition", unit.unit);
    }
  }
  return {};
}

bool is_partition_name(const std::string& name) {
  constexpr size_t longest = 63;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= longest && name.front() != '-' &&
         printable(name) == name && std::ranges::all_of(name, is_allowed);
}

}  // namespace gcipu
