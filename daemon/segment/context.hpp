#pragma once

#include <array>
#include <cstdint>

#include "daemon/dhcp/drop.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/store/store.hpp"

namespace gcipu {

struct DhcpCounters {
  /// By message type, from 1.
  std::array<uint64_t, 9> received{};
  std::array<uint64_t, 9> sent{};
  std::array<uint64_t, dhcp::drop_names.size()> dropped{};
};

/// What the served links share.
struct SegmentContext {
  Loop& loop;
  Log& log;
  Store& store;
  /// A binding, a device's liveness or a warning has changed.
  Callback changed;
  DhcpCounters counters;
};

}  // namespace gcipu
