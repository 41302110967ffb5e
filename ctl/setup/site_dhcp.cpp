#include "ctl/setup/site_dhcp.hpp"

#include "common/peek.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

using Arguments = std::vector<std::string>;

void read_dhcpd(SiteDhcp& server, const Arguments& arguments) {
  const auto flag = std::ranges::find(arguments, "-cf");
  server.config_path = arguments.end() - flag > 1 ? flag[1] : "/etc/dhcp/dhcpd.conf";
  Sources sources;
  server.inventory =
      read_dhcpd_conf(server.config_path, sources.text_of(server.config_path), sources);
}

/// Any option of dnsmasq's file can be on its command line instead.
void read_dnsmasq(SiteDhcp& server, const Arguments& arguments) {
  const std::map<std::string, std::string> short_options{{"-C", "conf-file"},
                                                         {"-7", "conf-dir"},
                                                         {"-F", "dhcp-range"},
                                                         {"-G", "dhcp-host"},
                                                         {"-p", "port"}};
  std::string text;
  server.config_path = "/etc/dnsmasq.conf";
  for (size_t i = 1; i < arguments.size(); ++i) {
    std::string line = arguments[i].starts_with("--") ? arguments[i].substr(2) : "";
    if (short_options.contains(arguments[i]) && i + 1 < arguments.size())
      line = short_options.at(arguments[i]) + "=" + arguments[i + 1];
    if (line.starts_with("conf-file=")) {
      server.config_path = line.substr(line.find('=') + 1);
    } else {
      text += line + "\n";
    }
  }
  if (!peek(server.config_path).empty()) text += "conf-file=" + server.config_path;
  Sources sources;
  server.inventory = read_dnsmasq_conf("/the command line of dnsmasq", text, sources);
}

bool is_own_name_server() {
  return std::ranges::any_of(lines_of(peek("/etc/resolv.conf")), [](const std::string& line) {
    return words_in(line) == Arguments{"nameserver", "127.0.0.1"};
  });
}

bool is_on_pod_links(Ipv4 address, const Settings& settings) {
  return std::ranges::any_of(settings.slices, [&](const auto& link) {
    return std::ranges::any_of(link.second, [&](const Prefix& s) { return s.contains(address); });
  });
}

bool is_kept(const FixedLease& lease, const Settings& settings) {
  if (const Place* place = find_value(settings.scheme.places, lease.address)) {
    const Pin* pin = find_by(settings.units, &Pin::unit, place->unit);
    return pin != nullptr && Pin(*pin).mac_of(place->role) == lease.mac;
  }
  const FixedHost* host = find_by(settings.hosts, &FixedHost::mac, lease.mac);
  return host != nullptr && host->address == lease.address;
}

[[noreturn]] void refuse_takeover(const SiteDhcp& server, const std::string& duty) {
  throw Error(
      fmt::format("{} cannot be taken over, because it also serves {}", server.program, duty),
      "nothing has changed; move that work to another server, or take the pod's links and "
      "hosts out of its files and restart it, and then run this again; or leave it in "
      "charge, with --role observer");
}

}  // namespace

std::vector<SiteDhcp> find_site_dhcp() {
  constexpr uint16_t dhcp_port = 67;
  constexpr uint16_t dhcp6_port = 547;
  std::vector<SiteDhcp> servers;
  std::vector<Arguments> seen;
  for (const Listener& listener : listeners_on("udp", dhcp_port)) {
    if ((listener.program != "dhcpd" && listener.program != "dnsmasq") ||
        contains(seen, listener.arguments))
      continue;
    seen.push_back(listener.arguments);
    SiteDhcp& server = servers.emplace_back(SiteDhcp{listener.program});
    // One that libvirt or NetworkManager has started is in their service, which must not be
    // stopped.
    if (listener.service.find("dhcp") != std::string::npos ||
        listener.service.starts_with("dnsmasq"))
      server.service = listener.service;
    try {
      (listener.program == "dhcpd" ? read_dhcpd : read_dnsmasq)(server, listener.arguments);
    } catch (const Error& error) {
      server.fault = error;
    }
    const auto for_ipv6 = listeners_on("udp", dhcp6_port);
    if (!server.service.empty() && find_by(for_ipv6, &Listener::service, server.service) != nullptr)
      server.other_duties.emplace_back("DHCP for IPv6");
    if (server.inventory.serves_dns && is_own_name_server())
      server.other_duties.emplace_back("this host's own DNS");
  }
  return servers;
}

bool serves_pod(const SiteDhcp& server, const Settings& settings) {
  const Inventory& served = server.inventory;
  return server.fault ||
         std::ranges::any_of(served.leases,
                             [&](auto& l) { return is_on_pod_links(l.address, settings); }) ||
         std::ranges::any_of(served.ranges,
                             [&](auto& r) { return is_on_pod_links(r.value.first, settings); });
}

std::vector<std::string> check_takeover(const SiteDhcp& server, const Settings& settings,
                                        const KernelView& kernel) {
  if (server.fault) {
    throw Error(fmt::format("{} runs here, and what it serves is not known: {}", server.program,
                            server.fault->what()),
                server.fault->fix() + "; or leave it in charge, with --role observer");
  }
  const Inventory& served = server.inventory;
  if (!server.other_duties.empty()) refuse_takeover(server, join(server.other_duties, " and "));
  for (const UnusedLine& unused : served.unused) {
    if (unused.gives_address)
      refuse_takeover(server, fmt::format("what {} says, which we cannot: {}", unused.line.str(),
                                          unused.reason));
  }
  const auto require_ours = [&](const SourceLine& line, Ipv4 address) {
    if (!is_on_pod_links(address, settings))
      refuse_takeover(server, fmt::format("another network: {} gives out {}", line.str(), address));
  };
  std::vector<std::string> moves;
  for (const auto& [line, range] : served.ranges) {
    require_ours(line, range.first);
    const Range& ours = settings.scheme.newcomers;
    if (!ours.contains(range.first) || !ours.contains(range.last))
      moves.push_back(fmt::format("a device with a lease from {} ({}) may get another address",
                                  range, line.str()));
  }
  const KernelLink* rdma = kernel.find(settings.rnic.front());
  if (rdma != nullptr && settings.rdma_mtu.value_or(rdma->mtu) != rdma->mtu)
    moves.push_back(fmt::format("the MTU of {} changes from {} to {}", rdma->name, rdma->mtu,
                                *settings.rdma_mtu));
  for (const FixedLease& lease : served.leases) require_ours(lease.line, lease.address);
  for (const FixedLease& lease : served.leases) {
    const bool is_own = std::ranges::any_of(settings.slices, [&](const auto& link) {
      return find_by(link.second, &Prefix::address, lease.address) != nullptr;
    });
    if (is_own || is_kept(lease, settings)) continue;
    lease.line.fail(
        fmt::format("{} gives {} to {}, and our settings would not", server.program, lease.address,
                    lease.mac),
        fmt::format("run `direct-attach-setup import {}`, and then this again",
                    shell_word(lease.line.file == server.config_path || server.program == "dhcpd"
                                   ? server.config_path
                                   : lease.line.file)));
  }
  if (server.service.empty()) {
    throw Error(fmt::format("{} serves the pod, but is not a service of its own that we could stop",
                            server.program),
                "stop it yourself, keep it from starting again, and run this again at once");
  }
  return moves;
}

}  // namespace gcipu
