#pragma once

#include <string>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Keeps systemd informed (sd_notify). Outside systemd it does nothing.
class Notifier {
 public:
  /// Feeds the watchdog from the loop, so that a stuck loop is noticed.
  explicit Notifier(Loop& loop);
  ~Notifier();

  /// The first status also says that the service has started.
  void set_status(const std::string& status);

 private:
  Timer watchdog_;
  std::string status_;
};

}  // namespace gcipu
