#pragma once

#include <future>

#include "common/bus/sdbus.hpp"
#include "daemon/bus/interface.hpp"
#include "daemon/control/method_table.hpp"

namespace gcipu {

class BusSession;

/// The API on the system bus. The bus is optional: while there is none this keeps trying, and
/// nothing else waits for it.
class BusServer {
 public:
  BusServer(Loop& loop, Log& log, const MethodTable& methods);

  /// Updates the properties, and signals those that have changed. The bus is not joined before the
  /// first call.
  void publish(const api::Status& status);
  void announce(const Event& event);

 private:
  void connect();
  void await_connection();
  void join();
  void fail(const std::string& why);

  Loop& loop_;
  Log& log_;
  const MethodTable& methods_;
  std::optional<bus::Properties> latest_;
  /// The same, encoded only while there is a session to read it.
  Json properties_;
  std::shared_ptr<BusSession> session_;
  std::future<std::unique_ptr<sdbus::IConnection>> connecting_;
  Timer timer_;
  bool failed_ = false;
};

}  // namespace gcipu
