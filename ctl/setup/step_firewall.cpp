#include <algorithm>

#include "common/host/link_use.hpp"
#include "common/host/netlink.hpp"
#include "common/text.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/openings.hpp"
#include "ctl/survey/service.hpp"

namespace gcipu {
namespace {

constexpr uint16_t dhcp_port = 67;
constexpr uint16_t ntp_port = 123;

void add_forwarded_ports(std::vector<Inbound>& traffic, const Settings& settings,
                         const std::string& link) {
  std::vector<Inbound> ranges;
  for (const uint16_t port : forwarded_ports(settings, daemon_status())) {
    if (ranges.empty() || ranges.back().last_port + 1 != port)
      ranges.push_back({link, "tcp", port});
    ranges.back().last_port = port;
  }
  if (settings.forward_from.empty()) append(traffic, ranges);
  for (const Prefix& source : settings.forward_from) {
    for (Inbound range : ranges) {
      range.from = source.network();
      traffic.push_back(range);
    }
  }
}

std::vector<Inbound> traffic_of(const Settings& settings, bool forwards) {
  std::vector<Inbound> traffic;
  // No firewall keeps a request from the daemon, but one that rejects a renewal tells the machine
  // that its server has gone.
  for (const std::string& link : pod_links(settings))
    traffic.push_back({link, "udp", dhcp_port, dhcp_port, settings.subnet});
  for (const Prefix& ours : settings.management_slices()) {
    if (contains(settings.ntp_servers, ours.address))
      traffic.push_back({settings.mgmt, "udp", ntp_port, ntp_port, ours.network()});
  }
  const std::string outside = external_link(settings, Netlink().dump());
  if (forwards && !outside.empty()) add_forwarded_ports(traffic, settings, outside);
  return traffic;
}

}  // namespace

void open_firewall(Session& session, const Settings& settings, bool forwards) {
  const std::string firewall = geteuid() == 0 ? running_firewall() : "";
  if (firewall.empty()) return;
  const std::vector<Opening> wanted = openings_for(firewall, traffic_of(settings, forwards));

  Changes closings;
  for (const Opening& ours : Receipt::read().value_or(Snapshot()).openings) {
    if (contains(wanted, ours)) continue;
    closings.push_back({fmt::format("take back `{}`", ours.command()), [ours](Receipt& receipt) {
                          ours.close();
                          receipt.forget_opening(ours);
                        }});
  }
  session.announce(closings);
  if (!session.options.dry_run) {
    for (const Change& change : closings) session.make(change);
  }

  Changes openings;
  for (const Opening& opening : wanted) {
    // One that the admin has made is not ours to take back.
    if (opening.is_open()) continue;
    openings.push_back({fmt::format("run `{}`", opening.command()), [opening](Receipt& receipt) {
                          receipt.note({.openings = {opening}});
                          opening.open();
                        }});
  }
  if (openings.empty()) return;
  const std::string lack = fmt::format("{} is on, and lacks rules that the pod needs.", firewall);
  if (!session.options.open_firewall && !session.is_interactive()) {
    session.console.say(lack + " Give --open-firewall, or:", Tone::caution);
    for (const Change& change : openings) session.console.show("  - " + change.description);
    return;
  }
  session.console.say(lack);
  session.announce(openings);
  if (session.options.dry_run) return;
  if (!session.options.open_firewall && !session.console.confirm("Add those rules?", true)) return;
  for (const Change& change : openings) session.make(change);
}

}  // namespace gcipu
