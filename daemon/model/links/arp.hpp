#pragma once

#include <optional>

#include "common/net/wire.hpp"

namespace gcipu {

/// RFC 826, for IPv4 over Ethernet.
struct Arp {
  bool is_reply = false;
  Mac sender_mac;
  Ipv4 sender;
  Ipv4 target;
};

std::optional<Arp> decode_arp(wire::View packet);
wire::Bytes encode_arp_request(const Mac& sender_mac, Ipv4 sender, Ipv4 target);

}  // namespace gcipu
