#pragma once

#include "common/api/records.hpp"
#include "common/base/names.hpp"
#include "common/settings/racks.hpp"
#include "common/text/json_fwd.hpp"
#include "ctl/host/poplar_files.hpp"

namespace gcipu {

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
