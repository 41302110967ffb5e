#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/host/survey/firewall.hpp"
#include "ctl/host/survey/openings.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

const Firewall& firewall() {
  if (geteuid() != 0) throw CannotCheck{"only root can read the firewall"};
  if (!find_program("nft") && !find_program("iptables-save"))
    throw CannotCheck{"neither nft nor iptables is installed"};
  static const Firewall read = read_firewall();
  return read;
}

api::Failure fault_of(const Blockage& blockage, const std::string& what) {
  return {fmt::format("{} stops {}", blockage.cause, what),
          fmt::format("allow it in your firewall's own settings; for now, `{}`", blockage.remedy)};
}

/// Only the ingress hook can stop DHCP, since our packet sockets see a packet before all others.
void check_dhcp(const Facts& facts, Faults& faults) {
  facts.require_manager();
  for (const KernelLink* link : facts.links()) {
    if (const auto blockage = find_blockage(firewall(), "ingress", {link->name, "udp", 67}))
      faults.push_back(fault_of(*blockage, "DHCP on " + link->name));
  }
}

void check_forwards(const Facts& facts, Faults& faults) {
  const Settings& settings = facts.settings();
  const std::string link = external_link(settings, facts.kernel);
  const bool enabled = facts.status_if_running ? facts.status().forwarding.enabled
                                               : settings.allow_port_forwarding == true;
  if (!enabled) throw CannotCheck{"forwarding is off"};
  for (const uint16_t port : forwarded_ports(settings, facts.status_if_running)) {
    for (const char* hook : {"ingress", "input"}) {
      if (const auto blockage = find_blockage(firewall(), hook, {link, "tcp", port}))
        faults.push_back(fault_of(*blockage, fmt::format("port {} on {}", port, link)));
    }
  }
  // firewalld and ufw would undo a rule that was added without them.
  if (!faults.empty() && !running_firewall().empty()) {
    for (api::Failure& fault : faults)
      fault.fix = "run `direct-attach-setup install --non-interactive --open-firewall`";
  }
}

void check_nat(const Facts& facts, Faults& faults) {
  const Settings& settings = facts.settings();
  for (const FirewallRule& rule : find_forwards(
           firewall(), forwarded_ports(settings, facts.status_if_running), settings.subnet)) {
    faults.push_back(
        {rule.description + " opens a port of the pod, whatever `gcctl forward` says",
         fmt::format("run `{}`, and take it out of any saved rules", command_line(rule.removal))});
  }
}

}  // namespace

std::vector<Check> firewall_checks() {
  return {
      {"firewall-dhcp", "no firewall rule stops DHCP", check_dhcp},
      {"firewall-ports",
       "no firewall rule stops a forwarded port",
       check_forwards,
       {warn.no_external_link.code}},
      {"firewall-nat", "no NAT rule goes round the relay", check_nat},
  };
}

}  // namespace gcipu
