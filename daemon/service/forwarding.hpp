#pragma once

#include "daemon/forward/forwarder.hpp"
#include "daemon/service/report.hpp"

namespace gcipu {

/// Turns the settings, the switch and the units into the relay's rules.
class Forwarding {
 public:
  Forwarding(Loop& loop, Callback changed)
      : forwarder_(loop), changed_(std::move(changed)), retry_(loop) {}

  /// Fills in `report.forwarding`, and adds its warnings.
  void update(const Settings& settings, std::optional<bool> switched_on, const KernelView& kernel,
              Report& report);
  const Forwarder& forwarder() const { return forwarder_; }

 private:
  Forwarder forwarder_;
  Callback changed_;
  Timer retry_;
  /// Remembered, so that a DHCP renewal on the uplink cuts no console.
  std::string default_link_;
};

}  // namespace gcipu
