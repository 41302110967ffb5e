#pragma once

#include "daemon/model/context.hpp"

namespace gcipu {

inline constexpr size_t max_recorded_partitions = 256;

/// Keeps the partitions that a tool has listed, and logs those that have come or gone. Throws Error
/// before it changes anything.
void record_partitions(Context& context, std::vector<api::Partition> listed);

}  // namespace gcipu
