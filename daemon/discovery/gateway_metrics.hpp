#pragma once

#include "daemon/discovery/http.hpp"

namespace gcipu {

/// Throws Error unless the gateway gives its metrics, whole.
Task<HttpResponse> read_gateway_metrics(Loop& loop, Ipv4 address, std::string link);

}  // namespace gcipu
