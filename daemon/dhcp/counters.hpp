#pragma once

#include <map>

#include "common/api/records.hpp"
#include "daemon/dhcp/message.hpp"

namespace gcipu::dhcp {

struct Counters {
  std::map<Type, uint64_t> received;
  std::map<Type, uint64_t> sent;
  std::map<Drop, uint64_t> dropped;

  /// A reply that was counted as sent could not be sent after all.
  void count_unsent(Type type);

  // Each of these lists includes the counters that are still zero.
  std::vector<api::Counter> list_received() const;
  std::vector<api::Counter> list_sent() const;
  std::vector<api::Counter> list_dropped() const;
};

}  // namespace gcipu::dhcp
