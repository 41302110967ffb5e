#pragma once

#include "daemon/model/inputs.hpp"
#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Carries frames of one protocol on one link. They pass by the host's IP firewall both ways.
class PacketSocket {
 public:
  /// `link` is the link's name in the plan, with which each frame is submitted.
  PacketSocket(Loop& loop, std::string link, int link_index, Protocol protocol, Submit submit);

  bool send(const Mac& to, wire::View payload) const;

 private:
  void read_some() const;

  std::string link_;
  int link_index_;
  Protocol protocol_;
  uint16_t ethertype_;
  Submit submit_;
  Descriptor socket_;
};

}  // namespace gcipu
