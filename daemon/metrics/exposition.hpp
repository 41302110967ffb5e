#pragma once

#include <string>

#include "daemon/forward/forwarder.hpp"
#include "daemon/model/model.hpp"

namespace gcipu {

/// Returns the metrics in Prometheus's text format. docs/monitoring.md lists the names.
std::string metrics_text(const Model& model, const Forwarder& forwarder);

/// Prometheus's HTTP service discovery: one target for each unit's gateway, reached through `host`.
std::string gateway_targets(const Report& report, const std::string& host);

std::string gateway_metrics_path(int unit);

}  // namespace gcipu
