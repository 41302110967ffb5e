#pragma once

#include <variant>

#include "common/net/wire.hpp"
#include "daemon/dhcp/drop.hpp"

// IPv4 and UDP headers. We build them ourselves, since a client has no address to route to.
namespace gcipu::dhcp {

inline constexpr uint16_t server_port = 67;
inline constexpr uint16_t client_port = 68;
inline constexpr size_t datagram_header_bytes = 28;

struct Datagram {
  Endpoint source;
  Endpoint destination;
  wire::View payload;
};

/// `checksum_known_good`: the kernel has checked it, or the packet never crossed a wire.
std::variant<Datagram, Drop> decode_datagram(wire::View packet, bool checksum_known_good);

/// Both checksums are complete: clients on raw sockets discard one left for the NIC to finish.
wire::Bytes encode_datagram(const Datagram& datagram);

}  // namespace gcipu::dhcp
