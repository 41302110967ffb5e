#pragma once

#include "daemon/clients/http.hpp"

namespace gcipu {

inline constexpr uint16_t gateway_metrics_port = 2112;

/// Throws Error unless the gateway gives its metrics, whole.
Task<HttpResponse> read_gateway_metrics(Loop& loop, Ipv4 address, std::string link);

}  // namespace gcipu
