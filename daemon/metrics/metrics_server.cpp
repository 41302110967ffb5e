#include "daemon/metrics/metrics_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "common/net/sockets.hpp"
#include "common/text/text.hpp"
#include "daemon/clients/http.hpp"
#include "daemon/metrics/exposition.hpp"
#include "daemon/runtime/tally.hpp"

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
/// Every scraper may have a reply of this size at once. Larger ones take turns, and share a limit.
constexpr size_t small_reply_bytes = size_t{256} << 10;
constexpr size_t max_unread_page_bytes = size_t{12} << 20;
/// A client has this long to read a large reply, when others are waiting for the memory.
constexpr auto time_to_read = std::chrono::seconds(1);
constexpr const char* prometheus_text = "text/plain; version=0.0.4; charset=utf-8";

Response reply(http::status status, std::string body, const char* type = "text/plain") {
  Response response(status, 11, std::move(body));
  response.set(http::field::content_type, type);
  response.keep_alive(false);
  response.prepare_payload();
  return response;
}

Response passed_on(HttpResponse theirs) {
  if (!theirs.is_success()) throw Error(fmt::format("it answers {}", theirs.status));
  // The machine's own choice of type could make a browser run what it sends, so it is not used.
  const bool open_metrics =
      theirs.header("content-type").starts_with("application/openmetrics-text");
  return reply(http::status::ok, std::move(theirs.body),
               open_metrics ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
                            : prometheus_text);
}

}  // namespace

/// Lets a coroutine wait for a callback, which may come before or after it starts to wait.
class Wakeup {
 public:
  explicit Wakeup(Loop& loop)
      : timer_(std::make_shared<asio::steady_timer>(loop.context(), Time::max())) {}

  void operator()() const { timer_->expires_at(Time()); }
  Task<> wait() const {
    boost::system::error_code cancelled;
    co_await timer_->async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  }

 private:
  std::shared_ptr<asio::steady_timer> timer_;
};

/// One request to the metrics' port, and its reply.
class Scrape {
 public:
  Scrape(MetricsServer& server, uint64_t id, Ipv4 from, Fd fd)
      : source(from),
        server_(server),
        id_(id),
        socket_(server.loop_.context(), asio::ip::tcp::v4(), fd.release()),
        deadline_(server.loop_) {}

  const Ipv4 source;
  /// The size of a large reply that is being sent, and when that began.
  size_t unread_bytes = 0;
  Time sending_since;

  void hang_up() {
    server_.scrapes_.erase(id_);
    socket_.close();
    if (gateway_) gateway_->hang_up();
  }

  static Task<> serve(std::unique_ptr<Scrape> scrape) {
    try {
      co_await scrape->exchange();
    } catch (const boost::system::system_error&) {
      scrape->end_turn();
    }
    scrape->hang_up();
  }

 private:
  Task<> exchange() {
    boost::beast::flat_buffer buffer(max_header_bytes);
    http::request_parser<http::empty_body> parser;
    deadline_.after(request_limit, [this] { hang_up(); });
    co_await http::async_read_header(socket_, buffer, parser, asio::use_awaitable);
    deadline_.after(reply_limit, [this] { hang_up(); });
    const Response response = co_await answer(parser.get());
    if (response.body().size() > small_reply_bytes) {
      asio::steady_timer pause(server_.loop_.context());
      while (socket_.is_open() && !server_.make_room()) {
        pause.expires_after(std::chrono::milliseconds(20));
        co_await pause.async_wait(asio::use_awaitable);
      }
      unread_bytes = response.body().size();
      sending_since = Clock::now();
    }
    end_turn();
    co_await http::async_write(socket_, response, asio::use_awaitable);
  }

  /// Throws if the turn is refused, or the client has been hung up on meanwhile.
  Task<> take_turn(Turns& turns) {
    const Wakeup wakeup(server_.loop_);
    const auto job = [this, wakeup](const Callback& done) {
      turn_done_ = done;
      wakeup();
    };
    turns.wait({source.value}, job, wakeup);
    co_await wakeup.wait();
    if (!turn_done_ || !socket_.is_open())
      throw boost::system::system_error(asio::error::operation_aborted);
  }

