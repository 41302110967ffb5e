#include "daemon/segment/counters.hpp"

namespace gcipu {
namespace {

using dhcp::Type;

DhcpCounters::Named by_type(const std::array<uint64_t, 9>& counts,
                            std::initializer_list<Type> types) {
  DhcpCounters::Named named;
  for (const Type type : types)
    named.emplace_back(name_of(type), counts.at(static_cast<size_t>(type)));
  return named;
}

}  // namespace

DhcpCounters::Named DhcpCounters::named_received() const {
  return by_type(received,
                 {Type::discover, Type::request, Type::decline, Type::release, Type::inform});
}

DhcpCounters::Named DhcpCounters::named_sent() const {
  return by_type(sent, {Type::offer, Type::ack, Type::nak});
}

DhcpCounters::Named DhcpCounters::named_dropped() const {
  Named named;
  for (size_t reason = 0; reason < dropped.size(); ++reason) {
    named.emplace_back(dhcp::drop_names.at(reason), dropped.at(reason));
  }
  return named;
}

}  // namespace gcipu
