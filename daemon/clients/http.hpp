#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"
#include "common/net/address.hpp"
#include "daemon/clients/task.hpp"
#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// A service on a machine, and the link that all traffic to it is bound to.
struct Peer {
  Endpoint endpoint;
  std::string link;
};

/// Names are in lower case. The values of a header that comes more than once are on a line each.
using Headers = std::map<std::string, std::string>;

struct ReplyLimits {
  Duration time = std::chrono::seconds(10);
  /// This raises the client's own limit.
  size_t body_bytes = 0;
};

struct HttpRequest {
  std::string method;
  std::string path;
  Headers headers;
  /// This is JSON, or empty.
  std::string body;
  ReplyLimits limits;
};

/// The requests that may end one session. They are tried in order.
using Logout = std::vector<HttpRequest>;

class HttpTimeout : public Error {
 public:
  HttpTimeout() : Error("it did not answer in time") {}
};

struct HttpResponse {
  unsigned status = 0;
  Headers headers;
  std::string body;
  /// Whether its connection resumed a TLS session, if the peer has had one before.
  std::optional<bool> was_resumed;

  bool is_success() const { return status / 100 == 2; }
  std::string header(const std::string& name) const { return value_or_empty(headers, name); }
};

Task<bool> accepts_connections(Loop& loop, Peer peer);

/// HTTP/1.1 to one peer over one connection, which is made again when it has closed.
class HttpClient {
 public:
  enum class Security { plain, tls };

  HttpClient(Loop& loop, Peer peer, Security security, size_t max_body_bytes);
  ~HttpClient();

  /// Throws Error when there is no whole answer within the limits of time and size.
  Task<HttpResponse> send(HttpRequest request);

  /// This is told of each exchange. One that failed has the status 0, and the cause as its body.
  std::function<void(const HttpRequest&, const HttpResponse&)> witness = [](auto&, auto&) {};

  /// Makes a send() that is under way fail now.
  void hang_up();

  /// The SHA-256 of the first certificate seen. A later connection with another one fails.
  const std::string& certificate() const;
  bool has_connected() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

inline constexpr uint16_t gateway_metrics_port = 2112;
inline constexpr size_t max_gateway_metrics_bytes = size_t{4} << 20;

}  // namespace gcipu
