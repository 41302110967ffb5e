#pragma once

#include <string>

#include "daemon/service/pod_service.hpp"

namespace gcipu {

/// In Prometheus's text format. docs/operations.md lists the names.
std::string metrics_text(PodService& service);

/// Prometheus's HTTP service discovery: one target for each unit's gateway, reached through `host`.
std::string gateway_targets(const Report& report, const std::string& host);

std::string gateway_metrics_path(int unit);

}  // namespace gcipu
