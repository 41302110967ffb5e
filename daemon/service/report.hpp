#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/plan/link_review.hpp"
#include "daemon/pod/health.hpp"

namespace gcipu {

struct PortReport {
  uint16_t port = 0;
  int unit = 0;
  std::string service;
  Endpoint target;
  std::string url;
  bool listening = false;
};

struct ForwardingReport {
  bool allowed = true;
  bool enabled = false;
  std::string link;
  std::vector<PortReport> ports;
};

/// The pod as it was last assessed.
struct Report {
  PodState state = PodState::waiting;
  std::vector<LinkStatus> links;
  /// In the roster's order.
  std::vector<UnitStatus> units;
  ForwardingReport forwarding;
  Warnings warnings;

  /// Such as "4 of 4 machines ready".
  std::string summary() const;
};

}  // namespace gcipu
