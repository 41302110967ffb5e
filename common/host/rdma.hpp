#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// What sysfs says about the host's RDMA devices.
namespace gcipu {

/// Each counter under the kernel's name for it.
using RdmaErrors = std::map<std::string, uint64_t>;

/// The link, and then whatever it is built on: a VLAN's parent, or a bond's members.
std::vector<std::string> with_links_below(const std::string& link);

/// The sysfs folder of the RDMA device of the link or of one below it, or an empty string.
std::string rdma_device_of(const std::string& link);

/// The error counters that the link's RDMA ports have, summed over a bond's members.
RdmaErrors rdma_errors_of(const std::string& link);

}  // namespace gcipu
