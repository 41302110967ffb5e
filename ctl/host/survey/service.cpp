#include "ctl/host/survey/service.hpp"

#include <numeric>

#include "common/files/peek.hpp"
#include "common/host/link_use.hpp"
#include "ctl/base/system/process.hpp"

namespace gcipu {
namespace {

/// What `gc-ipu-networkd --check --json` prints, as far as the tools need it.
struct CheckReply {
  struct Link {
    std::string name;
    std::vector<Prefix> addresses;
  };

  std::vector<Link> links;
  std::vector<std::string> disruptions;
  std::optional<api::Failure> error;
};
BOOST_DESCRIBE_STRUCT(CheckReply::Link, (), (name, addresses))
BOOST_DESCRIBE_STRUCT(CheckReply, (), (links, disruptions, error))

}  // namespace

bool has_systemd() { return exists("/run/systemd/system"); }

bool has_vendor_unit() {
  const std::string unit = peek(vendor_unit_path);
  return !unit.empty() && unit.find("gc-ipu-networkd") == std::string::npos;
}

bool service_is(const std::string& state, const std::string& unit) {
  return run({{"systemctl", "is-" + state, unit}}).succeeded();
}

std::optional<api::Status> daemon_status() {
  return status_from(*socket_client(default_socket_path));
}

CheckedPlan check_plan(const std::string& settings_text) {
  const Finished checked = run({{own_program("gc-ipu-networkd"), "--check", "--json", "--config",
                                 "/dev/stdin", "--credentials", ""},
                                settings_text});
  const auto reply = decode<CheckReply>(parse_json(checked.out).value_or(Json()));
  if (!checked.succeeded()) {
    const api::Failure failure = reply.error.value_or(api::Failure{checked.err});
    throw Error(ErrorKind::bad_settings, failure.message, failure.fix);
  }
  CheckedPlan plan{.disruptions = reply.disruptions};
  for (const CheckReply::Link& link : reply.links) plan.addresses[link.name] = link.addresses;
  return plan;
}

std::vector<uint16_t> forwarded_ports(const Settings& settings,
                                      const std::optional<api::Status>& status) {
  std::vector<int> units(static_cast<size_t>(settings.unit_count()));
  std::iota(units.begin(), units.end(), 1);
  if (status) units = transformed(status->units, &api::Unit::unit);
  return transformed(port_forwards(settings, units), &PortForward::port);
}

std::string external_link(const Settings& settings, const KernelView& kernel) {
  const KernelLink* uplink = default_route_link(kernel);
  return settings.ext_net_if.empty() && uplink != nullptr ? uplink->name : settings.ext_net_if;
}

std::vector<std::string> pod_links(const Settings& settings) {
  if (!settings.has_pod()) return {};
  std::vector<std::string> links{settings.mgmt};
  append(links, settings.rnic);
  return links;
}

}  // namespace gcipu
