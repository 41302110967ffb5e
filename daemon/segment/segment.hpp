#pragma once

#include "common/warning.hpp"
#include "daemon/segment/dhcp_server.hpp"
#include "daemon/segment/presence.hpp"

namespace gcipu {

/// One link that we serve: its pool, its DHCP server, and who is on it.
class Segment {
 public:
  /// `name` is the link's name in the plan. Throws Error if its sockets cannot be opened.
  Segment(SegmentContext& context, std::string name, KernelLink device, dhcp::Policy policy);

  /// `device` must be the same one, with the same index.
  void update(const KernelLink& device, dhcp::Policy policy);
  void tick(Time now);
  void send_saved() { server_.send_saved(); }

  const KernelLink& device() const { return device_; }
  Presence& presence() { return presence_; }
  const Presence& presence() const { return presence_; }
  /// When the cable may last have been moved.
  Time plugged_at() const { return plugged_at_; }
  Warnings warnings() const;

 private:
  void replug();
  void survey();

  SegmentContext& context_;
  std::string name_;
  KernelLink device_;
  dhcp::Pool pool_;
  DhcpServer server_;
  Presence presence_;
  Timer survey_end_;
  Time plugged_at_;
};

}  // namespace gcipu
