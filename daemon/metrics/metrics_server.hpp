#pragma once

#include <memory>
#include <optional>

#include "daemon/driver/driver.hpp"
#include "daemon/net/acceptor.hpp"

namespace gcipu {

/// Serves our metrics, and passes on each gateway's, at the address that the settings give.
class MetricsServer {
 public:
  MetricsServer(Loop& loop, Driver& driver) : loop_(loop), driver_(driver), retry_(loop) {}

  /// Opens, moves or closes the port, and tells the Model if it cannot.
  void listen_at(std::optional<Endpoint> wanted);

 private:
  void accept(Fd fd);

  Loop& loop_;
  Driver& driver_;
  std::optional<Endpoint> endpoint_;
  std::unique_ptr<Acceptor> acceptor_;
  std::string failure_;
  Timer retry_;
  size_t connections_ = 0;
};

}  // namespace gcipu
