#pragma once

#include <string>

#include "daemon/forward/relay_thread.hpp"
#include "daemon/model/model.hpp"

namespace gcipu {

/// Makes a page from figures that it holds itself, so any thread may call it.
using PageWriter = std::function<std::string()>;

/// The metrics in Prometheus's text format. docs/monitoring.md lists the names.
PageWriter metrics_page(const Model& model, const RelayThread::Traffic& traffic);

/// Prometheus's HTTP service discovery: one target for each unit's gateway, reached through `host`.
PageWriter gateway_targets(const Report& report, const std::string& host);

std::string gateway_metrics_path(int unit);

}  // namespace gcipu
