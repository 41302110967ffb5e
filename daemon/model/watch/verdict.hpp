#pragma once

#include "common/api/methods.hpp"

namespace gcipu {

/// Judges whether a job could run. The reasons that say it could not come first.
api::CheckPod::Reply judge_pod(const api::Status& status);

}  // namespace gcipu
