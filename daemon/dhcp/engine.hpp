#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/settings/lease_options.hpp"
#include "daemon/dhcp/message.hpp"
#include "daemon/dhcp/pool.hpp"

// The server's side of RFC 2131 section 4.3. It sends nothing and reads no clock.
namespace gcipu::dhcp {

struct Arrival {
  Message message;
  /// These come from the Ethernet and IP headers.
  Mac sender;
  Ipv4 sent_to = Ipv4::broadcast();
};

struct Circumstances {
  Time now;
  /// We do not yet know what is in use on the link, or who else serves it.
  bool inspecting = false;
  bool other_server_present = false;
  /// What the settings add to this client's lease of an address.
  std::function<LeaseOptions(Ipv4)> options_for = [](Ipv4) { return LeaseOptions(); };
};

struct Destination {
  Mac mac;
  Endpoint endpoint;

  bool operator==(const Destination&) const = default;
};

struct Reply {
  Message message;
  Ipv4 source;
  std::vector<Destination> destinations;
  size_t max_bytes = default_reply_bytes;
};

struct Outcome {
  std::optional<Reply> reply;
  std::optional<Drop> drop;
  /// Hand the message in again once the inspection has ended, or the client has a place.
  bool deferred = false;
  /// The bindings must be saved, and an ACK may be sent only after that.
  bool changed = false;
};

Outcome respond(Pool& pool, const Arrival& arrival, const Circumstances& circumstances);

}  // namespace gcipu::dhcp
