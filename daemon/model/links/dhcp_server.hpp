#pragma once

#include <random>

#include "daemon/dhcp/counters.hpp"
#include "daemon/dhcp/engine.hpp"
#include "daemon/model/links/arp_monitor.hpp"

namespace gcipu {

/// What the servers of all links share.
struct DhcpCommon {
  dhcp::Counters counters;
  std::minstd_rand random;
};

/// Takes one link's DHCP frames to the engine, and holds each ACK until its binding is on disk.
class DhcpServer : public Piece {
 public:
  struct OtherServer {
    Ipv4 address;
    Mac mac;
    Time heard;
  };

  DhcpServer(const Piece& piece, const ServedLink& link, ArpMonitor& arp, DhcpCommon& common)
      : Piece(piece), link_(link), pool_(*link.pool), arp_(arp), common_(common) {}

  void receive(const input::FrameReceived& frame);
  /// Strangers wait from the start of an inspection to its end.
  void begin_inspection();
  void end_inspection();
  /// Tries again the messages that had to wait.
  void answer_deferred();
  /// Sends the ACKs whose bindings have reached the disk.
  void send_saved_replies();
  void tick();

  const std::optional<OtherServer>& other_server() const { return other_server_; }
  std::optional<api::DhcpRequest> last_request_of(const Mac& mac, Time time) const;

 private:
  void look_for_other_servers();
  void answer(const dhcp::Arrival& arrival, Time came);
  void report(const dhcp::Message& request, const dhcp::Outcome& outcome);
  void send(const dhcp::Reply& reply);
  void count(dhcp::Drop reason) { ++common_.counters.dropped[reason]; }

  const ServedLink& link_;
  dhcp::Pool& pool_;
  ArpMonitor& arp_;
  DhcpCommon& common_;
  bool inspecting_ = false;
  /// Each message has the time at which it came.
  std::map<Mac, std::pair<dhcp::Arrival, Time>> deferred_;
  std::map<Mac, dhcp::Reply> held_;
  /// The request of each binding that was last acknowledged, and its time.
  std::map<Mac, std::pair<dhcp::Message, Time>> acknowledged_;
  std::optional<OtherServer> other_server_;
  Time looked_ = long_ago;
};

}  // namespace gcipu
