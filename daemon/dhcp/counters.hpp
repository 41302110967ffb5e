#pragma once

#include <map>

#include "common/api/records.hpp"
#include "common/base/containers.hpp"
#include "daemon/dhcp/message.hpp"

namespace gcipu::dhcp {

struct Counters {
  std::map<Type, uint64_t> received;
  std::map<Type, uint64_t> sent;
  std::map<Drop, uint64_t> dropped;

  // Each of these lists includes the counters that are still zero.
  std::vector<api::Counter> list_received() const {
    return transformed(
        std::array{Type::discover, Type::request, Type::decline, Type::release, Type::inform},
        [this](Type type) { return counter(received, type); });
  }
  std::vector<api::Counter> list_sent() const {
    return {counter(sent, Type::offer), counter(sent, Type::ack), counter(sent, Type::nak)};
  }
  std::vector<api::Counter> list_dropped() const {
    return transformed(enumerators<Drop>, [this](auto& e) { return counter(dropped, e.first); });
  }

 private:
  template <typename Key>
  static api::Counter counter(const std::map<Key, uint64_t>& counts, Key key) {
    return {name_of(key), value_or_empty(counts, key)};
  }
};

}  // namespace gcipu::dhcp
