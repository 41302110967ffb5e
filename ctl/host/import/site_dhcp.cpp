#include "ctl/host/import/site_dhcp.hpp"

#include <filesystem>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/kept_options.hpp"

namespace gcipu {
namespace {

using Arguments = std::vector<std::string>;

constexpr const char* usual_dhcpd_conf = "/etc/dhcp/dhcpd.conf";

/// dhcpd takes its two files from the environment, where no flag names them.
Arguments with_environment(Arguments arguments, const Arguments& environment) {
  for (const std::string& entry : environment) {
    const std::string value = entry.substr(entry.find('=') + 1);
    if (entry.starts_with("PATH_DHCPD_CONF=")) append(arguments, Arguments{"-cf", value});
    if (entry.starts_with("PATH_DHCPD_DB=")) append(arguments, Arguments{"-lf", value});
  }
  return arguments;
}

std::string conf_path_of(const std::string& program, const Arguments& arguments) {
  if (program == "dnsmasq") return dnsmasq_conf_path(arguments);
  const auto flag = std::ranges::find(arguments, "-cf");
  return arguments.end() - flag > 1 ? flag[1] : usual_dhcpd_conf;
}

Inventory read_server(const std::string& program, const Arguments& arguments,
                      const KernelView& kernel) {
  Sources sources;
  sources.kernel = kernel;
  if (program == "dnsmasq") return read_dnsmasq_server(arguments, sources);
  const std::string path = conf_path_of(program, arguments);
  return read_dhcpd_conf(path, sources.text_of(path), sources, arguments);
}

/// The arguments that a distribution's service would give a server that is stopped now.
Arguments arguments_on_file(const std::string& program) {
  // Each variable of the service's defaults holds either arguments, or the value of one flag.
  static const std::map<std::string, std::string> flags{
      {"OPTIONS", ""},      {"DHCPDARGS", ""},     {"DNSMASQ_OPTS", ""},
      {"CONFIG_DIR", "-7"}, {"DHCPD_CONF", "-cf"}, {"DHCPDv4_CONF", "-cf"}};
  const std::string text = program == "dnsmasq" ? peek("/etc/default/dnsmasq")
                                                : peek("/etc/default/isc-dhcp-server") + "\n" +
                                                      peek("/etc/sysconfig/dhcpd");
  Arguments arguments{program};
  for_each_line("", text, [&](const SourceLine&, std::string_view line) {
    const std::string* flag = find_value(flags, std::string(line.substr(0, line.find('='))));
    std::string value(line.substr(line.find('=') + 1));
    std::erase_if(value, [](char c) { return c == '"' || c == '\''; });
    if (flag == nullptr || value.empty()) return;
    append(arguments, flag->empty() ? words_in(value) : Arguments{*flag, value});
  });
  return arguments;
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code missing;
  return one == other || std::filesystem::equivalent(one, other, missing);
}

bool is_own_name_server() {
  return std::ranges::any_of(lines_of(peek("/etc/resolv.conf")), [](const std::string& line) {
    const Arguments words = words_in(line);
    return words == Arguments{"nameserver", "127.0.0.1"} || words == Arguments{"nameserver", "::1"};
  });
}

[[noreturn]] void refuse_takeover(const SiteDhcp& server, const std::string& duty) {
  throw Error(
      fmt::format("{} cannot be taken over, because it also serves {}", server.program, duty),
      "nothing has changed; move that work to another server, or take the pod's links and "
      "hosts out of its files and restart it, and then run this again; or leave it in "
      "charge, with --role observer");
}

}  // namespace

std::vector<SiteDhcp> find_site_dhcp(const KernelView& kernel) {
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
    const Arguments arguments = with_environment(listener.arguments, listener.environment);
    server.config_path = conf_path_of(server.program, arguments);
    try {
      server.inventory = read_server(server.program, arguments, kernel);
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

Inventory read_site_file(const std::string& path, const KernelView& kernel) {
  for (SiteDhcp& server : find_site_dhcp(kernel)) {
    if (!is_same_file(server.config_path, path)) continue;
    if (server.fault) throw Error(*server.fault);
    return std::move(server.inventory);
  }
  for (const std::string program : {"dhcpd", "dnsmasq"}) {
    const Arguments arguments = arguments_on_file(program);
    if (exists(path) && is_same_file(conf_path_of(program, arguments), path))
      return read_server(program, arguments, kernel);
  }
  Sources sources;
  sources.kernel = kernel;
  return read_inventory(path, sources);
}

bool serves_pod(const SiteDhcp& server, const Settings& settings) {
  const Inventory& served = server.inventory;
  const auto is_pods = [&](Ipv4 address) { return slice_around(settings, address).has_value(); };
  // The lines that we cannot follow may be all that it has for the pod.
  const bool has_mysteries =
      find_by(served.unused, &UnusedLine::loss, Loss::forbids_takeover) != nullptr &&
      std::ranges::any_of(served.subnets, [&](auto& s) { return is_pods(s.value.first()); });
  return server.fault || has_mysteries ||
         std::ranges::any_of(served.leases, is_pods, &FixedLease::address) ||
         std::ranges::any_of(served.ranges, [&](auto& r) { return is_pods(r.range.first); });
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
  std::vector<std::string> moves;
  for (const auto& [line, reason, loss] : served.unused) {
    if (loss == Loss::needs_consent) moves.push_back(fmt::format("{}: {}", line.str(), reason));
    if (loss != Loss::forbids_takeover) continue;
    throw Error(fmt::format("{} cannot be taken over, because we cannot serve what {} says: {}",
                            server.program, line.str(), reason),
                "nothing has changed; rewrite that line, or remove it if no device needs it, and "
                "run this again; or leave the server in charge, with --role observer");
  }
  if (const SourceLine* user =
          served.serves_dns ? find_user_of_own_dns(settings, served) : nullptr) {
    moves.push_back(fmt::format(
        "the clients of {} have this host as their DNS server, and its DNS stops with {}",
        user->str(), server.program));
  }
  const auto require_ours = [&](const SourceLine& line, Ipv4 address) {
    if (!slice_around(settings, address))
      refuse_takeover(server, fmt::format("another network: {} gives out {}", line.str(), address));
  };
  for (const auto& [line, range, options] : served.ranges) {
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
  const std::string import_fix = fmt::format(
      "run `direct-attach-setup import {}`, and then this again", shell_word(server.config_path));
  for (const FixedLease& lease : served.leases) {
    const bool is_own = std::ranges::any_of(settings.slices, [&](const auto& link) {
      return find_by(link.second, &Prefix::address, lease.address) != nullptr;
    });
    if (is_own || keeps_lease(settings, lease)) continue;
    lease.line.fail(fmt::format("{} gives {} to {}, and our settings would not", server.program,
                                lease.address, lease.mac),
                    import_fix);
  }
  if (const auto lost = find_lost_option(settings, served)) {
    lost->line.fail(fmt::format("{} sends the option {} here, and our settings would not",
                                server.program, lost->value),
                    import_fix);
  }
  if (server.service.empty()) {
    throw Error(fmt::format("{} serves the pod, but is not a service of its own that we could stop",
                            server.program),
                "stop it yourself, keep it from starting again, and run this again at once");
  }
  return moves;
}

}  // namespace gcipu
