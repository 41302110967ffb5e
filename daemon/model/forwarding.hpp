#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Works out which ports are forwarded, and where to. The relay follows the rules in the report.
class Forwarding {
 public:
  Forwarding(const Settings& settings, const State& state) : settings_(settings), state_(state) {}

  /// Adds the rules, the ports and any warnings to a report that has its links.
  void lay_out(const KernelView& kernel, Report& report);
  void note_failures(const input::PortsFailed& ports) { failures_ = ports.failures; }

 private:
  void add_port(const PortForward& forward, const KernelLink* outer, Report& report) const;

  const Settings& settings_;
  const State& state_;
  std::map<uint16_t, std::string> failures_;
  /// It is remembered, so that a DHCP renewal on the uplink cuts no console.
  std::string default_link_;
};

}  // namespace gcipu
