#include "daemon/model/forwarding.hpp"

#include "common/api/warning_table.hpp"
#include "common/host/link_use.hpp"

namespace gcipu {

void Forwarding::lay_out(const KernelView& kernel, Report& report) {
  const KernelLink* uplink = default_route_link(kernel);
  if (uplink != nullptr && std::ranges::none_of(report.links, [&](const LinkStatus& link) {
        return link.is_ours() && link.nic.index == uplink->index;
      })) {
    default_link_ = uplink->name;
  }
  const std::string& name = settings_.ext_net_if.empty() ? default_link_ : settings_.ext_net_if;
  const KernelLink* outer = kernel.find(name);
  const LinkStatus& management = report.links.front();
  report.forwarding = {name, outer != nullptr ? outer->index : 0,
                       management.is_ours() ? management.nic.name : "", settings_.forward_from};

  api::Forwarding& shown = report.status.forwarding;
  shown.interface = api::unless_empty(name);
  shown.allowed = settings_.allow_port_forwarding.value_or(true) && !settings_.is_observer();
  shown.enabled =
      shown.allowed && state_.forwarding.value_or(settings_.allow_port_forwarding.has_value());
  if (!shown.enabled) return;

  const auto numbers = transformed(state_.units, &Unit::number);
  // If two forwards want one port, the later one has it.
  std::map<uint16_t, PortForward> by_port;
  for (const PortForward& forward : port_forwards(settings_, numbers))
    by_port[forward.port] = forward;
  for (const auto& [port, forward] : by_port) add_port(forward, outer, report);
  if (outer != nullptr) return;
  report.layout_warnings.push_back(warn.no_external_link(
      {}, name.empty() ? "default route to choose a link by" : "link named " + name));
}

void Forwarding::add_port(const PortForward& forward, const KernelLink* outer,
                          Report& report) const {
  const Unit* unit = find_sorted(state_.units, &Unit::number, forward.unit);
  if (unit == nullptr) return;
  const bool is_bmc = forward.service == api::Service::bmc;
  const std::optional<Part>& part = is_bmc ? unit->bmc : unit->gateway;
  const Device* device = device_of(part, state_.devices);
  if (device == nullptr || device->is_ambiguous()) return;

  const Endpoint target{device->presence.address, forward.target_port};
  const std::string* failure = find_value(failures_, forward.port);
  report.forwarding.routes[forward.port] = {unit->number, target, part->mac};
  api::Port& port = report.status.forwarding.ports.emplace_back(
      api::Port{forward.port, unit->number, forward.service, target});
  port.listening = outer != nullptr && failure == nullptr;
  if (!port.listening)
    port.failure = failure != nullptr ? *failure : "this host has no link to the outside";
  if (outer != nullptr && !outer->addresses.empty()) {
    port.url = fmt::format("{}://{}:{}", is_bmc ? "https" : "http",
                           outer->addresses.front().address, forward.port);
  }
  if (failure == nullptr) return;
  report.layout_warnings.push_back(
      warn.port_in_use({.number = forward.port}, *failure, forward.port,
                       is_bmc ? ", or set another \"forward_base_port\"" : ""));
}

}  // namespace gcipu
