#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"
#include "common/host/rdma.hpp"
#include "ctl/host/survey/managers.hpp"

// The host's network ports, as candidates for the pod.
namespace gcipu {

struct HostPort {
  KernelLink link;
  std::string model;
  bool is_rnic = false;
  /// This completes the sentence "it ...". It is empty if the pod may have the port.
  std::string obstacle;

  const char* cable() const;
};

/// Lists the ports in natural order. `ours` has the pod's own addresses, which are no obstacle.
std::vector<HostPort> survey_ports(const KernelView& kernel, const Claims& claims,
                                   const std::map<std::string, std::vector<Prefix>>& ours);

bool is_physical(const KernelLink& link);

}  // namespace gcipu
