#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/enums.hpp"
#include "common/net/address.hpp"
#include "common/settings/settings.hpp"

namespace gcipu {

using api::HostRole;
using api::LinkRole;

struct LinkPlan {
  std::string name;
  LinkRole role = LinkRole::rdma;
  /// The host's addresses. Each one's prefix is a slice that machines lease from.
  std::vector<Prefix> addresses;
  std::optional<int> mtu;

  bool operator==(const LinkPlan&) const = default;
};
BOOST_DESCRIBE_STRUCT(LinkPlan, (), (name, role, addresses, mtu))

struct Plan {
  Prefix subnet;
  /// The management link is first, then the RDMA links in natural order. A new state has none.
  std::vector<LinkPlan> links;
  api::FabricKind fabric{};
  /// An observer applies none of the plan, and serves the links as it finds them.
  HostRole role{};

  bool is_switched() const { return fabric == api::FabricKind::switched; }
  const LinkPlan* find(const std::string& name) const;
  const LinkPlan& management() const { return links.front(); }
  std::vector<std::string> rdma_links() const;
  bool operator==(const Plan&) const = default;
};
BOOST_DESCRIBE_STRUCT(Plan, (), (subnet, links, fabric, role))

/// Whether make_plan could have given this host address to an RDMA link.
bool is_rdma_slice(const Prefix& address, const Prefix& subnet);

/// The address that a slice's one machine takes: the lowest that is not the host's.
Ipv4 machine_address(const Prefix& slice);

/// Links keep the slices that they have in `previous` wherever that is possible.
Plan make_plan(const Settings& settings, const Plan& previous);

/// Describes each difference that would move an address or an MTU on one of the `working` links.
std::vector<std::string> disruptions(const Plan& active, const Plan& wanted,
                                     const std::set<std::string>& working);

/// Returns the plan as a table for people to read.
std::string describe(const Plan& plan, const Settings& settings);

}  // namespace gcipu
