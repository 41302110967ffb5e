#pragma once

#include "daemon/dhcp/message.hpp"
#include "tests/simulation/timeline.hpp"

namespace gcipu::simulation {

struct Frame {
  Protocol protocol{};
  Mac from;
  Mac to;
  wire::Bytes payload;
};

/// One Ethernet port of a machine. It answers ARP, and runs the DHCP client of RFC 2131.
class Port {
 public:
  Port(Timeline& timeline, Mac own_mac) : mac(own_mac), timeline_(timeline), timers_(timeline) {}

  Mac mac;
  std::optional<Ipv4> address;
  /// The address of its last long lease, which it should have for good.
  std::optional<Ipv4> promised;
  /// If this is set, another server has given it this address, and it asks us for nothing.
  std::optional<Ipv4> sites_address;
  /// Like udhcpc, it renews only when half of the lease has passed.
  bool ignores_renewal_time = false;
  /// Linux answers ARP on one port for the address of another.
  const Port* also_answers_for = nullptr;
  std::function<void(Frame)> send;

  void start();
  void stop();
  /// Uses an address without asking for it, and says so by ARP.
  void take(Ipv4 fixed);
  /// Broadcasts an offer, as another DHCP server would. No client takes it up.
  void announce_as_server();
  bool is_addressed_by(const Frame& frame) const {
    return is_up_ && (frame.to == mac || frame.to == Mac::broadcast());
  }
  void receive(const Frame& frame);
  bool is_up() const { return is_up_; }

 private:
  void discover();
  void request(Ipv4 wanted, std::optional<Ipv4> server);
  void renew();
  void take_lease(const dhcp::Message& ack);
  void send_dhcp(dhcp::Message message, Ipv4 to);
  void send_arp(bool is_reply, Ipv4 sender, Ipv4 target);
  void next(Duration delay, std::function<void()> action);

  Timeline& timeline_;
  Timers timers_;
  bool is_up_ = false;
  uint32_t xid_ = 0;
  Ipv4 server_;
  Time rebind_at_;
  Time expires_at_;
};

}  // namespace gcipu::simulation
