#include "daemon/runtime/notifier.hpp"

#include <systemd/sd-daemon.h>

namespace gcipu {

Notifier::Notifier(Loop& loop) : watchdog_(loop) {
  uint64_t limit = 0;
  if (sd_watchdog_enabled(0, &limit) <= 0) return;
  watchdog_.every(std::chrono::microseconds(limit / 3), [] { sd_notify(0, "WATCHDOG=1"); });
}

Notifier::~Notifier() {
  if (!status_.empty()) sd_notify(0, "STOPPING=1\nSTATUS=Stopped; addresses stay in place");
}

void Notifier::set_status(const std::string& status) {
  if (status == status_) return;
  sd_notifyf(0, "%sSTATUS=%s", status_.empty() ? "READY=1\n" : "", status.c_str());
  status_ = status;
}

}  // namespace gcipu
