#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "common/net/wire.hpp"
#include "daemon/dhcp/drop.hpp"

// The DHCP message of RFC 2131 section 2, with the options of RFC 2132 and RFC 3396.
namespace gcipu::dhcp {

enum class Type : uint8_t { discover = 1, offer, request, decline, ack, nak, release, inform };

const char* name_of(Type type);

enum class Option : uint8_t {
  pad = 0,
  requested_address = 50,
  lease_time = 51,
  overload = 52,
  message_type = 53,
  server_id = 54,
  parameter_list = 55,
  error_text = 56,
  max_message_size = 57,
  renewal_time = 58,
  rebinding_time = 59,
  client_id = 61,
  relay_information = 82,
  end = 255,
};

/// What fits one Ethernet frame, and what every client must accept (RFC 2131 section 2).
inline constexpr size_t max_message_bytes = 1472;
inline constexpr size_t default_reply_bytes = 548;

struct Message {
  Type type = Type::discover;
  uint32_t xid = 0;
  bool broadcast = false;
  Ipv4 ciaddr;
  Ipv4 yiaddr;
  Ipv4 giaddr;
  Mac chaddr;
  /// In order, each code once with its parts joined. The type and overload options are not here.
  std::vector<std::pair<Option, wire::Bytes>> options;
  /// Where a client boots from. We only send these, so decode() leaves them empty.
  Ipv4 siaddr;
  wire::Bytes sname;
  wire::Bytes file;

  bool is_reply() const { return type == Type::offer || type == Type::ack || type == Type::nak; }
  const wire::Bytes* find(Option code) const;
  std::optional<Ipv4> address_option(Option code) const;
  /// Appends to the option's value, making it if need be.
  void add(Option code, wire::View value);
  void add32(Option code, uint32_t value);
  bool operator==(const Message&) const = default;
};

std::variant<Message, Drop> decode(wire::View payload);

/// Splits long options, and spills into file and sname if both are free. Nothing if it cannot fit.
std::optional<wire::Bytes> encode(const Message& message, size_t max_bytes = default_reply_bytes);

/// The size of reply that the sender of `request` takes.
size_t reply_limit(const Message& request);

}  // namespace gcipu::dhcp
