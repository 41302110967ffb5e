#pragma once

#include <cstdlib>
#include <string_view>

#include "common/net/wire.hpp"

namespace gcipu::fuzz {

inline void require(bool promise) {
  if (!promise) std::abort();
}

inline wire::View as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

/// Plays the input as clients, ARP and the clock against one pool.
void dhcp_engine(std::string_view input);

}  // namespace gcipu::fuzz
