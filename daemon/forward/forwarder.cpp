#include "daemon/forward/forwarder.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"
#include "common/net/sockets.hpp"
#include "daemon/runtime/tally.hpp"

namespace gcipu {
namespace {

/// A flow takes up to six descriptors. A quarter are left for DHCP, the state and the socket.
size_t flow_limit() {
  constexpr size_t most = 2048;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(most, files.rlim_cur / 8);
}

}  // namespace

Forwarder::Forwarder(Loop& loop, Submit submit)
    : loop_(loop), submit_(std::move(submit)), max_flows_(flow_limit()) {}

void Forwarder::apply(ForwardingRules rules) {
  const ForwardingRules old = std::exchange(rules_, std::move(rules));
  const auto is_closed = [&](uint16_t port) {
    return old.outer_index != rules_.outer_index || !rules_.routes.contains(port);
  };
  std::erase_if(listeners_, [&](const auto& entry) { return is_closed(entry.first); });
  std::erase_if(connections_, [&](const auto& entry) {
    const uint16_t port = entry.second.port;
    return is_closed(port) || old.routes.at(port) != rules_.routes.at(port) ||
           !allows(entry.second);
  });

  open_ports();
}

void Forwarder::open_ports() {
  const auto before = std::exchange(failures_, {});
  for (const auto& [port, route] : rules_.routes) {
    if (rules_.outer_index == 0 || listeners_.contains(port)) continue;
    try {
      Fd listener = listen_tcp({{}, port}, rules_.outer_link);
      tune_for_relay(listener.get());
      // A thousand ports may be ready at once, so each takes one connection a turn.
      auto acceptor = std::make_unique<Acceptor>(
          loop_, std::move(listener), [this, at = port](Fd fd) { accept(at, std::move(fd)); }, 1);
      listeners_[port] = std::move(acceptor);
    } catch (const Error& error) {
      failures_[port] = error.what();
    }
  }
  // Nothing tells us when a port becomes free.
  if (!failures_.empty()) retry_.after(std::chrono::seconds(1), [this] { open_ports(); });
  if (failures_ != before) submit_(input::PortsFailed{failures_});
}

bool Forwarder::allows(const Connection& connection) const {
  return rules_.sources.empty() || connection.from_host ||
         std::ranges::any_of(rules_.sources,
                             [&](const Prefix& p) { return p.contains(connection.source); });
}

std::map<uint16_t, size_t> Forwarder::open_flows() const {
  std::map<uint16_t, size_t> counts;
  for (const auto& [id, connection] : connections_) ++counts[connection.port];
  return counts;
}

bool Forwarder::make_room_for(Ipv4 source) {
  if (connections_.size() < max_flows_ / 2) return true;
  Tally tally;
  for (const auto& [id, connection] : connections_) tally.add(id, connection.source.value);
  if (tally.of(source.value) >= max_flows_ / 2) return false;
  if (tally.total() < max_flows_) return true;
  const auto other = tally.gives_way_to(source.value);
  if (other) connections_.erase(*other);
  return other.has_value();
}

void Forwarder::accept(uint16_t port, Fd client) {
  const auto peer = peer_endpoint(client.get());
  const auto local = local_endpoint(client.get());
  if (!peer || !local) return;
  Connection connection{port, peer->address, peer->address == local->address};
  TrafficCounters& counters = counters_[port];
  if (!allows(connection) || !make_room_for(connection.source)) {
    ++counters.refused;
    return reset_on_close(client.get());
  }
  ++counters.accepted;
  Fd machine =
      start_connecting(rules_.routes.at(port).target, rules_.inner_link, tune_towards_machine);
  if (!machine) {
    ++counters.failed;
    return reset_on_close(client.get());
  }
  const uint64_t id = ++last_id_;
  try {
    connection.flow =
        std::make_unique<Flow>(loop_, poller_, pipes_, counters, std::move(client),
                               std::move(machine), [this, id] { connections_.erase(id); });
  } catch (const Error&) {
    ++counters.failed;
    return;
  }
  connections_.emplace(id, std::move(connection));
}

}  // namespace gcipu