  void end_turn() {
    if (turn_done_) std::exchange(turn_done_, nullptr)();
  }

  Task<Response> answer(const Request& request) {
    if (request.method() != http::verb::get)
      co_return reply(http::status::method_not_allowed, "only GET is served\n");
    const std::string path = split(request.target(), '?').front();
    co_await take_turn(server_.own_pages_);
    const Model& model = server_.driver_.model();
    if (path == "/metrics") {
      PageWriter page = metrics_page(model, server_.driver_.relay().traffic());
      co_return co_await written(page, prometheus_text);
    }
    const Report& report = model.report();
    if (path == "/targets") {
      // The name by which Prometheus reached us is the one that works for it.
      PageWriter page = gateway_targets(report, printable(request[http::field::host], 260));
      co_return co_await written(page, "application/json");
    }
    const api::Unit* unit = find_where(report.status.units, [&](const api::Unit& u) {
      return path == gateway_metrics_path(u.unit);
    });
    if (unit == nullptr)
      co_return reply(http::status::not_found, "try /metrics, /targets or /units/1/metrics\n");
    if (!unit->gateway || unit->gateway->state == PartState::down)
      co_return reply(http::status::bad_gateway, "the unit's gateway does not answer\n");
    const Peer gateway{{*unit->gateway->address, gateway_metrics_port},
                       report.links.front().nic.name};
    end_turn();
    try {
      co_return passed_on(co_await fetch(gateway));
    } catch (const Error& error) {
      co_return reply(http::status::bad_gateway,
                      fmt::format("cannot read the gateway at {}: {}\n", gateway.endpoint.address,
                                  error.what()));
    }
  }

  Task<Response> written(PageWriter& page, const char* type) {
    const Wakeup wakeup(server_.loop_);
    const auto text = std::make_shared<std::string>();
    server_.page_writer_.submit([text, write = std::move(page)] { *text = write(); },
                                [wakeup](const auto&) { wakeup(); });
    co_await wakeup.wait();
    co_return reply(http::status::ok, std::move(*text), type);
  }

  /// It first tries for a small reply, which needs no turn. So a gateway that stalls holds up no
  /// other.
  Task<HttpResponse> fetch(const Peer& gateway) {
    const HttpRequest request{"GET", "/metrics", {}, {}};
    gateway_.emplace(server_.loop_, gateway, HttpClient::Security::plain, small_reply_bytes);
    try {
      co_return co_await gateway_->send(request);
    } catch (const HttpTimeout&) {
      throw;
    } catch (const Error&) {
      if (!gateway_->has_connected()) throw;
    }
    gateway_.reset();
    co_await take_turn(server_.large_fetches_);
    gateway_.emplace(server_.loop_, gateway, HttpClient::Security::plain,
                     max_gateway_metrics_bytes);
    co_return co_await gateway_->send(request);
  }

  MetricsServer& server_;
  uint64_t id_;
  asio::ip::tcp::socket socket_;
  Timer deadline_;
  std::optional<HttpClient> gateway_;
  Callback turn_done_;
};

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
  const auto peer = peer_endpoint(fd.get());
  if (!peer) return;
  if (scrapes_.size() >= max_scrapers) {
    Tally tally;
    for (const auto& [id, scrape] : scrapes_) tally.add(id, scrape->source.value);
    const auto other = tally.gives_way_to(peer->address.value);
    if (!other) return;
    scrapes_.at(*other)->hang_up();
  }
  auto scrape = std::make_unique<Scrape>(*this, ++last_id_, peer->address, std::move(fd));
  scrapes_[last_id_] = scrape.get();
  asio::co_spawn(loop_.context(), Scrape::serve(std::move(scrape)), rethrow_any);
}

bool MetricsServer::make_room() {
  while (true) {
    Tally tally;
    for (const auto& [id, scrape] : scrapes_) {
      if (scrape->unread_bytes > 0) tally.add(id, scrape->source.value, scrape->unread_bytes);
    }
    if (tally.total() <= max_unread_page_bytes) return true;
    Scrape& slowest = *scrapes_.at(tally.first_to_go());
    if (Clock::now() - slowest.sending_since < time_to_read) return false;
    slowest.hang_up();
  }
}

}  // namespace gcipu
