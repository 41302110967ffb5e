#pragma once

#include "daemon/service/report.hpp"
#include "daemon/store/state.hpp"

namespace gcipu {

/// The text of config.json. It holds no liveness, so it changes only when the pod's layout does.
std::string published_config(const Report& report, const State& state);

}  // namespace gcipu
