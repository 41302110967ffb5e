#pragma once

#include <random>
#include <string>

#include "common/base/error.hpp"
#include "common/net/address.hpp"
#include "common/settings/settings.hpp"
#include "tests/unit/catch.hpp"

namespace gcipu::test {

inline Ipv4 ip(const char* text) { return Ipv4::parse(text).value(); }
inline Prefix prefix(const char* text) { return Prefix::parse(text).value(); }

inline Mac mac(size_t number) {
  return {{2, 0, 0, 0, static_cast<uint8_t>(number >> 8), static_cast<uint8_t>(number)}};
}

/// With the RDMA links r1 to rN.
inline Settings settings_for(size_t count) {
  Settings settings{.mgmt = "eno1"};
  for (size_t i = 1; i <= count; ++i) settings.rnic.push_back("r" + std::to_string(i));
  return settings;
}

/// The cause and the fix of the Error that `action` throws, or "no error".
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what() + (" | " + error.fix());
  }
  return "no error";
}

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// The same numbers on every platform, which the standard's distributions do not promise.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  uint32_t below(size_t limit) { return static_cast<uint32_t>(engine_() % limit); }
  bool one_in(size_t odds) { return below(odds) == 0; }

 private:
  std::mt19937 engine_;
};

}  // namespace gcipu::test
