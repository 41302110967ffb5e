#include "daemon/dhcp/counters.hpp"

namespace gcipu::dhcp {
namespace {

template <typename Key>
api::Counter counter(const std::map<Key, uint64_t>& counts, Key key) {
  return {name_of(key), counts.contains(key) ? counts.at(key) : 0};
}

}  // namespace

void Counters::count_unsent(Type type) {
  --sent[type];
  ++dropped[Drop::send_failed];
}

std::vector<api::Counter> Counters::list_received() const {
  return {counter(received, Type::discover), counter(received, Type::request),
          counter(received, Type::decline), counter(received, Type::release),
          counter(received, Type::inform)};
}

std::vector<api::Counter> Counters::list_sent() const {
  return {counter(sent, Type::offer), counter(sent, Type::ack), counter(sent, Type::nak)};
}

std::vector<api::Counter> Counters::list_dropped() const {
  std::vector<api::Counter> list;
  list.reserve(enumerators<Drop>.size());
  for (const auto& [reason, name] : enumerators<Drop>) list.push_back(counter(dropped, reason));
  return list;
}

}  // namespace gcipu::dhcp
