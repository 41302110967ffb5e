#include "daemon/dhcp/message.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "common/base/containers.hpp"
#include "daemon/dhcp/datagram.hpp"

namespace gcipu::dhcp {
namespace {

constexpr size_t sname_at = 44;
constexpr size_t sname_bytes = 64;
constexpr size_t file_at = 108;
constexpr size_t file_bytes = 128;
constexpr size_t cookie_at = 236;
constexpr size_t options_at = 240;
/// RFC 1542 section 2.1: some clients and relays discard anything shorter.
constexpr size_t min_bootp_bytes = 300;
constexpr uint32_t magic_cookie = 0x63825363;
constexpr uint16_t broadcast_flag = 0x8000;
constexpr uint8_t boot_request = 1;
constexpr uint8_t boot_reply = 2;
constexpr uint8_t ethernet = 1;
constexpr uint8_t file_holds_options = 1;
constexpr uint8_t sname_holds_options = 2;

uint8_t byte_of(Option code) { return static_cast<uint8_t>(code); }

/// A missing end option is forgiven, as real clients omit it. An overrun is not.
bool read_options(wire::View area, Message& message) {
  while (!area.empty() && Option{area[0]} != Option::end) {
    if (Option{area[0]} == Option::pad) {
      area = area.subspan(1);
      continue;
    }
    if (area.size() < 2 || area.size() < size_t{2} + area[1]) return false;
    message.add(Option{area[0]}, area.subspan(2, area[1]));
    area = area.subspan(size_t{2} + area[1]);
  }
  return true;
}

/// RFC 3396 would join the copies of an option that is sent twice. One of a fixed size is never
/// split, so equal copies are read as one.
void drop_equal_copies(Message& message) {
  constexpr std::array<std::pair<Option, size_t>, 3> sizes{
      {{Option::requested_address, 4}, {Option::server_id, 4}, {Option::message_type, 1}}};
  for (auto& [code, value] : message.options) {
    for (const auto& [fixed, size] : sizes) {
      if (code == fixed && value.size() > size && value.size() % size == 0 &&
          std::equal(value.begin() + static_cast<ptrdiff_t>(size), value.end(), value.begin()))
        value.resize(size);
    }
  }
}

/// RFC 3396 section 5: the options field, then file, then sname.
bool read_all_options(wire::View payload, Message& message) {
  if (!read_options(payload.subspan(options_at), message)) return false;
  if (const wire::Bytes* overload = message.find(Option::overload)) {
    if (overload->size() != 1 || overload->front() < 1 || overload->front() > 3) return false;
    const uint8_t fields = overload->front();
    const auto read = [&](uint8_t field, size_t at, size_t size) {
      return (fields & field) == 0 || read_options(payload.subspan(at, size), message);
    };
    if (!read(file_holds_options, file_at, file_bytes) ||
        !read(sname_holds_options, sname_at, sname_bytes))
      return false;
  }
  drop_equal_copies(message);
  return std::ranges::all_of(
      std::array{Option::requested_address, Option::server_id},
      [&](Option code) { return message.find(code) == nullptr || message.address_option(code); });
}

/// Lays options into areas of the given sizes, ending each area that is used.
std::optional<std::vector<wire::Bytes>> pack(const Message& message,
                                             const std::vector<size_t>& sizes) {
  std::vector<wire::Bytes> areas(1);
  for (const auto& [code, value] : message.options) {
    wire::View rest = value;
    for (bool done = false; !done;) {
      wire::Bytes& area = areas.back();
      const size_t room = sizes[areas.size() - 1] - area.size() - 1;
      // Not every client joins parts, so a short option moves on whole.
      if (room < 2 + std::min<size_t>(rest.size(), 32)) {
        if (areas.size() == sizes.size()) return std::nullopt;
        areas.emplace_back();
        continue;
      }
      const size_t part = std::min({rest.size(), room - 2, size_t{255}});
      area.push_back(byte_of(code));
      area.push_back(static_cast<uint8_t>(part));
      wire::put(area, rest.first(part));
      rest = rest.subspan(part);
      done = rest.empty();
    }
  }
  for (wire::Bytes& area : areas) area.push_back(byte_of(Option::end));
  return areas;
}

}  // namespace

const char* name_of(Type type) {
  return std::array{"discover", "offer", "request", "decline", "ack", "nak", "release", "inform"}
      .at(static_cast<size_t>(type) - 1);
}

const wire::Bytes* Message::find(Option code) const {
  const auto* option = find_where(options, [&](const auto& o) { return o.first == code; });
  return option != nullptr ? &option->second : nullptr;
}

std::optional<Ipv4> Message::address_option(Option code) const {
  const wire::Bytes* value = find(code);
  if (value == nullptr || value->size() != 4) return std::nullopt;
  return wire::address(*value, 0);
}

void Message::add(Option code, wire::View value) {
  auto* option = find_where(options, [&](const auto& o) { return o.first == code; });
  if (option == nullptr) option = &options.emplace_back(code, wire::Bytes());
  wire::put(option->second, value);
}

void Message::add32(Option code, uint32_t value) {
  add(code, std::bit_cast<std::array<uint8_t, 4>>(htobe32(value)));
}

std::variant<Message, Drop> decode(wire::View payload) {
  if (payload.size() < options_at) return Drop::too_short;
  if (payload.size() > max_message_bytes) return Drop::too_long;
  if (wire::u32(payload, cookie_at) != magic_cookie) return Drop::bad_cookie;
  if (payload[1] != ethernet || payload[2] != sizeof(Mac)) return Drop::not_ethernet;
  Message message{.xid = wire::u32(payload, 4),
                  .broadcast = (wire::u16(payload, 10) & broadcast_flag) != 0,
                  .ciaddr = wire::address(payload, 12),
                  .yiaddr = wire::address(payload, 16),
                  .giaddr = wire::address(payload, 24),
                  .chaddr = wire::mac(payload, 28)};
  if (!message.chaddr.is_unicast()) return Drop::bad_client_mac;
  if (!read_all_options(payload, message)) return Drop::bad_options;

  const wire::Bytes* type = message.find(Option::message_type);
  if (type == nullptr) return Drop::bootp;
  if (type->size() != 1) return Drop::bad_message_type;
  message.type = Type{type->front()};
  if (message.type < Type::discover || message.type > Type::inform ||
      payload[0] != (message.is_reply() ? boot_reply : boot_request)) {
    return Drop::bad_message_type;
  }
  std::erase_if(message.options, [](const auto& option) {
    return option.first == Option::message_type || option.first == Option::overload;
  });
  return message;
}

std::optional<wire::Bytes> encode(const Message& message, size_t max_bytes) {
  constexpr size_t one_byte_option = 3;
  const size_t room = max_bytes - options_at - one_byte_option;
  auto areas = pack(message, {room});
  if (!areas && message.file.empty() && message.sname.empty())
    areas = pack(message, {room - one_byte_option, file_bytes, sname_bytes});
  if (!areas) return std::nullopt;
  const size_t used = areas->size();
  areas->resize(3);

  wire::Bytes out{message.is_reply() ? boot_reply : boot_request, ethernet, sizeof(Mac), 0};
  out.reserve(max_bytes);
  wire::put32(out, message.xid);
  wire::put32(out, message.broadcast ? broadcast_flag : 0);
  for (const Ipv4 address : {message.ciaddr, message.yiaddr, message.siaddr, message.giaddr})
    wire::put32(out, address.value);
  wire::put(out, message.chaddr.bytes);
  out.resize(sname_at);
  wire::put(out, used > 1 ? (*areas)[2] : message.sname);
  out.resize(file_at);
  wire::put(out, used > 1 ? (*areas)[1] : message.file);
  out.resize(cookie_at);
  wire::put32(out, magic_cookie);
  const auto put_option = [&](Option code, uint8_t value) {
    wire::put(out, std::array{byte_of(code), uint8_t{1}, value});
  };
  put_option(Option::message_type, static_cast<uint8_t>(message.type));
  if (used > 1) {
    put_option(Option::overload,
               used == 2 ? file_holds_options : file_holds_options | sname_holds_options);
  }
  wire::put(out, (*areas)[0]);
  out.resize(std::max(out.size(), min_bootp_bytes));
  return out;
}

size_t reply_limit(const Message& request) {
  const wire::Bytes* size = request.find(Option::max_message_size);
  if (size == nullptr || size->size() != 2) return default_reply_bytes;
  return std::clamp<size_t>(wire::u16(*size, 0), default_reply_bytes + datagram_header_bytes,
                            max_message_bytes + datagram_header_bytes) -
         datagram_header_bytes;
}

}  // namespace gcipu::dhcp
