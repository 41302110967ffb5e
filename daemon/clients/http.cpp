#include "daemon/clients/http.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <optional>

#include "common/net/sockets.hpp"
#include "common/text/text.hpp"
#include "daemon/clients/tls_sessions.hpp"

namespace gcipu {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Socket = asio::ip::tcp::socket;
using Message = http::request<http::string_body>;
using asio::use_awaitable;

constexpr auto connect_limit = std::chrono::milliseconds(1500);
constexpr uint32_t max_header_bytes = 16384;

/// No authority signs a BMC's certificate, and its clock may be months out, so the Model
/// compares it with the one that it knows instead.
asio::ssl::context& tls_context() {
  static asio::ssl::context context = [] {
    asio::ssl::context made(asio::ssl::context::tls_client);
    offer_cheapest_group_first(made.native_handle());
    return made;
  }();
  return context;
}

TlsSessions& tls_sessions() {
  static TlsSessions sessions;
  return sessions;
}

std::string fingerprint_of(SSL* connection) {
  const X509* certificate = SSL_get0_peer_certificate(connection);
  std::array<uint8_t, 32> digest{};
  if (certificate == nullptr ||
      X509_digest(certificate, EVP_sha256(), digest.data(), nullptr) != 1) {
    throw Error("it presents no certificate");
  }
  return to_hex(digest);
}

/// Returns an errno value, or 0.
Task<int> connect(Loop& loop, Socket& socket, const Peer& peer) {
  Fd fd = start_connecting(peer.endpoint, peer.link);
  if (!fd) co_return errno;
  socket.assign(asio::ip::tcp::v4(), fd.release());
  Timer deadline(loop);
  deadline.after(connect_limit, [&socket] { socket.cancel(); });
  boost::system::error_code error;
  co_await socket.async_wait(Socket::wait_write, asio::redirect_error(use_awaitable, error));
  co_return error || !socket.is_open() ? ETIMEDOUT : take_socket_error(socket.native_handle());
}

}  // namespace

Task<bool> accepts_connections(Loop& loop, Peer peer) {
  Socket socket(loop.context());
  const int error = co_await connect(loop, socket, peer);
  co_return error == 0;
}

class HttpClient::Impl {
 public:
  Impl(Loop& loop, Peer peer, Security security, size_t max_body_bytes)
      : loop_(loop), peer_(std::move(peer)), security_(security), max_body_bytes_(max_body_bytes) {}

  std::string certificate;
  bool has_connected = false;

  void hang_up() { socket_.close(); }

  Task<HttpResponse> send(HttpRequest request) {
    Timer deadline(loop_);
    deadline.after(request.limits.time, [this] { socket_.close(); });
    const Message message = build(request);
    const size_t most_bytes = std::max(max_body_bytes_, request.limits.body_bytes);
    try {
      while (!socket_.is_open()) co_await open();
      if (!tls_) co_return co_await exchange(socket_, message, most_bytes);
      HttpResponse response = co_await exchange(*tls_, message, most_bytes);
      if (has_met_peer_) response.was_resumed = SSL_session_reused(tls_->native_handle()) == 1;
      tls_sessions().keep(peer_.endpoint.address, tls_->native_handle());
      co_return response;
    } catch (const boost::system::system_error& error) {
      socket_.close();
      if (!deadline.is_set()) throw HttpTimeout();
      throw Error("its answer could not be read: " + printable(error.code().message()));
    } catch (const Error&) {
      socket_.close();
      throw;
    }
  }

 private:
  Message build(const HttpRequest& request) const {
    Message message(http::string_to_verb(request.method), request.path, 11);
    const Endpoint& to = peer_.endpoint;
    message.set(http::field::host, to.port == 443 ? to.address.str() : to.str());
    message.set(http::field::user_agent, "gc-ipu-networkd");
    for (const auto& [name, value] : request.headers) message.set(name, value);
    if (!request.body.empty()) message.set(http::field::content_type, "application/json");
    message.body() = request.body;
    message.prepare_payload();
    return message;
  }

  /// It leaves the socket closed if another try is due.
  Task<> open() {
    tls_.reset();
    buffer_.clear();
    const int error = co_await connect(loop_, socket_, peer_);
    if (error != 0) throw Error("cannot connect: " + errno_text(error));
    has_connected = true;
    socket_.set_option(asio::ip::tcp::no_delay(true));
    if (security_ == Security::plain) co_return;

    tls_.emplace(socket_, tls_context());
    const bool resumes = tls_sessions().offer(peer_.endpoint.address, tls_->native_handle());
    has_met_peer_ = tls_sessions().has_met(peer_.endpoint.address);
    boost::system::error_code failure;
    co_await tls_->async_handshake(asio::ssl::stream_base::client,
                                   asio::redirect_error(use_awaitable, failure));
    // Only our own deadline, or hang_up(), closes the socket meanwhile.
    if (failure && resumes && socket_.is_open()) {
      tls_sessions().withhold(peer_.endpoint.address);
      socket_.close();
      co_return;
    }
    if (!socket_.is_open()) failure = asio::error::operation_aborted;
    if (failure) throw boost::system::system_error(failure);
    const std::string seen = fingerprint_of(tls_->native_handle());
    if (!certificate.empty() && seen != certificate)
      throw Error("its certificate has just changed");
    certificate = seen;
  }

  template <typename Stream>
  Task<HttpResponse> exchange(Stream& stream, const Message& message, size_t most_bytes) {
    co_await http::async_write(stream, message, use_awaitable);
    http::response_parser<http::string_body> parser;
    parser.header_limit(max_header_bytes);
    parser.body_limit(most_bytes);
    boost::system::error_code error;
    co_await http::async_read(stream, buffer_, parser, asio::redirect_error(use_awaitable, error));
    // Small servers end a body by closing, without TLS's own goodbye.
    if (error == asio::ssl::error::stream_truncated && parser.is_header_done())
      parser.put_eof(error);
    if (error) throw boost::system::system_error(error);
    if (!parser.keep_alive()) socket_.close();

    HttpResponse response{parser.get().result_int(), {}, std::move(parser.get().body())};
    for (const auto& field : parser.get()) {
      std::string& value = response.headers[lower_case(field.name_string())];
      value += (value.empty() ? "" : "\n") + std::string(field.value());
    }
    co_return response;
  }

  Loop& loop_;
  Peer peer_;
  Security security_;
  size_t max_body_bytes_;
  bool has_met_peer_ = false;
  Socket socket_{loop_.context()};
  std::optional<asio::ssl::stream<Socket&>> tls_;
  boost::beast::flat_buffer buffer_{size_t{4} * max_header_bytes};
};

HttpClient::HttpClient(Loop& loop, Peer peer, Security security, size_t max_body_bytes)
    : impl_(std::make_unique<Impl>(loop, std::move(peer), security, max_body_bytes)) {}
HttpClient::~HttpClient() = default;

Task<HttpResponse> HttpClient::send(HttpRequest request) {
  try {
    HttpResponse response = co_await impl_->send(request);
    witness(request, response);
    co_return response;
  } catch (const Error& error) {
    witness(request, {.body = error.what()});
    throw;
  }
}

void HttpClient::hang_up() { impl_->hang_up(); }
const std::string& HttpClient::certificate() const { return impl_->certificate; }
bool HttpClient::has_connected() const { return impl_->has_connected; }

}  // namespace gcipu
