#include "common/net/address.hpp"

#include <arpa/inet.h>
#include <fmt/compile.h>

#include <charconv>

#include "common/text/text.hpp"

namespace gcipu {

std::optional<Ipv4> Ipv4::parse(std::string_view text) {
  const std::string trimmed(trim(text));
  in_addr parsed{};
  if (trimmed.find('\0') != std::string::npos ||
      inet_pton(AF_INET, trimmed.c_str(), &parsed) != 1) {
    return std::nullopt;
  }
  return Ipv4{ntohl(parsed.s_addr)};
}

std::string Ipv4::str() const {
  return fmt::format(FMT_COMPILE("{}.{}.{}.{}"), value >> 24, (value >> 16) & 0xff,
                     (value >> 8) & 0xff, value & 0xff);
}

std::optional<Prefix> Prefix::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const auto address = Ipv4::parse(text.substr(0, slash));
  const auto length =
      slash == std::string_view::npos ? 32 : parse_integer(text.substr(slash + 1)).value_or(-1);
  if (!address || length < 0 || length > 32) return std::nullopt;
  return Prefix{*address, static_cast<int>(length)};
}

std::string Prefix::str() const { return fmt::format("{}/{}", address, length); }

std::optional<Range> Range::parse(std::string_view text) {
  const auto ends = split(text, '-');
  const auto first = Ipv4::parse(ends.front());
  const auto last = Ipv4::parse(ends.back());
  if (ends.size() != 2 || !first || !last || *last < *first) return std::nullopt;
  return Range{*first, *last};
}

std::optional<Mac> Mac::parse(std::string_view text) {
  std::string digits;
  for (const char c : trim(text)) {
    const bool separates = c == ':' || c == '-' || c == '.' || c == ' ';
    if (!separates) {
      digits += c;
    } else if (digits.size() % 2 != 0) {
      return std::nullopt;
    }
  }
  Mac mac;
  if (digits.size() != 2 * mac.bytes.size()) return std::nullopt;
  const char* next = digits.data();
  for (uint8_t& byte : mac.bytes) {
    if (std::from_chars(next, next + 2, byte, 16).ptr != next + 2) return std::nullopt;
    next += 2;
  }
  return mac;
}

std::string Mac::str() const {
  std::string text(3 * bytes.size() - 1, ':');
  for (size_t i = 0; i < bytes.size(); ++i) {
    constexpr std::string_view digits = "0123456789abcdef";
    text[3 * i] = digits[bytes[i] >> 4];
    text[3 * i + 1] = digits[bytes[i] & 0xf];
  }
  return text;
}

std::optional<Endpoint> Endpoint::parse(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto address = Ipv4::parse(text.substr(0, colon));
  const auto port = parse_integer(text.substr(colon + 1)).value_or(0);
  if (!address || port < 1 || port > 65535) return std::nullopt;
  return Endpoint{*address, static_cast<uint16_t>(port)};
}

std::string Endpoint::str() const { return fmt::format("{}:{}", address, port); }

}  // namespace gcipu
