#pragma once

#include "daemon/runtime/log.hpp"
#include "daemon/segment/counters.hpp"
#include "daemon/store/store.hpp"

namespace gcipu {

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
