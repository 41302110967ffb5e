#include "daemon/clients/gateway_metrics.hpp"

namespace gcipu {

Task<HttpResponse> read_gateway_metrics(Loop& loop, Ipv4 address, std::string link) {
  constexpr size_t max_metrics_bytes = size_t{4} << 20;
  HttpClient client(loop, {{address, gateway_metrics_port}, std::move(link)},
                    HttpClient::Security::plain, max_metrics_bytes);
  const HttpRequest request{"GET", "/metrics", {}, {}};
  HttpResponse response = co_await client.send(request);
  if (!response.is_success()) throw Error(fmt::format("it answers {}", response.status));
  co_return response;
}

}  // namespace gcipu
