#include <algorithm>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/host/survey/managers.hpp"
#include "ctl/host/survey/ports.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

void check_carriers(const Facts& facts, Faults& faults) {
  if (facts.status_if_running) return;
  for (const std::string& name : pod_links(facts.settings())) {
    const KernelLink* link = facts.kernel.find(name);
    if (link == nullptr) {
      faults.push_back({"this host has no link named " + name,
                        "name another with `direct-attach-setup install`"});
    } else if (!link->up) {
      faults.push_back({name + " is down", "start the daemon, which brings it up"});
    } else if (!link->carrier) {
      faults.push_back({name + " has no carrier", "check its cable, and that its machine is on"});
    }
  }
}

bool is_rdma(const Facts& facts, const KernelLink& link) {
  return link.name !=
         (facts.status_if_running ? management_link(facts.status()) : facts.settings().mgmt);
}

void check_speeds(const Facts& facts, Faults& faults) {
  bool measured = false;
  for (const KernelLink* link : facts.links()) {
    const int64_t wanted = is_rdma(facts, *link) ? 100000 : 1000;
    const auto speed = parse_integer(peek(fmt::format("/sys/class/net/{}/speed", link->name)));
    if (!link->carrier || speed.value_or(0) <= 0) continue;
    measured = true;
    if (*speed >= wanted) continue;
    faults.push_back(
        {fmt::format("{} runs at {} Mb/s, not {}", link->name, *speed, wanted),
         fmt::format("reseat or replace its cable, and see `ethtool {}`", link->name)});
  }
  if (!measured) throw CannotCheck{"no link reports a speed"};
}

/// Returns "smaller" or "larger" for an RNIC whose MTU is not the link's, or else "". Returns
/// nothing if the RNIC answers no ping.
std::optional<std::string> compare_mtu(const Facts& facts, const api::Rnic& rnic,
                                       const KernelLink* link) {
  constexpr int small = 64;
  constexpr int above_any_mtu = 10000;
  const auto answers = [&](int bytes) {
    return answers_echo(facts, link->name, rnic.address.value(), bytes);
  };
  if (link == nullptr || !is_up(rnic) || !answers(small)) return std::nullopt;
  if (!answers(link->mtu)) return "smaller";
  // The answer comes back in fragments of the machine's own MTU.
  return answers(above_any_mtu) ? "" : "larger";
}

void check_mtus(const Facts& facts, Faults& faults) {
  const std::vector<api::Unit>& units = facts.status().units;
  const auto link_of = [&](const api::Unit& unit) {
    return facts.kernel.find(unit.rnic.link.value_or(""));
  };
  std::vector<std::optional<std::string>> results(units.size());
  in_parallel(units.size(),
              [&](size_t i) { results[i] = compare_mtu(facts, units[i].rnic, link_of(units[i])); });
  if (std::ranges::none_of(results, [](const auto& result) { return result.has_value(); }))
    throw CannotCheck{"no RNIC answers a ping"};

  constexpr const char* fix =
      "set \"rdma_mtu\" to the machine's own MTU, which `rack_tool run-command -d "
      "gw -c 'ip link'` shows, and run `gcctl reload --allow-disruption`; a "
      "machine may ignore the MTU that DHCP gives it";
  std::vector<int> behind_switch;
  for (size_t i = 0; i < units.size(); ++i) {
    if (results[i].value_or("").empty()) continue;
    if (facts.is_switched()) {
      behind_switch.push_back(units[i].unit);
      continue;
    }
    const KernelLink& link = *link_of(units[i]);
    faults.push_back({fmt::format("unit {}'s RNIC has a {} MTU than the {} of {}, which hangs RDMA",
                                  units[i].unit, *results[i], link.mtu, link.name),
                      fix});
  }
  if (behind_switch.empty()) return;
  const KernelLink& link = *link_of(units.front());
  faults.push_back(
      {fmt::format("full-sized packets do not pass between {}, whose MTU is {}, and the RNICs of "
                   "the units {}, which hangs RDMA",
                   link.name, link.mtu, as_ranges(behind_switch)),
       fmt::format("raise the MTU of the RDMA switch's ports; or {}", fix)});
}

bool has_roce_v2_gid(const std::string& device, Ipv4 address) {
  const auto wanted = fmt::format("0000:0000:0000:0000:0000:ffff:{:04x}:{:04x}",
                                  address.value >> 16, address.value & 0xffff);
  for (const std::string& port : names_in(device + "/ports")) {
    const std::string folder = fmt::format("{}/ports/{}", device, port);
    if (!exists(folder + "/gid_attrs")) throw CannotCheck{"this kernel does not show a GID's type"};
    for (const std::string& index : names_in(folder + "/gids")) {
      if (peek(fmt::format("{}/gids/{}", folder, index)) == wanted &&
          peek(fmt::format("{}/gid_attrs/types/{}", folder, index)) == "RoCE v2") {
        return true;
      }
    }
  }
  return false;
}

void check_rdma(const Facts& facts, Faults& faults) {
  for (const KernelLink* link : facts.links()) {
    if (!is_rdma(facts, *link)) continue;
    const std::string device = rdma_device_of(link->name);
    if (device.empty()) {
      faults.push_back(
          {link->name + " has no RDMA device",
           "check that it is an RNIC, and load its RDMA driver, as with `modprobe mlx5_ib`"});
    } else if (link->up && std::ranges::none_of(link->addresses, [&](const Prefix& a) {
                 return has_roce_v2_gid(device, a.address);
               })) {
      faults.push_back(
          {link->name + " has no RoCE v2 GID for its address",
           link->addresses.empty()
               ? "start the daemon, which gives it an address"
               : "switch RoCE on in the NIC; `devlink dev param show` has enable_roce"});
    }
  }
}

void check_managers(const Facts& facts, Faults& faults) {
  facts.require_manager();
  const Claims claims = read_claims(facts.kernel);
  for (const KernelLink* link : facts.links()) {
    for (const Claim& claim : value_or_empty(claims, link->name)) {
      // In a switched pod, the site may well keep the bond, the VLAN or the address itself.
      if (facts.is_switched() && (!claim.use.empty() || !is_physical(*link))) continue;
      faults.push_back(
          {fmt::format("{} manages {}, and may remove its address", claim.manager, link->name),
           claim.use.empty()
               ? "run `direct-attach-setup install`, which marks it as unmanaged"
               : fmt::format("it {}: remove that, then run `direct-attach-setup install`",
                             claim.use)});
    }
  }
}

}  // namespace

std::vector<Check> link_checks() {
  return {
      {"carrier",
       "each link is there, free, and has its cable in",
       check_carriers,
       {warn.no_management_carrier.code, warn.link_missing.code, warn.link_refused.code,
        warn.link_shared.code, warn.link_renamed.code, warn.link_change_failed.code}},
      {"speed", "each link runs at its full speed", check_speeds},
      {"mtu", "full-sized packets pass both ways on each RDMA link", check_mtus},
      {"rdma", "each RDMA link has a device with a RoCE v2 GID", check_rdma},
      {"network-manager",
       "no network manager holds a link of the pod",
       check_managers,
       {warn.address_removed.code}},
  };
}

}  // namespace gcipu
