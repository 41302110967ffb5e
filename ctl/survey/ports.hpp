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
  /// This completes the sentence "it ...". It is empty if the pod may have the port.
  std::string obstacle;

  const char* cable() const;
};

/// Lists the ports in natural order. `ours` has the pod's own addresses, which are no obstacle.
std::vector<HostPort> survey_ports(const KernelView& kernel, const Claims& claims,
                                   const std::map<std::string, std::vector<Prefix>>& ours);

bool is_physical(const KernelLink& link);

/// The link, and then whatever it is built on: a VLAN's parent, or a bond's members.
std::vector<std::string> with_links_below(const std::string& link);

/// The sysfs folder of the RDMA device of the link or of one below it, or an empty string.
std::string rdma_device_of(const std::string& link);

}  // namespace gcipu
