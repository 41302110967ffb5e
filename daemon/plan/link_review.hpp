#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/api/warning.hpp"
#include "common/host/kernel_view.hpp"
#include "daemon/plan/address_plan.hpp"

// Compares the wanted links with the kernel's, and lists each link's state and the changes to make.
namespace gcipu {

/// A host address from an earlier plan. It stays until no machine renews through it.
struct RetiringAddress {
  std::string link;
  Prefix address;
  bool needed = true;

  bool operator==(const RetiringAddress&) const = default;
};
BOOST_DESCRIBE_STRUCT(RetiringAddress, (), (link, address))

struct WantedLinks {
  Plan plan;
  /// What each name meant when it was last seen, so that a renamed NIC is followed.
  std::map<std::string, Hardware> hardware;
  std::vector<RetiringAddress> retiring;
};

using api::LinkState;

struct LinkStatus {
  LinkPlan plan;
  LinkState state = LinkState::missing;
  /// Its name differs from the plan's after a rename. It is empty for a missing link.
  KernelLink nic;

  bool is_ours() const { return state == LinkState::no_carrier || state == LinkState::up; }
  const std::string& shown_name() const { return nic.name.empty() ? plan.name : nic.name; }
};

struct LinkChange {
  enum class Kind { set_mtu, add_address, set_up, remove_address };

  Kind kind;
  std::string link;
  int index = 0;
  Prefix address;
  int mtu = 0;

  /// Returns a phrase such as "add 10.44.44.1/25 to eno1".
  std::string describe() const;
};

struct LinkReview {
  std::vector<LinkStatus> links;
  std::vector<LinkChange> changes;
  Warnings warnings;
};

/// Finds the NIC behind each link that is planned or has a retiring address, if it exists.
std::map<std::string, const KernelLink*> match_nics(const WantedLinks& wanted,
                                                    const KernelView& kernel);

/// `serving` are the host addresses from which machines hold leases.
LinkReview review_links(const WantedLinks& wanted, const std::set<Ipv4>& serving,
                        const KernelView& kernel);

/// Finds the links that already carry an address that fits the settings.
Plan plan_in_place(const Settings& settings, const KernelView& kernel);

}  // namespace gcipu
