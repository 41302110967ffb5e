#pragma once

#include <memory>
#include <optional>

#include "daemon/net/acceptor.hpp"
#include "daemon/service/pod_service.hpp"

namespace gcipu {

/// Serves our metrics, and passes on each gateway's, at the address that the settings give.
class MetricsServer {
 public:
  MetricsServer(Loop& loop, PodService& service) : loop_(loop), service_(service), retry_(loop) {}

  /// Opens, moves or closes the port to match the settings, and says if it cannot.
  void follow_settings(Warnings& warnings);

 private:
  void accept(Fd fd);

  Loop& loop_;
  PodService& service_;
  std::optional<Endpoint> endpoint_;
  std::unique_ptr<Acceptor> acceptor_;
  Timer retry_;
  size_t connections_ = 0;
};

}  // namespace gcipu
