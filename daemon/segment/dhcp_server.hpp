#pragma once

#include <map>
#include <optional>

#include "common/host/kernel_view.hpp"
#include "daemon/dhcp/engine.hpp"
#include "daemon/net/packet_socket.hpp"
#include "daemon/segment/context.hpp"

namespace gcipu {

/// Carries one link's DHCP between the wire, the engine and the disk.
class DhcpServer {
 public:
  struct OtherServer {
    Ipv4 address;
    Mac mac;
    Time heard;
  };

  DhcpServer(SegmentContext& context, const KernelLink& device, dhcp::Pool& pool);

  /// Strangers wait from the start of a survey to its end.
  void begin_survey();
  void end_survey();
  /// Sends the ACKs whose bindings have reached the disk.
  void send_saved();
  void tick(Time now);

  const std::optional<OtherServer>& other_server() const { return other_server_; }
  /// A client has been given an address, and will soon answer on it.
  Callback on_acknowledged;

 private:
  struct HeldReply {
    dhcp::Reply reply;
    uint64_t revision;
  };

  void receive(const Frame& frame);
  void note_other_server(Ipv4 address, const Mac& mac);
  void look_for_other_servers();
  void answer(const dhcp::Arrival& arrival);
  void report(const dhcp::Message& request, const dhcp::Outcome& outcome);
  void send(const dhcp::Reply& reply);
  void count(dhcp::Drop reason) { ++context_.counters.dropped.at(static_cast<size_t>(reason)); }

  SegmentContext& context_;
  const KernelLink& device_;
  dhcp::Pool& pool_;
  PacketSocket socket_;
  Fd udp_port_;
  bool surveying_ = false;
  std::map<Mac, dhcp::Arrival> deferred_;
  std::map<Mac, HeldReply> held_;
  std::optional<OtherServer> other_server_;
  Time looked_ = long_ago;
};

}  // namespace gcipu
