#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "daemon/dhcp/message.hpp"

namespace gcipu {

struct DhcpCounters {
  using Named = std::vector<std::pair<const char*, uint64_t>>;

  /// By message type, from 1.
  std::array<uint64_t, 9> received{};
  std::array<uint64_t, 9> sent{};
  std::array<uint64_t, dhcp::drop_names.size()> dropped{};

  Named named_received() const;
  Named named_sent() const;
  Named named_dropped() const;
};

}  // namespace gcipu
