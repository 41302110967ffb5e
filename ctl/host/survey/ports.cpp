#include "ctl/host/survey/ports.hpp"

#include "common/files/peek.hpp"
#include "common/host/link_use.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/sockets.hpp"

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
