// The checks that only a switched pod's host needs.

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/host/survey/ports.hpp"

namespace gcipu {
namespace {

void check_bond(const std::string& bond, Faults& faults) {
  const Words members = words_in(peek(fmt::format("/sys/class/net/{}/bonding/slaves", bond)));
  if (members.size() < 2) {
    faults.push_back({fmt::format("the bond {} has {}", bond, counted(members.size(), "member")),
                      "see why the other port is not in it, in your network settings"});
  }
  const std::string aggregator = peek(fmt::format("/sys/class/net/{}/bonding/ad_aggregator", bond));
  for (const std::string& member : members) {
    const std::string folder = fmt::format("/sys/class/net/{}/bonding_slave/", member);
    if (peek(folder + "mii_status") != "up" ||
        peek(fmt::format("/sys/class/net/{}/carrier", member)) != "1") {
      faults.push_back({fmt::format("{}, a member of the bond {}, is down", member, bond),
                        "check its cable, and its port on the switch"});
    } else if (!aggregator.empty() && peek(folder + "ad_aggregator_id") != aggregator) {
      faults.push_back({fmt::format("{} is not in the LACP group of {}", member, bond),
                        "put both ports in one port channel on the switch"});
    }
  }
}

void check_bonds(const Facts& facts, Faults& faults) {
  bool has_bond = false;
  for (const KernelLink* link : facts.links()) {
    for (const std::string& name : with_links_below(link->name)) {
      if (!exists(fmt::format("/sys/class/net/{}/bonding", name))) continue;
      has_bond = true;
      check_bond(name, faults);
    }
  }
  if (!has_bond) throw CannotCheck{"no link of the pod is a bond"};
}

void check_flow_control(const Facts& facts, Faults& faults) {
  if (!find_program("dcb")) throw CannotCheck{"this iproute2 has no dcb program"};
  bool is_reported = false;
  for (const std::string& port : with_links_below(facts.settings().rnic.front())) {
    const Words words = words_in(run({{"dcb", "pfc", "show", "dev", port}}).out);
    if (!contains(words, "prio-pfc")) continue;
    is_reported = true;
    if (std::ranges::any_of(words, [](const auto& word) { return word.ends_with(":on"); }))
      continue;
    faults.push_back(
        {port + " has priority flow control off, so RoCE loses packets under load",
         fmt::format("switch it on for the priority that your RDMA switch uses, as with `dcb pfc "
                     "set dev {} prio-pfc 3:on`",
                     port)});
  }
  if (!is_reported) throw CannotCheck{"the RDMA card does not report it"};
}

/// Above gc_thresh2 the kernel drops entries after five seconds, and at gc_thresh3 it refuses more.
void check_neighbour_table(const Facts& facts, Faults& faults) {
  const Settings& settings = facts.settings();
  const int64_t needed = 3 * int64_t{settings.count} + std::ssize(settings.hosts) + 64;
  const auto limit = [](const char* name) {
    return parse_integer(peek(fmt::format("/proc/sys/net/ipv4/neigh/default/{}", name)));
  };
  if (!limit("gc_thresh3")) throw CannotCheck{"its size cannot be read in a container"};
  const int64_t room = std::min(limit("gc_thresh2").value_or(0), *limit("gc_thresh3"));
  if (room >= needed) return;
  faults.push_back(
      {fmt::format("the kernel keeps {} neighbours, and this pod needs {}", room, needed),
       fmt::format("run `sysctl net.ipv4.neigh.default.gc_thresh2={} "
                   "net.ipv4.neigh.default.gc_thresh3={}`, and put both in /etc/sysctl.d",
                   2 * needed, 4 * needed)});
}

}  // namespace

std::vector<Check> switch_checks() {
  return {
      {"bond", "every member of each bond is up", check_bonds},
      {"pfc", "the RDMA card has priority flow control on", check_flow_control},
      {"neighbour-table", "the kernel has room for every part's address", check_neighbour_table},
  };
}

}  // namespace gcipu
