#pragma once

#include <optional>

#include "ctl/client/client.hpp"

namespace gcipu {

/// Shows each unit's progress until the pod is ready, and returns the exit status. With `as_json`
/// it prints only the last status.
int wait_for_pod(Client& client, std::optional<double> timeout_seconds, bool as_json);

}  // namespace gcipu
