#pragma once

#include <deque>

#include "daemon/net/packet_socket.hpp"

namespace gcipu {

/// Keeps sockets for ARP and DHCP on each link that the Model serves.
class LinkSockets {
 public:
  LinkSockets(Loop& loop, Submit submit) : loop_(loop), submit_(std::move(submit)) {}

  /// Each call tries again the links that could not be opened.
  void start(const effect::ServeLinks& wanted);
  void start(const effect::SendFrame& frame);

 private:
  struct Sockets {
    Sockets(Loop& loop, const std::string& link, const effect::ServeLinks::Nic& nic,
            const Submit& submit);

    int index;
    std::optional<PacketSocket> dhcp;
    PacketSocket arp;
    /// It keeps the kernel from answering a unicast renewal with "port unreachable".
    Fd udp_port;
  };

  void send_some_arp();
  void send(const effect::SendFrame& frame) const;

  Loop& loop_;
  Submit submit_;
  std::map<std::string, Sockets> links_;
  std::string last_failures_;
  std::deque<effect::SendFrame> unsent_arp_;
  Timer next_batch_{loop_};
};

}  // namespace gcipu
