#include "daemon/dhcp/datagram.hpp"
#include "daemon/dhcp/message.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::dhcp;
using namespace gcipu::test;

namespace {

constexpr size_t sname_at = 44;
constexpr size_t file_at = 108;

/// Laid out by hand from RFC 2131 figure 1, so that the encoder is not its own judge.
wire::Bytes request_with(const wire::Bytes& options) {
  wire::Bytes bytes{1, 1, 6, 0, 0xde, 0xad, 0xbe, 0xef, 0, 0, 0x80, 0};
  bytes.resize(28);
  wire::put(bytes, mac(7).bytes);
  bytes.resize(236);
  wire::put32(bytes, 0x63825363);
  wire::put(bytes, options);
  return bytes;
}

std::string verdict(const wire::Bytes& bytes) {
  const auto decoded = decode(bytes);
  return std::holds_alternative<Drop>(decoded) ? name_of(std::get<Drop>(decoded)) : "accepted";
}

}  // namespace

TEST_CASE("a request's fields are read") {
  const auto message =
      std::get<Message>(decode(request_with({53, 1, 3, 0, 50, 4, 10, 0, 0, 9, 255})));
  CHECK(message.type == Type::request);
  CHECK(message.xid == 0xdeadbeef);
  CHECK(message.broadcast);
  CHECK(message.chaddr == mac(7));
  CHECK(message.address_option(dhcp::Option::requested_address) == ip("10.0.0.9"));
}

TEST_CASE("a split option is joined in the order options, file, sname (RFC 3396)") {
  wire::Bytes bytes = request_with({53, 1, 1, 52, 1, 3, 61, 1, 'a', 61, 1, 'b', 255});
  std::ranges::copy(wire::Bytes{61, 1, 'c', 255}, &bytes[file_at]);
  std::ranges::copy(wire::Bytes{61, 1, 'd', 255}, &bytes[sname_at]);
  CHECK(*std::get<Message>(decode(bytes)).find(dhcp::Option::client_id) ==
        wire::Bytes{'a', 'b', 'c', 'd'});
}

TEST_CASE("each kind of malformed message has its reason") {
  const wire::Bytes good = request_with({53, 1, 1, 255});
  const auto changed = [&](size_t at, uint8_t value) {
    wire::Bytes bytes = good;
    bytes[at] = value;
    return verdict(bytes);
  };
  CHECK(verdict(good) == "accepted");
  CHECK(verdict(wire::Bytes(100)) == "too-short");
  CHECK(verdict(request_with(wire::Bytes(1300))) == "too-long");
  CHECK(changed(1, 32) == "not-ethernet");
  CHECK(changed(28, 1) == "bad-client-mac");
  CHECK(changed(236, 0) == "bad-cookie");
  CHECK(changed(241, 200) == "bad-options");
  CHECK(changed(242, 99) == "bad-message-type");
  CHECK(verdict(request_with({255})) == "bootp");
}

TEST_CASE("a reply of any size decodes to itself, or is refused whole") {
  size_t longest = 0;
  for (size_t size = 2; size < 600; ++size) {
    Message message{.type = Type::ack, .xid = 5, .yiaddr = ip("10.0.0.2"), .chaddr = mac(1)};
    message.add32(dhcp::Option::server_id, 1);
    message.add(dhcp::Option::client_id, wire::Bytes(size, 0x5a));
    const auto bytes = encode(message);
    if (!bytes) continue;
    longest = size;
    REQUIRE((bytes->size() >= 300 && bytes->size() <= default_reply_bytes));
    REQUIRE(std::get<Message>(decode(*bytes)) == message);
  }
  // Only the file and sname fields make room for that much.
  CHECK((longest > 400 && longest < 599));
}

TEST_CASE("a datagram carries both checksums, and damage to any byte is seen") {
  const wire::Bytes payload{1, 2, 3};
  const auto packet = encode_datagram({{ip("10.0.0.1"), 67}, {ip("10.0.0.2"), 68}, payload});
  CHECK(wire::u16(packet, 10) == 0x660c);
  CHECK(wire::u16(packet, 26) == 0xe74c);
  CHECK(std::get<Datagram>(decode_datagram(packet, false)).payload.size() == 3);
  for (size_t at = 0; at < packet.size(); ++at) {
    wire::Bytes damaged = packet;
    damaged[at] ^= 0x10;
    CHECK(std::holds_alternative<Drop>(decode_datagram(damaged, false)));
  }
}
