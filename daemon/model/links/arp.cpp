#include "daemon/model/links/arp.hpp"

namespace gcipu {
namespace {

constexpr size_t arp_bytes = 28;
constexpr uint32_t ethernet_and_ipv4 = 0x00010800;
constexpr uint16_t address_sizes = 0x0604;
constexpr uint16_t op_request = 1;
constexpr uint16_t op_reply = 2;

}  // namespace

std::optional<Arp> decode_arp(wire::View packet) {
  if (packet.size() < arp_bytes || wire::u32(packet, 0) != ethernet_and_ipv4 ||
      wire::u16(packet, 4) != address_sizes) {
    return std::nullopt;
  }
  const uint16_t operation = wire::u16(packet, 6);
  const Mac sender = wire::mac(packet, 8);
  if ((operation != op_request && operation != op_reply) || !sender.is_unicast())
    return std::nullopt;
  return Arp{operation == op_reply, sender, wire::address(packet, 14), wire::address(packet, 24)};
}

wire::Bytes encode_arp_request(const Mac& sender_mac, Ipv4 sender, Ipv4 target) {
  wire::Bytes packet;
  wire::put32(packet, ethernet_and_ipv4);
  wire::put16(packet, address_sizes);
  wire::put16(packet, op_request);
  wire::put(packet, sender_mac.bytes);
  wire::put32(packet, sender.value);
  wire::put(packet, Mac{}.bytes);
  wire::put32(packet, target.value);
  return packet;
}

}  // namespace gcipu
