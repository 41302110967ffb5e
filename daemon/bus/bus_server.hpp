#pragma once

#include <memory>

#include "daemon/control/method_table.hpp"

namespace gcipu {

/// The API on the system bus. The bus is optional: while there is none this keeps trying, and
/// nothing else waits for it.
class BusServer {
 public:
  BusServer(Loop& loop, Log& log, const MethodTable& methods);
  ~BusServer();

  /// Updates the properties, and signals those that have changed. The bus is not joined before the
  /// first call.
  void publish(const api::Status& status);
  void announce(const Event& event);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gcipu
