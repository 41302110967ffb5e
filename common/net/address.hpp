#pragma once

#include <endian.h>
#include <fmt/format.h>

#include <array>
#include <compare>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace gcipu {

/// An IPv4 address, in host byte order.
struct Ipv4 {
  uint32_t value = 0;

  static std::optional<Ipv4> parse(std::string_view text);
  static constexpr Ipv4 broadcast() { return {0xffffffff}; }

  std::string str() const;
  bool is_zero() const { return value == 0; }
  Ipv4 operator+(uint32_t offset) const { return {value + offset}; }
  auto operator<=>(const Ipv4&) const = default;
};

/// An address with a prefix length. It may name a network or a host in it.
struct Prefix {
  Ipv4 address;
  int length = 32;

  /// A bare address reads as a /32.
  static std::optional<Prefix> parse(std::string_view text);

  std::string str() const;
  Ipv4 mask() const { return {length == 0 ? 0 : ~uint32_t{0} << (32 - length)}; }
  Ipv4 first() const { return {address.value & mask().value}; }
  Ipv4 last() const { return {address.value | ~mask().value}; }
  Prefix network() const { return {first(), length}; }
  uint64_t size() const { return uint64_t{1} << (32 - length); }
  bool contains(Ipv4 other) const { return first() <= other && other <= last(); }
  /// Whether `other` is inside, and is neither the network's address nor the broadcast address.
  bool contains_host(Ipv4 other) const { return first() < other && other < last(); }
  bool overlaps(const Prefix& other) const {
    return contains(other.first()) || other.contains(first());
  }
  auto operator<=>(const Prefix&) const = default;
};

/// The addresses from `first` to `last`, both included.
struct Range {
  Ipv4 first;
  Ipv4 last;

  /// Reads two addresses with a dash between them.
  static std::optional<Range> parse(std::string_view text);
  std::string str() const { return first.str() + "-" + last.str(); }

  size_t size() const { return size_t{last.value - first.value} + 1; }
  bool contains(Ipv4 address) const { return first <= address && address <= last; }
  bool operator==(const Range&) const = default;
};

struct Mac {
  std::array<uint8_t, 6> bytes{};

  /// Takes either case, with colons, dashes, dots or nothing between the digits.
  static std::optional<Mac> parse(std::string_view text);
  static constexpr Mac broadcast() { return {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}; }

  std::string str() const;
  bool is_unicast() const { return (bytes[0] & 1) == 0 && *this != Mac{}; }
  /// MACs are the keys of most maps, and this compares far faster than the bytes do.
  uint64_t number() const {
    uint32_t high = 0;
    std::memcpy(&high, bytes.data(), sizeof high);
    return uint64_t{be32toh(high)} << 16 | uint64_t{bytes[4]} << 8 | bytes[5];
  }
  bool operator==(const Mac& other) const { return number() == other.number(); }
  std::strong_ordering operator<=>(const Mac& other) const { return number() <=> other.number(); }
};

struct Endpoint {
  Ipv4 address;
  uint16_t port = 0;

  static std::optional<Endpoint> parse(std::string_view text);

  std::string str() const;
  auto operator<=>(const Endpoint&) const = default;
};

/// A class that is written and read as text, as those above are.
template <typename T>
concept Textual = requires(T value) {
  T::parse(value.str());
};

}  // namespace gcipu

template <gcipu::Textual T>
struct fmt::formatter<T, char> : fmt::formatter<fmt::string_view> {
  auto format(const T& value, format_context& context) const {
    return formatter<string_view>::format(value.str(), context);
  }
};
