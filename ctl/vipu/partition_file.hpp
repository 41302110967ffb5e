#pragma once

#include "common/api/records.hpp"
#include "common/names.hpp"

namespace gcipu {

inline constexpr size_t ipus_per_machine = 4;

/// The names of the files in partition_folder.
std::vector<std::string> partition_files();

struct PartitionFile {
  size_t devices = 0;
  /// Completes "it ...". Empty if the file fits the pod.
  std::string fault;
};

/// Checks Poplar's file against the RNICs of the units that are not disabled.
PartitionFile check_partition_file(std::string_view text, const api::Status& status);

}  // namespace gcipu
