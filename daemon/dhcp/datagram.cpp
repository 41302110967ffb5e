#include "daemon/dhcp/datagram.hpp"

namespace gcipu::dhcp {
namespace {

constexpr size_t ip_header_bytes = 20;
constexpr size_t udp_header_bytes = 8;
constexpr uint8_t udp_protocol = 17;
constexpr uint16_t fragment_bits = 0x3fff;

/// RFC 1071. Zero over data that includes a correct checksum.
uint16_t checksum(wire::View bytes, size_t sum = 0) {
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) sum += wire::u16(bytes, at);
  if (bytes.size() % 2 != 0) sum += size_t{bytes.back()} << 8;
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<uint16_t>(~sum);
}

uint16_t udp_checksum(wire::View packet, wire::View udp) {
  size_t pseudo_header = udp_protocol + udp.size();
  for (size_t at = 12; at < ip_header_bytes; at += 2) pseudo_header += wire::u16(packet, at);
  return checksum(udp, pseudo_header);
}

void overwrite16(wire::Bytes& bytes, size_t at, uint16_t value) {
  bytes.at(at) = static_cast<uint8_t>(value >> 8);
  bytes.at(at + 1) = static_cast<uint8_t>(value);
}

}  // namespace

std::variant<Datagram, Drop> decode_datagram(wire::View packet, bool checksum_known_good) {
  if (packet.size() < ip_header_bytes || packet[0] >> 4 != 4) return Drop::bad_ip_header;
  const size_t header = (packet[0] & 0x0fU) * size_t{4};
  const size_t total = wire::u16(packet, 2);
  if (header < ip_header_bytes || total < header || total > packet.size() ||
      packet[9] != udp_protocol) {
    return Drop::bad_ip_header;
  }
  if (checksum(packet.first(header)) != 0) return Drop::bad_checksum;
  if ((wire::u16(packet, 6) & fragment_bits) != 0) return Drop::fragment;

  wire::View udp = packet.subspan(header, total - header);
  if (udp.size() < udp_header_bytes) return Drop::bad_udp_header;
  const size_t length = wire::u16(udp, 4);
  if (length < udp_header_bytes || length > udp.size()) return Drop::bad_udp_header;
  udp = udp.first(length);
  if (!checksum_known_good && wire::u16(udp, 6) != 0 && udp_checksum(packet, udp) != 0)
    return Drop::bad_checksum;
  return Datagram{{wire::address(packet, 12), wire::u16(udp, 0)},
                  {wire::address(packet, 16), wire::u16(udp, 2)},
                  udp.subspan(udp_header_bytes)};
}

wire::Bytes encode_datagram(const Datagram& datagram) {
  wire::Bytes packet;
  packet.reserve(datagram_header_bytes + datagram.payload.size());
  wire::put16(packet, 0x45c0);  // Version, header length, and the class for network control.
  wire::put16(packet, datagram_header_bytes + datagram.payload.size());
  wire::put32(packet, 0);
  wire::put16(packet, 64 << 8 | udp_protocol);
  wire::put16(packet, 0);
  wire::put32(packet, datagram.source.address.value);
  wire::put32(packet, datagram.destination.address.value);
  overwrite16(packet, 10, checksum(packet));

  wire::put16(packet, datagram.source.port);
  wire::put16(packet, datagram.destination.port);
  wire::put16(packet, udp_header_bytes + datagram.payload.size());
  wire::put16(packet, 0);
  wire::put(packet, datagram.payload);
  const uint16_t sum = udp_checksum(packet, wire::View(packet).subspan(ip_header_bytes));
  // RFC 768: zero means "no checksum".
  overwrite16(packet, ip_header_bytes + 6, sum == 0 ? 0xffff : sum);
  return packet;
}

}  // namespace gcipu::dhcp
