#pragma once

#include "common/api/room.hpp"
#include "common/base/error.hpp"

// Decides which partitions can be had. Nothing here asks the controller or the daemon.
namespace gcipu {

/// What a controller has.
struct PodUse {
  std::vector<std::string> clusters;
  /// Each one's agent names its cluster. One that is in none is out of service.
  std::vector<api::Unit> units;
  std::vector<api::Partition> partitions;
};

/// What one cluster has left, on machines that could serve a job.
struct ClusterRoom {
  std::string cluster;
  int free = 0;
  /// The size of the largest partition that fits.
  int largest = 0;
  std::vector<int> units;
};
API_FIELDS(ClusterRoom, cluster, free, largest, units)

/// The partition could be had once others have gone, or a machine has returned.
class NoRoom : public Error {
 public:
  using Error::Error;
};

std::vector<ClusterRoom> find_room(const PodUse& use);
/// The same pod, with these units out of service.
PodUse without_units(PodUse use, const std::vector<int>& units);

/// Returns up to `most` places for `size` IPUs, best first. Throws NoRoom if there is none, or
/// Error if that size could never be had.
std::vector<Spot> choose_spots(const PodUse& use, int size, size_t most = 1);

/// Why a job could not use a new partition.
struct Flaw {
  std::string text;
  /// The controller might do better without this unit.
  std::optional<int> unit;
};
std::optional<Flaw> find_flaw(const PodUse& use, const api::Partition& made);

bool is_partition_name(const std::string& name);

}  // namespace gcipu
