#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/address.hpp"
#include "common/warning.hpp"
#include "daemon/forward/flow.hpp"
#include "daemon/net/acceptor.hpp"

namespace gcipu {

/// Where one port leads.
struct Route {
  int unit = 0;
  std::string service;
  Endpoint target;
  /// A new machine at the same address is a new target.
  Mac mac;

  bool operator==(const Route&) const = default;
};

struct ForwardingRules {
  std::string outer_link;
  int outer_index = 0;
  /// Empty while the management link is missing or refused.
  std::string inner_link;
  /// Empty means anywhere. The host itself is always allowed.
  std::vector<Prefix> sources;
  std::map<uint16_t, Route> routes;
};

/// Listens on the outer link, and relays each connection to a machine.
class Forwarder {
 public:
  explicit Forwarder(Loop& loop);

  /// Takes the whole wanted state, and closes each flow that the new rules would not have made.
  /// Calling it again retries the ports that could not be opened.
  void apply(ForwardingRules rules);

  const ForwardingRules& rules() const { return rules_; }
  bool is_listening(uint16_t port) const { return listeners_.contains(port); }
  size_t open_flows(uint16_t port) const;
  const std::map<uint16_t, TrafficCounters>& counters() const { return counters_; }
  const Warnings& warnings() const { return warnings_; }

 private:
  struct Connection {
    uint16_t port;
    Ipv4 source;
    bool from_host;
    std::unique_ptr<Flow> flow;
  };

  bool allows(const Connection& connection) const;
  void accept(uint16_t port, Fd client);

  Loop& loop_;
  size_t max_flows_;
  ForwardingRules rules_;
  RelayPoller poller_;
  PipePool pipes_;
  std::map<uint16_t, TrafficCounters> counters_;
  std::map<uint16_t, std::unique_ptr<Acceptor>> listeners_;
  std::map<uint64_t, Connection> connections_;
  uint64_t last_id_ = 0;
  Warnings warnings_;
};

}  // namespace gcipu
