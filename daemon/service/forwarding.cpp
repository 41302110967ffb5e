#include "daemon/service/forwarding.hpp"

#include <algorithm>

#include "common/host/link_use.hpp"

namespace gcipu {
namespace {

std::map<uint16_t, Route> routes_to(const std::vector<UnitStatus>& units, int base_port) {
  std::map<uint16_t, Route> routes;
  const auto add = [&](int port, const UnitStatus& unit, const std::optional<PartStatus>& part,
                       const char* service, uint16_t target_port) {
    if (!part || !part->address || part->is_ambiguous || port > UINT16_MAX) return;
    routes[static_cast<uint16_t>(port)] = {
        unit.number, service, {*part->address, target_port}, *part->mac};
  };
  for (const UnitStatus& unit : units) add(base_port + unit.number - 1, unit, unit.bmc, "bmc", 443);
  if (const auto* master = find_where(units, [](const UnitStatus& unit) { return unit.master; })) {
    add(gateway_web_port, *master, master->gateway, "web", gateway_web_port);
    add(gateway_envoy_port, *master, master->gateway, "envoy", gateway_envoy_port);
  }
  return routes;
}

std::string url_of(uint16_t port, const Route& route, const KernelLink* outer) {
  if (outer == nullptr || outer->addresses.empty()) return {};
  return fmt::format("{}://{}:{}", route.service == "bmc" ? "https" : "http",
                     outer->addresses.front().address, port);
}

}  // namespace

void Forwarding::update(const Settings& settings, std::optional<bool> switched_on,
                        const KernelView& kernel, Report& report) {
  const KernelLink* uplink = default_route_link(kernel);
  if (uplink != nullptr && std::ranges::none_of(report.links, [&](const LinkStatus& link) {
        return link.is_ours() && link.device.index == uplink->index;
      })) {
    default_link_ = uplink->name;
  }
  ForwardingReport& forwarding = report.forwarding;
  forwarding.allowed = settings.allow_port_forwarding.value_or(true);
  forwarding.enabled =
      forwarding.allowed && switched_on.value_or(settings.allow_port_forwarding.has_value());
  forwarding.link = settings.ext_net_if.empty() ? default_link_ : settings.ext_net_if;

  const KernelLink* outer = kernel.find(forwarding.link);
  const LinkStatus& management = report.links.front();
  ForwardingRules rules{forwarding.link, outer != nullptr ? outer->index : 0,
                        management.is_ours() ? management.device.name : "", settings.forward_from};
  if (forwarding.enabled) rules.routes = routes_to(report.units, settings.forward_base_port);
  forwarder_.apply(std::move(rules));

  for (const auto& [port, route] : forwarder_.rules().routes) {
    forwarding.ports.push_back({port, route.unit, route.service, route.target,
                                url_of(port, route, outer), forwarder_.is_listening(port)});
  }
  append(report.warnings, forwarder_.warnings());
  // Nothing tells us when a port becomes free.
  if (!forwarder_.warnings().empty()) retry_.after(std::chrono::seconds(1), changed_);
  if (forwarding.enabled && outer == nullptr) {
    report.warnings.push_back(
        {"no-external-link", "",
         forwarding.link.empty()
             ? "nothing is forwarded: this host has no default route to choose a link by"
             : fmt::format("nothing is forwarded: this host has no link named {}", forwarding.link),
         "set \"ext_net_if\" to the link to your site's network, and run `gcctl reload`"});
  }
}

}  // namespace gcipu
