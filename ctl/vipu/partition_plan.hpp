#pragma once

#include <map>

#include "common/api/records.hpp"
#include "common/base/error.hpp"

// Decides which partitions can be had. Nothing here asks the controller or the daemon.
namespace gcipu {

struct ListedPartition : api::Partition {
  /// How many IPUs it has in each of its units.
  std::map<int, size_t> ipus;
};

struct Cluster {
  std::string name;
  /// In rack order.
  std::vector<api::Unit> units;
};

/// What a controller has.
struct PodUse {
  std::vector<Cluster> clusters;
  std::vector<ListedPartition> partitions;
};

/// What one cluster has left, on machines that could serve a job.
struct Room {
  std::string cluster;
  size_t free = 0;
  /// The size of the largest partition that fits.
  size_t largest = 0;
  std::vector<int> units;
};
API_FIELDS(Room, cluster, free, largest, units)

/// The partition could be had once others have gone.
class NoRoom : public Error {
 public:
  using Error::Error;
};

/// The controller does not list a cluster's members. One named rack-N is taken to have that rack's,
/// and any other to have them all.
std::vector<Cluster> find_clusters(const std::vector<std::string>& names,
                                   const std::vector<api::Unit>& members);
std::vector<Room> find_room(const PodUse& use);

/// Returns the cluster that fits `size` IPUs most tightly. Throws NoRoom, or Error if that size
/// could never be had.
std::string choose_cluster(const PodUse& use, int size);

/// Says why a job could not use a new partition. It is empty if a job could.
std::string find_flaw(const PodUse& use, const ListedPartition& made);

bool is_partition_name(const std::string& name);

}  // namespace gcipu
