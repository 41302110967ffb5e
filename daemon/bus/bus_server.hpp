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

  /// Takes a reply of GetStatus, and signals the properties that have changed.
  void publish(const Json& status);
  void announce(const Event& event);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gcipu
