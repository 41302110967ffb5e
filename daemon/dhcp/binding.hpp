#pragma once

#include <boost/describe/class.hpp>
#include <map>
#include <optional>

#include "common/api/enums.hpp"
#include "common/base/clock.hpp"
#include "common/net/address.hpp"

namespace gcipu::dhcp {

struct LeaseTimes {
  std::chrono::seconds lease;
  std::chrono::seconds renew;
  std::chrono::seconds rebind;
};

/// Long, so that an outage costs no job. Renewed early, so that changes spread quickly.
inline constexpr LeaseTimes pod_times{std::chrono::days(7), std::chrono::minutes(2),
                                      std::chrono::minutes(5)};
/// Renewed sooner still, so that a part gets its long lease soon after it is identified.
inline constexpr LeaseTimes newcomer_times{std::chrono::minutes(3), std::chrono::seconds(30),
                                           std::chrono::seconds(90)};

/// A device that has been quiet for this long is asked at each tick, once a second.
inline constexpr auto ask_after = std::chrono::milliseconds(2500);
/// Three missed ARP requests.
inline constexpr auto silence_limit = ask_after + std::chrono::seconds(3);

/// A binding is `held` when it was read from disk or found by ARP, and no exchange has been seen
/// yet. Only the API shows one as `moving`.
using api::LeaseState;

/// One MAC's address on one link. It outlives its lease.
struct Binding {
  Ipv4 address;
  /// The host address that the client sends its renewals to.
  Ipv4 server;
  /// Where the client goes when it next asks. Both addresses are its own until then.
  std::optional<Ipv4> next;
  /// Part of the pod: it gets the long lease, and time never removes it.
  bool kept = false;

  // Not stored.
  LeaseState state = LeaseState::held;
  Time expires;
  Time acknowledged = long_ago;
  /// Its first ACK since the daemon started.
  Time arrived = long_ago;
  /// Its last ARP packet.
  Time heard = long_ago;
  /// No ACK may be sent until this revision of the state is on disk.
  uint64_t revision = 0;

  const LeaseTimes& times() const { return kept ? pod_times : newcomer_times; }
  bool answers(Time now) const { return now - heard < silence_limit; }
  bool is_arriving(Time now) const { return heard == long_ago && now - arrived < silence_limit; }
  bool is_offer() const { return state == LeaseState::offered; }
  bool has_lease() const { return state == LeaseState::bound || state == LeaseState::held; }
};
BOOST_DESCRIBE_STRUCT(Binding, (), (address, server, next, kept))

/// Keyed on the MAC, never on the client id, which changes from one boot stage to the next.
using Bindings = std::map<Mac, Binding>;

}  // namespace gcipu::dhcp
