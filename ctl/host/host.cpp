#include "ctl/host/host.hpp"

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/host/link_use.hpp"
#include "common/host/netlink.hpp"
#include "common/text/document.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/pod_networks.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

[[noreturn]] void cannot_adopt(const std::string& cause) {
  throw Error(fmt::format("the vendor's set-up cannot be taken over as it is: {}", cause),
              "nothing has changed; when no job runs, remove it with the vendor's own uninstall, "
              "and run this again");
}

/// The smallest subnet that we allow around all of the slices.
Prefix subnet_around(const std::vector<Prefix>& slices) {
  for (Prefix subnet{slices.front().address, 24}; subnet.length >= 16; --subnet.length) {
    const auto holds = [&](const Prefix& s) {
      return subnet.contains(s.first()) && subnet.contains(s.last());
    };
    if (std::ranges::all_of(slices, holds)) return subnet.network();
  }
  throw Error("its addresses do not lie within one /16");
}

void adopt_addresses(Host& host) {
  std::vector<Prefix> all;
  for (const std::string& name : pod_links(settings_from(host.earlier))) {
    const KernelLink* link = host.kernel.find(name);
    if (link == nullptr) throw Error("this host has no link named " + name);
    for (const Prefix& address : link->addresses) {
      if (ipv4_link_local.contains(address.address)) continue;
      host.pod_addresses[name].push_back(address);
      all.push_back(address);
    }
  }
  if (all.empty()) return;
  host.earlier["subnet"] = subnet_around(all);
  const auto planned = check_plan(to_text(host.earlier)).addresses;
  const auto is_planned = [&](const auto& link) { return planned.at(link.first) == link.second; };
  if (std::ranges::all_of(host.pod_addresses, is_planned)) return;
  host.earlier["slices"] = host.pod_addresses;
  // Each of these throws if the vendor's addresses cannot be our slices.
  settings_from(host.earlier);
  check_plan(to_text(host.earlier));
}

void read_vendors(Host& host, const std::string& path) try {
  const Document document(path, peek(path));
  const Value root = document.root();
  if (root.find("written_by")) return;
  host.is_vendors = true;
  host.earlier["mgmt"] = root.at("mgmt").link_name();
  for (const Value& item : root.at("rnic").items())
    host.earlier["rnic"].push_back(item.link_name());
  if (const auto allowed = root.find("allow_port_forwarding"); allowed && allowed->boolean())
    host.earlier["allow_port_forwarding"] = true;
  if (const auto link = root.find("ext_net_if"); link && !link->text().empty())
    host.earlier["ext_net_if"] = link->link_name();
  adopt_addresses(host);
} catch (const Error& error) {
  cannot_adopt(error.what());
}

void read_ours(Host& host, const std::string& text) {
  try {
    const Json tidied = Document(default_settings_path, text).tidied();
    if (says_switched(tidied) && (!tidied.contains("mgmt") || !tidied.contains("rnic"))) {
      host.draft = tidied;
      return;
    }
    const Settings settings = parse_settings(default_settings_path, text);
    host.earlier = tidied;
    if (!settings.has_pod()) return;
    host.earlier["mgmt"] = settings.mgmt;
    host.earlier["rnic"] = settings.rnic;
    host.pod_addresses = check_plan(text).addresses;
  } catch (const Error& error) {
    host.earlier_fault = error.what();
  }
  // While a change is pending, the daemon's addresses are not those of the settings.
  if (!host.status) return;
  for (const api::Link& link : host.status->links) {
    if (link.state != api::LinkState::refused)
      host.pod_addresses[link.name].push_back(link.address);
  }
}

}  // namespace

Words Host::available_links() const {
  const auto free = filtered(ports, [](const HostPort& one) { return one.obstacle.empty(); });
  return transformed(free, [](const HostPort& one) { return one.link.name; });
}

void Host::require_available(const std::string& name) const {
  const Words available = available_links();
  if (contains(available, name)) return;
  const HostPort* found = port(name);
  throw Error(found == nullptr
                  ? fmt::format("this host has no link named \"{}\"", printable(name))
                  : fmt::format("the pod cannot have {}: it {}", name, found->obstacle),
              available.empty() ? "no link is available, so free one first"
                                : "the available links are " + join(available));
}

Words Host::shareable_links() const {
  const auto is_pods = pod_network_test(Json::object());
  Words names;
  for (const HostPort& one : ports) {
    const bool has_pod_address =
        pod_addresses.contains(one.link.name) || std::ranges::any_of(one.link.addresses, is_pods);
    if (can_be_shared(find_other_use(one.link, {}, kernel), has_pod_address))
      names.push_back(one.link.name);
  }
  return names;
}

void Host::require_shareable(const std::string& name) const {
  const Words shareable = shareable_links();
  if (contains(shareable, name)) return;
  const HostPort* found = port(name);
  throw Error(found == nullptr ? fmt::format("this host has no link named \"{}\"", printable(name))
                               : fmt::format("the pod cannot have {}: it {}", name,
                                             find_other_use(found->link, {}, kernel).reason),
              "the available links are " + join(shareable));
}

std::vector<SiteDhcp> Host::servers_to_stop(const Settings& settings) const {
  if (!settings.is_switched() || settings.is_observer()) return {};
  return filtered(dhcp_servers,
                  [&](const SiteDhcp& server) { return serves_pod(server, settings); });
}

std::optional<std::string> Host::clash_with(const Prefix& range) const {
  std::set<int> ours;
  for (const std::string& name : available_links()) {
    if (pod_addresses.contains(name)) ours.insert(port(name)->link.index);
  }
  return find_overlap(range, ours, kernel);
}

Host survey_host() {
  Host host{.kernel = Netlink().dump(), .status = daemon_status()};
  host.claims = read_claims(host.kernel);
  host.dhcp_servers = find_site_dhcp();
  const std::string vendors = fmt::format("{}/config.json", default_state_dir);
  const auto ours = read_file(default_settings_path, max_typed_file_bytes);
  if (!host.status && (has_vendor_unit() || !ours) && exists(vendors)) read_vendors(host, vendors);
  if (has_vendor_unit() && !host.is_vendors) cannot_adopt("it has no " + vendors);
  if (ours && !host.is_vendors) read_ours(host, *ours);
  host.ports = survey_ports(host.kernel, host.claims, host.pod_addresses);
  if (host.is_vendors) {
    for (const std::string& name : pod_links(settings_from(host.earlier))) {
      const HostPort* port = host.port(name);
      if (port != nullptr && !port->obstacle.empty()) cannot_adopt(name + " " + port->obstacle);
    }
  }
  return host;
}

}  // namespace gcipu
