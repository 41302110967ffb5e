#include "daemon/forward/forwarder.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "common/containers.hpp"
#include "common/error.hpp"
#include "common/sockets.hpp"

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
    : loop_(loop),
      submit_(std::move(submit)),
      max_flows_(flow_limit()),
      poller_(loop),
      retry_(loop) {}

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
      auto acceptor = std::make_unique<Acceptor>(
          loop_, std::move(listener), [this, at = port](Fd fd) { accept(at, std::move(fd)); });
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

size_t Forwarder::open_flows(uint16_t port) const {
  return static_cast<size_t>(std::ranges::count_if(
      connections_, [&](const auto& entry) { return entry.second.port == port; }));
}

void Forwarder::accept(uint16_t port, Fd client) {
  const auto peer = peer_endpoint(client.get());
  const auto local = local_endpoint(client.get());
  if (!peer || !local) return;
  Connection connection{port, peer->address, peer->address == local->address};
  const auto has_its_share = [&] {
    return connections_.size() >= max_flows_ / 2 &&
           static_cast<size_t>(std::ranges::count_if(connections_, [&](const auto& entry) {
             return entry.second.source == connection.source;
           })) >= max_flows_ / 2;
  };
  TrafficCounters& counters = counters_[port];
  if (!allows(connection) || connections_.size() >= max_flows_ || has_its_share()) {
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
