// The look at V-IPU that the doctor and a dry run share.

#include "common/files/peek.hpp"
#include "common/settings/racks.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/install/vipu_work.hpp"

namespace gcipu {
namespace {

/// Returns an empty string if the host's one file is that of a partition which is there and active.
std::string fault_of_file(Gateway& controller, const std::vector<PartitionRow>& partitions,
                          const std::string& name) {
  if (partitions.empty()) return "the controller has no partition";
  const std::string path = fmt::format("{}/{}", partition_folder, name);
  const Json on_host = devices_in(peek(path));
  for (const PartitionRow& partition : partitions) {
    if (!partition.is_active()) continue;
    if (devices_in(controller.partition_file(partition.name).finished.out) == on_host) return {};
  }
  if (std::ranges::none_of(partitions, &PartitionRow::is_active)) return "no partition is active";
  return printable(path, 400) + " does not list the IPUs of any partition, in its order";
}

std::string fault_of_records(const Rack& rack, Gateway& controller,
                             const std::vector<Gateway>& gateways) {
  if (!controller.controller.active) return "the controller is not running on " + controller.name;
  const VipuRecords records = controller.records();
  if (records.clusters.empty()) return "the controller has no cluster";
  const Words files = partition_files();
  // Without a file, partitions come and go with a scheduler's jobs.
  if (files.size() != 1) return {};
  if (!is_switched(rack.status())) {
    if (have_machines_changed(rack.status()))
      return "the machines or their addresses have changed since the cluster was made";
    std::string mismatch = find_mismatch(records, transformed(gateways, &Gateway::address),
                                         disabled_gateways(rack.status()));
    // With partitions of their own, others may have arranged the pod to suit themselves.
    const auto is_own = [](const PartitionRow& row) { return row.name == own_partition; };
    if (std::ranges::all_of(records.partitions, is_own)) {
      if (!mismatch.empty()) return mismatch;
      const std::string size = shown(own_partition_size(rack.status()));
      if (!records.partitions.empty() && shown(records.partitions[0].size) != size)
        return fmt::format("the partition {} does not have {} IPUs", own_partition, size);
    }
  }
  return fault_of_file(controller, records.partitions, files.front());
}

}  // namespace

Words survey_vipu(const Rack& rack) {
  std::vector<Gateway> gateways = find_gateways(rack);
  Gateway controller = find_controller(rack);
  Words faults;
  std::vector<int> others;
  for (const Gateway& gateway : gateways) {
    if (gateway.controller.active && gateway.unit != controller.unit)
      others.push_back(gateway.unit.value());
  }
  if (!others.empty()) {
    faults.push_back(fmt::format("a controller also runs on {}, and only that on {} should",
                                 name_units(others), controller.name));
  }
  if (std::string fault = fault_of_records(rack, controller, gateways); !fault.empty())
    faults.push_back(std::move(fault));
  return faults;
}

void foresee_pod(Session& session) {
  const SetupOptions& options = session.options;
  if (options.vipu.rebuild) {
    session.announce({{"make the V-IPU agents, cluster and partition anew"}});
    if (!partition_files().empty())
      session.require_consent("set V-IPU up anew", {"the partition is removed"});
  }
  if (options.vipu.no_partition && !exists(no_partition_path)) {
    session.announce(
        {{fmt::format("leave the pod free of our partition, and write {}", client_settings_path)}});
    if (!partition_files().empty())
      session.require_consent("remove the partition p", {"the partition p is removed"});
  }
  if (const auto status = daemon_status()) {
    describe_to_schedulers(session);
    if (status->fabric == api::FabricKind::none) return;
  }
  if (!daemon_status() || access(default_credentials_path, R_OK) != 0) {
    return session.console.say(
        "A dry run ends here, since it takes the daemon and the passwords to look at the "
        "machines.");
  }
  call_daemon(api::ReadBmcs{});
  const Rack rack(session.site);
  const api::Status& status = rack.status();
  if (!status.warnings.empty()) session.console.show(warnings_view(status.warnings));
  session.result["warnings"] = encode(status.warnings);
  const bool can_look = rack.credentials().shared.gateway && !status.maintenance &&
                        status.role != api::HostRole::observer &&
                        (is_switched(status) || are_units_ready(status));
  if (!can_look) {
    session.console.say("V-IPU cannot be looked at now.");
  } else if (!options.vipu.skip && !options.vipu.rebuild) {
    Words faults = survey_vipu(rack);
    // A switched pod's cluster of someone else's making is never given a partition.
    if (faults.empty() && !leaves_pod_free(options.vipu) && partition_files().empty() &&
        (!is_switched(status) || exists(own_cluster_path)) &&
        find_controller(rack).partitions().empty())
      faults.emplace_back("the controller has no partition");
    if (faults.empty()) session.console.say("V-IPU is set up already.");
    session.announce(transformed(
        faults, [](const std::string& fault) { return Change{"set V-IPU up, since " + fault}; }));
  }
  session.console.say("`rack_tool upgrade --dry-run` shows what would be upgraded.");
}

}  // namespace gcipu
