#pragma once

#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/answers.hpp"
#include "ctl/vipu/controller.hpp"

// The install's decisions. These functions neither look at the host nor change it, and each is
// defined beside the step that uses it.
namespace gcipu {

/// What the host step finds out once it has the answers.
struct HostFacts {
  CheckedPlan checked;
  /// The network managers' files that do not yet leave the pod's links alone.
  std::vector<ManagerFile> manager_files;
  bool networkd_must_restart = false;
  /// A user who has yet to join the admin group, or empty.
  std::string new_admin;
  bool has_vendor_unit = false;
  bool is_enabled = false;
  bool has_state_file = false;
  bool has_partition_file = false;
  size_t nat_rules = 0;
  /// What would change for the clients of a DHCP server that is taken over.
  Words takeover_moves;
};

/// The links that no network manager is to touch. The site keeps a switched pod's link, if it has
/// set that link up in any way.
Words links_to_release(const Host& host, const Settings& settings);
/// The changes refer to the three arguments, which must outlive them.
Changes plan_host(const Host& host, const Answers& answers, const HostFacts& facts);
/// The effects of those changes that would stop a running job.
Words host_disruptions(const Host& host, const Settings& settings, const HostFacts& facts);

/// The traffic that the firewall must let in. `ports` are forwarded from the link `outside`.
std::vector<Inbound> pod_traffic(const Settings& settings, const std::string& outside,
                                 const std::vector<uint16_t>& ports);

/// Whether enough parts answer for all the units, even if it is not yet known which is in which.
bool all_parts_answer(const api::Status& status);

/// How many BMCs and gateways answer, whether or not they have a unit.
size_t count_answering(const api::Status& status);
/// Returns the unit of the free slot that the admin's answer names, or throws Error.
int read_slot(std::string answer, const api::Status& status);

/// Says why the records do not suit a pod whose gateways have these addresses. It is empty if they
/// do, or if they only lack the later steps. The gateways at `disabled` may have agents or not.
std::string find_mismatch(const VipuRecords& records, const Words& gateways,
                          const Words& disabled = {});

}  // namespace gcipu
