// The look at V-IPU that the doctor and a dry run share.

#include "common/peek.hpp"
#include "common/racks.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/setup/vipu_work.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// The IPUs in the order in which Poplar numbers them.
Json devices_in(const std::string& file) {
  const Json parsed = parse_json(file).value_or(Json());
  Json devices = Json::array();
  for (const Json& device : member(parsed, "devices"))
    devices.push_back(Json::array({member(device, "ip"), member(device, "device_id")}));
  return devices;
}

/// Returns an empty string if the host's one file is that of a partition which is there and active.
std::string fault_of_file(Gateway& controller, const std::vector<Row>& partitions,
                          const std::string& name) {
  constexpr size_t most_fetched = 16;
  if (partitions.empty()) return "the controller has no partition";
  if (partitions.size() > most_fetched) return {};
  const std::string path = fmt::format("{}/{}", partition_folder, name);
  const Json on_host = devices_in(peek(path));
  for (const Row& partition : partitions) {
    if (!is_active(partition)) continue;
    if (devices_in(
            controller.ask("get_partition_file", {{"name", partition.at("name")}}).finished.out) ==
        on_host)
      return {};
  }
  if (std::ranges::none_of(partitions, is_active)) return "no partition is active";
  return printable(path, 400) + " does not list the IPUs of any partition, in its order";
}

std::string fault_of_records(const Rack& rack, Gateway& controller,
                             const std::vector<Gateway>& gateways) {
  if (!controller.controller.active) return "the controller is not running on " + controller.name;
  const VipuRecords records{controller.agents(), controller.clusters(), controller.partitions()};
  if (records.clusters.empty()) return "the controller has no cluster";
  const Words files = partition_files();
  // Without a file, partitions come and go with a scheduler's jobs.
  if (files.size() != 1) return {};
  if (!is_switched(rack.status())) {
    const auto members = filtered(rack.status().units, std::not_fn(is_disabled));
    if (exists(machines_path) && peek(machines_path) != list_machines(members))
      return "the machines or their addresses have changed since the cluster was made";
    std::string mismatch = find_mismatch(records, transformed(gateways, &Gateway::address));
    if (!mismatch.empty()) return mismatch;
  }
  return fault_of_file(controller, records.partitions, files.front());
}

}  // namespace

Words survey_vipu(const Rack& rack) {
  std::vector<Gateway> gateways = find_gateways(rack);
  Gateway controller =
      is_switched(rack.status()) ? find_controller(rack) : master_of(gateways, rack);
  Words faults;
  std::vector<int> others;
  for (const Gateway& gateway : gateways) {
    if (gateway.controller.active && gateway.unit != controller.unit)
      others.push_back(gateway.unit.value());
  }
  if (!others.empty()) {
    faults.push_back(fmt::format("a controller also runs on {} {}, and only that on {} should",
                                 others.size() == 1 ? "unit" : "units", as_ranges(others),
                                 controller.name));
  }
  if (std::string fault = fault_of_records(rack, controller, gateways); !fault.empty())
    faults.push_back(std::move(fault));
  return faults;
}

void foresee_pod(Session& session) {
  const SetupOptions& options = session.options;
  if (options.rebuild_vipu) {
    session.announce({{"make the V-IPU agents, cluster and partition anew"}});
    if (!partition_files().empty()) session.require_consent({"the partition is removed"});
  }
  if (!daemon_status() || access(default_credentials_path, R_OK) != 0) {
    return session.console.say(
        "A dry run ends here, since it takes the daemon and the passwords to look at the "
        "machines.");
  }
  call_daemon(api::ReadBmcs{});
  const Credentials credentials = load_credentials(default_credentials_path);
  const Rack rack(default_socket_path, credentials);
  const api::Status& status = rack.status();
  if (!status.warnings.empty()) session.console.show(warnings_view(status.warnings));
  session.result["warnings"] = encode(status.warnings);
  const bool can_look = credentials.shared.gateway && !status.maintenance &&
                        status.role != api::HostRole::observer &&
                        (is_switched(status) || is_ready(status));
  if (!can_look) {
    session.console.say("V-IPU cannot be looked at now.");
  } else if (!options.skip_vipu && !options.rebuild_vipu) {
    const Words faults = survey_vipu(rack);
    if (faults.empty()) session.console.say("V-IPU is set up already.");
    session.announce(transformed(
        faults, [](const std::string& fault) { return Change{"set V-IPU up, since " + fault}; }));
  }
  session.console.say("`rack_tool upgrade --dry-run` shows what would be upgraded.");
}

}  // namespace gcipu
