#include "daemon/metrics/metrics_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "common/sockets.hpp"
#include "common/text.hpp"
#include "daemon/discovery/gateway_metrics.hpp"
#include "daemon/metrics/exposition.hpp"

namespace gcipu {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;

constexpr size_t max_connections = 64;
constexpr uint32_t max_header_bytes = 8192;
constexpr auto request_limit = std::chrono::seconds(5);
constexpr auto reply_limit = std::chrono::seconds(30);
constexpr const char* prometheus_text = "text/plain; version=0.0.4; charset=utf-8";

Response reply(http::status status, std::string body, const char* type = "text/plain") {
  Response response(status, 11, std::move(body));
  response.set(http::field::content_type, type);
  response.keep_alive(false);
  response.prepare_payload();
  return response;
}

Task<Response> pass_on(Loop& loop, Ipv4 gateway, std::string link) {
  try {
    HttpResponse theirs = co_await read_gateway_metrics(loop, gateway, link);
    // Never the machine's own choice of type, which could make a browser run what it sends.
    const bool open_metrics =
        theirs.header("content-type").starts_with("application/openmetrics-text");
    co_return reply(http::status::ok, std::move(theirs.body),
                    open_metrics ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
                                 : prometheus_text);
  } catch (const Error& error) {
    co_return reply(http::status::bad_gateway,
                    fmt::format("cannot read the gateway at {}: {}\n", gateway, error.what()));
  }
}

Task<Response> answer(Loop& loop, PodService& service, const Request& request) {
  if (request.method() != http::verb::get) {
    co_return reply(http::status::method_not_allowed, "only GET is served\n");
  }
  const std::string path = split(request.target(), '?').front();
  if (path == "/metrics") co_return reply(http::status::ok, metrics_text(service), prometheus_text);
  const Report& report = service.report();
  if (path == "/targets") {
    // The name by which Prometheus reached us is the one that works for it.
    const std::string host = printable(request[http::field::host], 260);
    co_return reply(http::status::ok, gateway_targets(report, host), "application/json");
  }
  const UnitStatus* unit = find_where(
      report.units, [&](const UnitStatus& u) { return path == gateway_metrics_path(u.number); });
  if (unit == nullptr) {
    co_return reply(http::status::not_found, "try /metrics, /targets or /units/1/metrics\n");
  }
  if (!unit->gateway || unit->gateway->state == PartState::down) {
    co_return reply(http::status::bad_gateway, "the unit's gateway does not answer\n");
  }
  const std::string link = report.links.front().device.name;
  co_return co_await pass_on(loop, *unit->gateway->address, link);
}

Task<> serve(Loop& loop, PodService& service, Fd fd) {
  asio::ip::tcp::socket socket(loop.context(), asio::ip::tcp::v4(), fd.release());
  Timer deadline(loop);
  const Callback hang_up = [&socket] { socket.close(); };
  boost::beast::flat_buffer buffer(max_header_bytes);
  http::request_parser<http::empty_body> parser;
  try {
    deadline.after(request_limit, hang_up);
    co_await http::async_read_header(socket, buffer, parser, asio::use_awaitable);
    deadline.after(reply_limit, hang_up);
    const Response response = co_await answer(loop, service, parser.get());
    co_await http::async_write(socket, response, asio::use_awaitable);
  } catch (const boost::system::system_error&) {
    co_return;
  }
}

}  // namespace

void MetricsServer::follow_settings(Warnings& warnings) {
  const auto& wanted = service_.settings().metrics_listen;
  if (std::exchange(endpoint_, wanted) != wanted) acceptor_.reset();
  if (!wanted || acceptor_) return;
  try {
    acceptor_ = std::make_unique<Acceptor>(loop_, listen_tcp(*wanted, ""),
                                           [this](Fd fd) { accept(std::move(fd)); });
  } catch (const Error& error) {
    warnings.push_back({"port-in-use", "metrics", fmt::format("no metrics: {}", error.what()),
                        "set another \"metrics_listen\", and run `gcctl reload`"});
    retry_.after(std::chrono::seconds(1), [this] { service_.assess(); });
  }
}

void MetricsServer::accept(Fd fd) {
  if (connections_ >= max_connections) return;
  ++connections_;
  asio::co_spawn(loop_.context(), serve(loop_, service_, std::move(fd)),
                 [this](const std::exception_ptr& bug) {
                   --connections_;
                   if (bug) std::rethrow_exception(bug);
                 });
}

}  // namespace gcipu
