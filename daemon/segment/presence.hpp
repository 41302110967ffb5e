#pragma once

#include <map>
#include <set>

#include "common/host/kernel_view.hpp"
#include "daemon/dhcp/pool.hpp"
#include "daemon/net/arp.hpp"
#include "daemon/net/packet_socket.hpp"
#include "daemon/segment/context.hpp"

namespace gcipu {

/// Who is on one link, by ARP. It needs no login, and no firewall on either side can hide a device.
class Presence {
 public:
  struct Conflict {
    Mac intruder;
    Time heard;
  };

  Presence(SegmentContext& context, const KernelLink& device, dhcp::Pool& pool);

  bool is_alive(const Mac& mac) const { return alive_.contains(mac); }
  const std::map<Ipv4, Conflict>& conflicts() const { return conflicts_; }

  /// Asks each bound device, and judges those that have been silent.
  void tick(Time now);
  /// Asks again and again for a moment, for the devices that have only just got their address.
  void expect_arrivals();
  /// Asks for every address of every slice, twice.
  void sweep(Callback done);
  void forget_all();

  /// Asks, as no one, whether the machine on this cable has `address` on any of its ports.
  void probe(Ipv4 address) const;
  std::function<void(Ipv4 address, const Mac& answerer)> on_probe_answer;

 private:
  void receive(const Frame& frame);
  void ask(Ipv4 address, const Mac& to) const;
  void ask_arrivals();
  void sweep_from(size_t position, Callback done);

  SegmentContext& context_;
  const KernelLink& device_;
  dhcp::Pool& pool_;
  PacketSocket socket_;
  std::set<Mac> alive_;
  std::map<Ipv4, Conflict> conflicts_;
  Time ticked_ = long_ago;
  Timer arrivals_;
  Timer sweep_;
};

}  // namespace gcipu
