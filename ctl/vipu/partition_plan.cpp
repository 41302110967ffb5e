#include "ctl/vipu/partition_plan.hpp"

#include <bit>

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"

namespace gcipu {
namespace {

std::string what_can_be_had(const PodUse& use, int largest) {
  std::vector<int> sizes;
  for (int size = 1; size <= largest; size *= 2) sizes.push_back(size);
  const auto out = filtered(use.units, [](auto& unit) { return unit.out_of_service.has_value(); });
  return (sizes.empty() ? "no IPU is free now; `rack_tool partition list` shows who has them"
                        : fmt::format("these sizes can be had now: {}", fmt::join(sizes, ", "))) +
         (out.empty() ? ""
                      : "; " + units_are(transformed(out, &api::Unit::unit), "out of service"));
}

}  // namespace

std::vector<ClusterRoom> find_room(const PodUse& use) {
  return transformed(use.clusters, [&](const std::string& name) {
    const auto has_it = [&](const api::Unit& unit) {
      return unit.agent && unit.agent->cluster == name;
    };
    const auto may_be_there = [&](const api::Partition& one) {
      return !one.units.empty() || one.cluster == name;
    };
    const Room room(filtered(use.units, has_it), filtered(use.partitions, may_be_there));
    return ClusterRoom{name, room.free(), room.largest(), room.units_with_room()};
  });
}

PodUse without_units(PodUse use, const std::vector<int>& units) {
  for (api::Unit& unit : use.units) {
    if (contains(units, unit.unit)) unit.out_of_service = api::OutOfService{};
  }
  return use;
}

std::vector<Spot> choose_spots(const PodUse& use, int size, size_t most) {
  if (use.clusters.empty())
    throw Error("V-IPU has no cluster", "make one with `sudo direct-attach-setup install`");
  const Room room(use.units, use.partitions);
  const auto wanted = static_cast<size_t>(size);
  if (size < 1 || !std::has_single_bit(wanted)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a partition's size is a power of two, and {} is not", size),
                what_can_be_had(use, room.largest()));
  }
  if (std::vector<Spot> spots = room.spots(size, most); !spots.empty()) return spots;
  const std::string offer = what_can_be_had(use, room.largest());
  // A machine that is in no cluster today may join one.
  if (wanted > use.units.size() * ipus_per_machine)
    throw Error(ErrorKind::invalid_argument, fmt::format("no cluster has {} IPUs", size), offer);
  throw NoRoom(fmt::format("there is no room for a partition of {}", counted(wanted, "IPU")),
               offer);
}

std::optional<Flaw> find_flaw(const PodUse& use, const api::Partition& made) {
  const std::map<int, int> taken = ipus_taken(use.partitions);
  std::set<std::string> releases;
  for (const api::Unit& unit : use.units) {
    if (!contains(made.units, unit.unit)) continue;
    if (unit.out_of_service)
      return Flaw{fmt::format("it is on unit {}, which is out of service", unit.unit), unit.unit};
    if (std::cmp_greater(value_or_empty(taken, unit.unit), ipus_per_machine))
      return Flaw{fmt::format("it shares IPUs of unit {} with another partition", unit.unit)};
    if (unit.agent && unit.agent->software) releases.insert(*unit.agent->software);
  }
  if (releases.size() > 1) return Flaw{"its machines run different releases", made.units.front()};
  return std::nullopt;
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
