#pragma once

#include "common/api/records.hpp"

namespace gcipu {

/// This key marks a config.json as ours.
inline constexpr const char* written_by_key = "written_by";

/// Returns the text of config.json. It holds no liveness, so it changes only with the pod's layout.
std::string published_config(const api::Status& status);

}  // namespace gcipu
