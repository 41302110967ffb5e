#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"
#include "ctl/survey/managers.hpp"

// The host's network ports, as candidates for the pod.
namespace gcipu {

struct HostPort {
  KernelLink link;
  std::string model;
  bool is_rnic = false;
  /// Completes "it ...". Empty if the pod may have it.
  std::string obstacle;

  const char* cable() const;
};

/// In natural order. `ours` gives the pod's own addresses by link, which are no obstacle.
std::vector<HostPort> survey_ports(const KernelView& kernel, const Claims& claims,
                                   const std::map<std::string, std::vector<Prefix>>& ours);

/// The sysfs folder of the link's RDMA device, or empty.
std::string rdma_device_of(const std::string& link);

}  // namespace gcipu
