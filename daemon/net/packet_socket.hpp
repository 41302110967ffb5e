#pragma once

#include <functional>

#include "common/wire.hpp"
#include "daemon/runtime/loop.hpp"

namespace gcipu {

struct Frame {
  Mac sender;
  /// After the Ethernet header. Valid only during the callback.
  wire::View payload;
  bool checksum_known_good = false;
};

/// Frames of one kind on one link. They pass by the host's IP firewall in both directions.
class PacketSocket {
 public:
  enum class Kind { arp, dhcp };

  PacketSocket(Loop& loop, int link_index, Kind kind, std::function<void(const Frame&)> receive);

  bool send(const Mac& to, wire::View payload) const;

 private:
  void read_some() const;

  int link_index_;
  uint16_t ethertype_;
  std::function<void(const Frame&)> receive_;
  Descriptor socket_;
};

}  // namespace gcipu
