#pragma once

#include <thread>

#include "daemon/forward/forwarder.hpp"

namespace gcipu {

/// Runs the Forwarder. The kernel makes a thread that is always busy wait its turn for a core, so a
/// saturated relay must not share one with DHCP. Each call waits for the relay to take it.
class RelayThread {
 public:
  struct Traffic {
    std::map<uint16_t, size_t> open_flows;
    std::map<uint16_t, TrafficCounters> counters;
  };

  RelayThread(Loop& daemons_loop, const Submit& submit);
  ~RelayThread();

  void apply(const ForwardingRules& rules);
  Traffic traffic() const;

 private:
  void run_there(const Callback& work) const;

  ForwardingRules rules_;
  mutable Loop loop_;
  Timer keep_running_{loop_};
  Forwarder forwarder_;
  std::thread thread_;
};

}  // namespace gcipu
