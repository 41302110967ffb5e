#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/forward/flow.hpp"
#include "daemon/model/inputs.hpp"
#include "daemon/model/report.hpp"
#include "daemon/net/acceptor.hpp"

namespace gcipu {

/// Listens on the outer link, and relays each connection to a machine.
class Forwarder {
 public:
  Forwarder(Loop& loop, Submit submit);

  /// Takes the whole wanted state, and closes each flow that the new rules would not have made.
  void apply(ForwardingRules rules);

  /// How many each port has.
  std::map<uint16_t, size_t> open_flows() const;
  const std::map<uint16_t, TrafficCounters>& counters() const { return counters_; }

 private:
  struct Connection {
    uint16_t port;
    Ipv4 source;
    bool from_host;
    std::unique_ptr<Flow> flow;
  };

  void open_ports();
  bool allows(const Connection& connection) const;
  bool make_room_for(Ipv4 source);
  void accept(uint16_t port, Fd client);

  Loop& loop_;
  Submit submit_;
  size_t max_flows_;
  ForwardingRules rules_;
  RelayPoller poller_{loop_};
  PipePool pipes_;
  std::map<uint16_t, TrafficCounters> counters_;
  std::map<uint16_t, std::unique_ptr<Acceptor>> listeners_;
  std::map<uint64_t, Connection> connections_;
  uint64_t last_id_ = 0;
  std::map<uint16_t, std::string> failures_;
  Timer retry_{loop_};
};

}  // namespace gcipu
