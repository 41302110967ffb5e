#pragma once

#include "daemon/model/links/arp.hpp"
#include "daemon/model/piece.hpp"

namespace gcipu {

/// What the DHCP server and the ARP monitor of one link share.
struct ServedLink {
  /// The link's name in the plan.
  std::string name;
  KernelLink nic;
  std::unique_ptr<dhcp::Pool> pool;
  /// We only watch it by ARP, and another server hands out its addresses.
  bool is_observed = false;
};

/// Finds who is on one link by ARP, which needs no login and which no firewall can hide.
class ArpMonitor : public Piece {
 public:
  struct Conflict {
    Mac intruder;
    Time heard;
  };

  ArpMonitor(const Piece& piece, const ServedLink& link)
      : Piece(piece), link_(link), pool_(*link.pool) {}

  bool is_alive(const Mac& mac) const { return alive_.contains(mac); }
  const std::map<Ipv4, Conflict>& conflicts() const { return conflicts_; }

  /// Returns the packet if it answers probe().
  std::optional<Arp> receive(const input::FrameReceived& frame);
  /// Asks each quiet device, and gives up on those that have been silent for too long.
  void tick();
  void run_deadlines();
  /// Asks again and again for a moment, for a device that has only just got its address.
  void expect_arrival(const Mac& mac);
  void forget_all();

  void ask(Ipv4 address, const Mac& to) const;
  /// Asks, from no address, whether the machine on this cable has `address` on any of its ports.
  void probe(Ipv4 address) const { send(Mac::broadcast(), {}, address); }

 private:
  void send(const Mac& to, Ipv4 sender, Ipv4 target) const;

  const ServedLink& link_;
  dhcp::Pool& pool_;
  std::set<Mac> alive_;
  std::map<Ipv4, Conflict> conflicts_;
  Time ticked_ = long_ago;
  std::set<Mac> arriving_;
  Deadline arrivals_;
};

}  // namespace gcipu
