#pragma once

#include <map>

#include "common/api/records.hpp"

// Which partitions fit, and where. The daemon's capacity and the tools' placing both go by this.
namespace gcipu {

/// The one partition that the installer makes, and the maker that it is listed under.
inline constexpr const char* own_partition = "p";
inline constexpr const char* installers_name = "direct-attach-setup";
/// The maker of a job's partition is this, and then the job's user.
inline constexpr std::string_view slurm_maker = "Slurm, for ";
/// The partitions and allocations that are named like this are not an admin's or a job's.
inline constexpr std::string_view reserved_prefix = "gcipu_";

inline bool is_installers(const api::Partition& partition) {
  return partition.name == own_partition &&
         partition.made_by.value_or(installers_name) == installers_name;
}

/// Whether a partition only keeps the controller's other clients off a machine.
template <typename Partition>
bool is_withholding(const Partition& partition) {
  return partition.name.starts_with("gcipu_unit_");
}

/// Whom a partition is for, or nothing if another tool has made it.
inline std::optional<std::string> user_of(const api::Partition& partition) {
  if (!partition.made_by || is_installers(partition)) return std::nullopt;
  const std::string& maker = *partition.made_by;
  return maker.starts_with(slurm_maker) ? maker.substr(slurm_maker.size()) : maker;
}

/// How many of each unit's IPUs are in these partitions.
std::map<int, int> ipus_taken(const std::vector<api::Partition>& partitions);

/// The neighbouring machines that would carry a partition.
struct Spot {
  std::string cluster;
  std::vector<int> units;
};

/// What is left on the machines that are in service.
class Room {
 public:
  /// The units are in ascending order.
  Room(const std::vector<api::Unit>& units, const std::vector<api::Partition>& partitions);

  int free() const { return free_; }
  /// The size of the largest partition that fits.
  int largest() const;
  std::vector<int> units_with_room() const;
  /// The best few places for a power of two of IPUs. The first does least to break up what is left.
  std::vector<Spot> spots(int size, size_t most) const;

 private:
  struct Machine {
    int unit = 0;
    /// Its cluster's place in `clusters_`.
    size_t cluster = 0;
    /// Its place in the cluster, from 0.
    size_t place = 0;
    bool is_reachable = true;
    int free = 0;
    /// How many wholly free machines that can share a partition start here, and end here.
    size_t ahead = 0;
    size_t behind = 0;
  };

  struct Cluster {
    std::string name;
    size_t machines = 0;
    /// Its free IPUs, if its partitions of unknown place are counted too.
    int left = 0;
  };

  size_t cluster_named(std::string_view name);
  bool fits(size_t first, int size) const;
  size_t free_block_around(size_t first, size_t count) const;

  std::vector<Machine> machines_;
  std::vector<Cluster> clusters_;
  int free_ = 0;
};

}  // namespace gcipu
