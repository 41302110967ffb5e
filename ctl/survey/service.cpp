#include "ctl/survey/service.hpp"

#include "common/containers.hpp"
#include "common/host/link_use.hpp"
#include "common/names.hpp"
#include "ctl/client/client.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {

bool has_systemd() { return exists("/run/systemd/system"); }

bool has_vendor_unit() {
  const std::string unit = peek(vendor_unit_path);
  return !unit.empty() && unit.find("gc-ipu-networkd") == std::string::npos;
}

bool service_is(const std::string& state) {
  return run({{"systemctl", "is-" + state, service_unit}}).succeeded();
}

std::optional<Json> daemon_status() { return status_from(*socket_client(default_socket_path)); }

Json call_daemon(const std::string& method, const Json& parameters) {
  return socket_client(default_socket_path)->call(method, parameters);
}

CheckedPlan check_plan(const std::string& settings_text) {
  const Finished checked = run({{own_program("gc-ipu-networkd"), "--check", "--json", "--config",
                                 "/dev/stdin", "--credentials", ""},
                                settings_text});
  const Json reply = parse_json(checked.out).value_or(Json());
  if (!checked.succeeded()) {
    const Json& error = member(reply, "error");
    throw Error(ErrorKind::bad_settings,
                error.is_null() ? checked.err : string_member(error, "message"),
                string_member(error, "fix"));
  }
  CheckedPlan plan{.disruptions = member(reply, "disruptions").get<std::vector<std::string>>()};
  for (const Json& link : member(reply, "links")) {
    for (const Json& address : member(link, "addresses")) {
      plan.addresses[string_member(link, "name")].push_back(
          Prefix::parse(address.get<std::string>()).value());
    }
  }
  return plan;
}

std::vector<uint16_t> forwarded_ports(const Settings& settings, const std::optional<Json>& status) {
  std::vector<uint16_t> ports;
  const auto add = [&](int unit) {
    ports.push_back(static_cast<uint16_t>(settings.forward_base_port + unit - 1));
  };
  if (status) {
    for (const Json& unit : member(*status, "units")) add(member(unit, "unit").get<int>());
  } else {
    for (int unit = 1; unit <= std::ssize(settings.rnic); ++unit) add(unit);
  }
  append(ports, std::array{gateway_web_port, gateway_envoy_port});
  return ports;
}

std::string external_link(const Settings& settings, const KernelView& kernel) {
  const KernelLink* uplink = default_route_link(kernel);
  return settings.ext_net_if.empty() && uplink != nullptr ? uplink->name : settings.ext_net_if;
}

std::vector<std::string> pod_links(const Settings& settings) {
  std::vector<std::string> links{settings.mgmt};
  append(links, settings.rnic);
  return links;
}

}  // namespace gcipu
