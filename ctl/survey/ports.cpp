#include "ctl/survey/ports.hpp"

#include "common/host/link_use.hpp"
#include "common/text.hpp"
#include "ctl/survey/sockets.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

std::string model_of(const KernelLink& link) {
  std::string model;
  for (const std::string& line : lines_of(peek(fmt::format("/run/udev/data/n{}", link.index)))) {
    if (line.starts_with("E:ID_MODEL_FROM_DATABASE=")) model = line.substr(line.find('=') + 1);
  }
  return printable(model.empty() ? link.hardware.driver : model);
}

std::string obstacle_for(const KernelLink& link, const std::vector<Prefix>& ours,
                         const KernelView& kernel, const Claims& claims) {
  if (!is_physical(link)) return "is not a physical port";
  if (const LinkUse use = find_other_use(link, ours, kernel); !use.reason.empty())
    return use.reason;
  for (const Claim& claim : value_or_empty(claims, link.name)) {
    if (!claim.use.empty()) return claim.use;
  }
  return {};
}

}  // namespace

const char* HostPort::cable() const {
  // Only bringing the port up would tell, and looking must change nothing.
  if (!link.up) return "port down";
  return link.carrier ? "cable in" : "no cable";
}

bool is_physical(const KernelLink& link) {
  constexpr std::array stacked{"bridge", "bonding", "team", "macvlan", "vxlan", "tun"};
  return !contains(stacked, link.hardware.driver) && link.lower_index == 0;
}

std::vector<std::string> with_links_below(const std::string& link) {
  constexpr std::string_view prefix = "lower_";
  std::vector<std::string> links{link};
  for (const std::string& entry : names_in("/sys/class/net/" + link)) {
    if (entry.starts_with(prefix)) append(links, with_links_below(entry.substr(prefix.size())));
  }
  return links;
}

std::string rdma_device_of(const std::string& link) {
  for (const std::string& port : with_links_below(link)) {
    const std::string folder = fmt::format("/sys/class/net/{}/device/infiniband/", port);
    if (const auto devices = names_in(folder); !devices.empty()) return folder + devices.front();
    // A soft-RoCE device belongs to no card, and names its link itself.
    for (const std::string& name : names_in("/sys/class/infiniband")) {
      std::string device = "/sys/class/infiniband/" + name;
      if (peek(device + "/parent") == port) return device;
    }
  }
  return {};
}

std::vector<HostPort> survey_ports(const KernelView& kernel, const Claims& claims,
                                   const std::map<std::string, std::vector<Prefix>>& ours) {
  const auto with_ssh = links_with_ssh(kernel);
  std::vector<HostPort> ports;
  for (const KernelLink& link : kernel.links) {
    if (link.name == "lo") continue;
    std::string obstacle = obstacle_for(link, value_or_empty(ours, link.name), kernel, claims);
    if (obstacle.empty() && !ours.contains(link.name) && with_ssh.contains(link.name))
      obstacle = "carries an SSH connection";
    ports.push_back({link, model_of(link), !rdma_device_of(link.name).empty(), obstacle});
  }
  std::ranges::sort(ports, natural_less, [](const HostPort& port) { return port.link.name; });
  return ports;
}

}  // namespace gcipu
