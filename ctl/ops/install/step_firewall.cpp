#include "common/host/netlink.hpp"
#include "ctl/host/survey/host_services.hpp"
#include "ctl/ops/install/plans.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {
namespace {

std::vector<Inbound> log_traffic(const Settings& settings) {
  std::vector<Inbound> traffic;
  for (const Prefix& ours : settings.management_slices()) {
    for (const char* protocol : {"tcp", "udp"})
      traffic.push_back({settings.mgmt, protocol, syslog_port, syslog_port, ours.network()});
  }
  return traffic;
}

}  // namespace

std::vector<Inbound> pod_traffic(const Settings& settings, const std::string& outside,
                                 const std::vector<uint16_t>& ports) {
  constexpr uint16_t dhcp_port = 67;
  constexpr uint16_t ntp_port = 123;
  std::vector<Inbound> traffic;
  if (settings.is_observer()) return traffic;
  // No firewall keeps a request from the daemon, but one that rejects a renewal tells the machine
  // that its server has gone.
  for (const std::string& link : pod_links(settings)) {
    for (const Prefix& from :
         settings.is_switched() ? settings.slices.at(link) : std::vector{settings.subnet})
      traffic.push_back({link, "udp", dhcp_port, dhcp_port, from.network()});
  }
  for (const Prefix& ours : settings.management_slices()) {
    if (contains(settings.ntp_servers, ours.address))
      traffic.push_back({settings.mgmt, "udp", ntp_port, ntp_port, ours.network()});
  }
  if (outside.empty()) return traffic;
  const auto add_port_ranges = [&](std::optional<Prefix> source) {
    for (size_t i = 0; i < ports.size(); ++i) {
      if (i == 0 || ports[i - 1] + 1 != ports[i])
        traffic.push_back({outside, "tcp", ports[i], 0, source});
      traffic.back().last_port = ports[i];
    }
  };
  if (settings.forward_from.empty()) add_port_ranges(std::nullopt);
  for (const Prefix& source : settings.forward_from) add_port_ranges(source.network());
  return traffic;
}

void open_firewall(Session& session, const Settings& settings, bool forwards) {
  const std::string firewall = geteuid() == 0 ? running_firewall() : "";
  if (firewall.empty()) return;
  const std::string outside = forwards ? external_link(settings, Netlink().dump()) : "";
  auto traffic = pod_traffic(settings, outside, forwarded_ports(settings, daemon_status()));
  if (collects_logs() || session.options.host.collect_logs) append(traffic, log_traffic(settings));
  const std::vector<Opening> wanted = openings_for(firewall, traffic);

  Changes closings;
  for (const Opening& ours : Receipt::read().value_or(Snapshot()).openings) {
    if (contains(wanted, ours)) continue;
    closings.push_back({fmt::format("take back `{}`", ours.command()), [ours](Receipt& receipt) {
                          ours.close();
                          receipt.forget_opening(ours);
                        }});
  }
  session.offer(closings, /*given_by_flag=*/true, "");

  Changes openings;
  for (const Opening& opening : wanted) {
    // A rule that the admin has made is not noted, so uninstall leaves it.
    if (opening.is_open()) continue;
    openings.push_back({fmt::format("run `{}`", opening.command()), [opening](Receipt& receipt) {
                          receipt.note({.openings = {opening}});
                          opening.open();
                        }});
  }
  if (openings.empty()) return;
  const std::string lack = fmt::format("{} is on, and lacks rules that the pod needs.", firewall);
  if (!session.options.host.open_firewall && !session.is_interactive()) {
    session.console.warn(lack + " Give --open-firewall, or:");
    for (const Change& change : openings) session.console.show("  - " + change.description);
    return;
  }
  session.console.say(lack);
  session.offer(openings, session.options.host.open_firewall, "Add those rules?");
}

}  // namespace gcipu
