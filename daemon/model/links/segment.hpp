#pragma once

#include "daemon/model/links/arp_monitor.hpp"
#include "daemon/model/links/dhcp_server.hpp"

namespace gcipu {

/// One link that we serve: its pool, its DHCP server, and who is on it.
class Segment : public Piece {
 public:
  Segment(const Piece& piece, const LinkStatus& link, std::unique_ptr<dhcp::Pool> pool,
          std::set<std::string>& swept, DhcpCommon& common);

  /// `nic` must be the same one as before, with the same index.
  void update(const KernelLink& nic, dhcp::Policy policy);
  /// Call this once a second.
  void tick();
  void run_deadlines();

  const ServedLink& link() const { return link_; }
  DhcpServer& dhcp() { return dhcp_; }
  const DhcpServer& dhcp() const { return dhcp_; }
  ArpMonitor& arp() { return arp_; }
  const ArpMonitor& arp() const { return arp_; }
  /// When the cable may last have been moved.
  Time plugged_at() const { return plugged_at_; }
  Warnings warnings() const;

 private:
  void replug();
  void inspect();
  void continue_sweep();

  std::set<std::string>& swept_;
  ServedLink link_;
  ArpMonitor arp_{*this, link_};
  DhcpServer dhcp_;
  Time plugged_at_;
  /// The addresses that the inspection has yet to ask for, the next one last.
  std::vector<Ipv4> unswept_;
  Deadline next_sweep_;
  Deadline inspection_end_;
};

using Segments = std::map<std::string, Segment>;

}  // namespace gcipu
