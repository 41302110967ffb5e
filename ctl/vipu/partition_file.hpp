#pragma once

#include "common/api/records.hpp"
#include "common/json_fwd.hpp"
#include "common/names.hpp"
#include "common/racks.hpp"

namespace gcipu {

/// The names of the files in partition_folder.
std::vector<std::string> partition_files();

/// The IPUs of Poplar's file in its order, each as a pair of an address and a device's id.
Json devices_in(const std::string& file);

struct PartitionFile {
  size_t devices = 0;
  /// Completes "it ...". Empty if the file fits the pod.
  std::string fault;
};

/// Checks Poplar's file against the RNICs of the units that are not disabled.
PartitionFile check_partition_file(std::string_view text, const api::Status& status);

}  // namespace gcipu
