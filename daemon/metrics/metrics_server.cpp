#include "daemon/metrics/metrics_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "common/sockets.hpp"
#include "common/text.hpp"
#include "daemon/clients/http.hpp"
#include "daemon/metrics/exposition.hpp"

namespace gcipu {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;

constexpr size_t max_scrapers = 64;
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
    // The machine's own choice of type could make a browser run what it sends, so it is not used.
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

Task<Response> answer(Loop& loop, Driver& driver, const Request& request) {
  if (request.method() != http::verb::get)
    co_return reply(http::status::method_not_allowed, "only GET is served\n");
  const std::string path = split(request.target(), '?').front();
  if (path == "/metrics")
    co_return reply(http::status::ok, metrics_text(driver.model(), driver.forwarder()),
                    prometheus_text);
  const Report& report = driver.model().report();
  if (path == "/targets") {
    // The name by which Prometheus reached us is the one that works for it.
    const std::string host = printable(request[http::field::host], 260);
    co_return reply(http::status::ok, gateway_targets(report, host), "application/json");
  }
  const api::Unit* unit = find_where(report.status.units, [&](const api::Unit& u) {
    return path == gateway_metrics_path(u.unit);
  });
  if (unit == nullptr)
    co_return reply(http::status::not_found, "try /metrics, /targets or /units/1/metrics\n");
  if (!unit->gateway || unit->gateway->state == PartState::down)
    co_return reply(http::status::bad_gateway, "the unit's gateway does not answer\n");
  const std::string link = report.links.front().nic.name;
  co_return co_await pass_on(loop, *unit->gateway->address, link);
}

Task<> serve(Loop& loop, Driver& driver, Fd fd) {
  asio::ip::tcp::socket socket(loop.context(), asio::ip::tcp::v4(), fd.release());
  Timer deadline(loop);
  const Callback hang_up = [&socket] { socket.close(); };
  boost::beast::flat_buffer buffer(max_header_bytes);
  http::request_parser<http::empty_body> parser;
  try {
    deadline.after(request_limit, hang_up);
    co_await http::async_read_header(socket, buffer, parser, asio::use_awaitable);
    deadline.after(reply_limit, hang_up);
    const Response response = co_await answer(loop, driver, parser.get());
    co_await http::async_write(socket, response, asio::use_awaitable);
  } catch (const boost::system::system_error&) {
    co_return;
  }
}

}  // namespace

void MetricsServer::listen_at(std::optional<Endpoint> wanted) {
  if (std::exchange(endpoint_, wanted) != wanted) acceptor_.reset();
  std::string failure;
  try {
    if (wanted && !acceptor_) {
      acceptor_ = std::make_unique<Acceptor>(loop_, listen_tcp(*wanted, ""),
                                             [this](Fd fd) { accept(std::move(fd)); });
    }
  } catch (const Error& error) {
    failure = error.what();
    retry_.after(std::chrono::seconds(1), [this] { listen_at(endpoint_); });
  }
  if (std::exchange(failure_, failure) != failure)
    driver_.submit(input::MetricsPortFailed{failure});
}

void MetricsServer::accept(Fd fd) {
  if (connections_ >= max_scrapers) return;
  ++connections_;
  asio::co_spawn(loop_.context(), serve(loop_, driver_, std::move(fd)),
                 [this](const std::exception_ptr& bug) {
                   --connections_;
                   if (bug) std::rethrow_exception(bug);
                 });
}

}  // namespace gcipu
