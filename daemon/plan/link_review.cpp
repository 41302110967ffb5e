#include "daemon/plan/link_review.hpp"

#include <algorithm>

#include "common/api/warning_table.hpp"
#include "common/base/containers.hpp"
#include "common/host/link_use.hpp"

namespace gcipu {
namespace {

using Kind = LinkChange::Kind;

std::vector<Prefix> our_addresses(const WantedLinks& wanted, const std::string& name) {
  const LinkPlan* link = wanted.plan.find(name);
  std::vector<Prefix> addresses = link != nullptr ? link->addresses : std::vector<Prefix>();
  for (const RetiringAddress& old : wanted.retiring) {
    if (old.link == name) addresses.push_back(old.address);
  }
  return addresses;
}

bool carries_any(const KernelLink& nic, const std::vector<Prefix>& addresses) {
  return std::ranges::any_of(addresses,
                             [&](const Prefix& a) { return contains(nic.addresses, a); });
}

class Reviewer {
 public:
  Reviewer(const WantedLinks& wanted, const std::set<Ipv4>& serving, const KernelView& kernel)
      : wanted_(wanted), serving_(serving), kernel_(kernel), nics_(match_nics(wanted, kernel)) {
    for (const auto& [name, nic] : nics_) {
      if (carries_any(*nic, our_addresses(wanted, name))) addressed_.insert(nic->index);
      // A shared link may have the site's own addresses and routes in the pod's networks.
      if (wanted.plan.is_switched()) shared_.insert(nic->index);
    }
  }

  LinkReview run() && {
    for (const LinkPlan& plan : wanted_.plan.links) review_.links.push_back(review(plan));
    for (const RetiringAddress& old : wanted_.retiring) retire(old);
    return std::move(review_);
  }

 private:
  LinkStatus review(const LinkPlan& plan) {
    if (!nics_.contains(plan.name)) {
      add(warn.link_missing({plan.name}, plan.name));
      return {plan, LinkState::missing, {}};
    }
    const KernelLink& nic = *nics_.at(plan.name);
    if (nic.name != plan.name) add(warn.link_renamed({plan.name}, plan.name, nic.name));
    if (wanted_.plan.role == HostRole::observer) return observe(plan, nic);
    if (!may_use(plan, nic) || !may_route(plan, nic)) return {plan, LinkState::refused, nic};
    list_differences(plan, nic);
    return {plan, nic.up && nic.carrier ? LinkState::up : LinkState::no_carrier, nic};
  }

  LinkStatus observe(LinkPlan plan, const KernelLink& nic) {
    const auto addresses = filtered(nic.addresses, [](const Prefix& address) {
      return address.contains_host(address.address) && !ipv4_link_local.contains(address.address);
    });
    if (!nic.up || addresses.empty()) {
      add(warn.link_unaddressed({plan.name}, nic.name, nic.up ? "has no address" : "is down"));
      return {plan, LinkState::refused, nic};
    }
    plan.addresses = addresses;
    return {plan, nic.carrier ? LinkState::up : LinkState::no_carrier, nic};
  }

  bool may_use(const LinkPlan& plan, const KernelLink& nic) {
    const LinkUse use = find_other_use(nic, our_addresses(wanted_, plan.name), kernel_);
    if (use.reason.empty()) return true;
    if (wanted_.plan.is_switched() && can_be_shared(use, addressed_.contains(nic.index)))
      return true;
    // A link that is already ours may carry a job, and a second address is no cause to drop it.
    const bool is_ours =
        addressed_.contains(nic.index) && (!use.is_uplink || wanted_.hardware.contains(plan.name));
    if (is_ours && !use.is_exclusive) {
      add(warn.link_shared({plan.name}, nic.name, use.reason));
      return true;
    }
    add(warn.link_refused({plan.name}, nic.name, use.reason, use.release));
    return false;
  }

  bool may_route(const LinkPlan& plan, const KernelLink& nic) {
    for (const Prefix& slice : plan.addresses) {
      const auto route = find_overlap(slice, shared_.empty() ? addressed_ : shared_, kernel_);
      if (!route) continue;
      // Our route would take that traffic, and it may be the admin's own connection. A slice that
      // machines already use has shown that it is not.
      const bool in_use = contains(nic.addresses, slice) || serving_.contains(slice.address);
      const auto& row = in_use ? warn.served_route_overlap : warn.route_overlap;
      add(row({plan.name}, nic.name, slice.network(), *route));
      if (!in_use) return false;
    }
    return true;
  }

  void list_differences(const LinkPlan& plan, const KernelLink& nic) {
    auto& changes = review_.changes;
    if (plan.mtu && *plan.mtu != nic.mtu)
      changes.push_back({Kind::set_mtu, plan.name, nic.index, {}, *plan.mtu});
    std::vector<Prefix> addresses = plan.addresses;
    for (const RetiringAddress& old : wanted_.retiring) {
      if (old.link == plan.name && old.needed) addresses.push_back(old.address);
    }
    for (const Prefix& address : addresses) {
      if (contains(nic.addresses, address)) continue;
      changes.push_back({Kind::add_address, plan.name, nic.index, address});
    }
    if (!nic.up) changes.push_back({Kind::set_up, plan.name, nic.index, {}});
  }

  void retire(const RetiringAddress& old) {
    const auto* nic = find_value(nics_, old.link);
    // A link that was always refused has no address of ours, whatever its plan said.
    if (!wanted_.hardware.contains(old.link)) return;
    if (old.needed || nic == nullptr || !contains((*nic)->addresses, old.address)) return;
    review_.changes.push_back({Kind::remove_address, old.link, (*nic)->index, old.address});
  }

  void add(Warning warning) { review_.warnings.push_back(std::move(warning)); }

  const WantedLinks& wanted_;
  const std::set<Ipv4>& serving_;
  const KernelView& kernel_;
  std::map<std::string, const KernelLink*> nics_;
  std::set<int> addressed_;
  std::set<int> shared_;
  LinkReview review_;
};

}  // namespace

std::string LinkChange::describe() const {
  switch (kind) {
    case Kind::set_mtu:
      return fmt::format("set the MTU of {} to {}", link, mtu);
    case Kind::add_address:
      return fmt::format("add {} to {}", address, link);
    case Kind::set_up:
      return fmt::format("bring {} up", link);
    case Kind::remove_address:
      break;
  }
  return fmt::format("remove {} from {}", address, link);
}

std::map<std::string, const KernelLink*> match_nics(const WantedLinks& wanted,
                                                    const KernelView& kernel) {
  std::set<std::string> names;
  for (const LinkPlan& link : wanted.plan.links) names.insert(link.name);
  for (const RetiringAddress& old : wanted.retiring) names.insert(old.link);

  std::map<std::string, const KernelLink*> nics;
  std::set<int> taken;
  const auto match_by = [&](const auto& matches) {
    for (const std::string& name : names) {
      if (nics.contains(name)) continue;
      const Hardware known = value_or_empty(wanted.hardware, name);
      const auto fits = [&](const KernelLink& nic) {
        return !taken.contains(nic.index) && matches(name, known, nic);
      };
      if (std::ranges::count_if(kernel.links, fits) != 1) continue;
      nics[name] = find_where(kernel.links, fits);
      taken.insert(nics[name]->index);
    }
  };
  // The MAC comes before the name, because a rename can give our old name to the uplink. The
  // driver is compared because a bridge or a bond borrows the MAC of its port.
  match_by([](const std::string&, const Hardware& known, const KernelLink& nic) {
    return known.mac && known.mac == nic.hardware.mac && known.driver == nic.hardware.driver;
  });
  match_by([](const std::string& name, const Hardware&, const KernelLink& nic) {
    return name == nic.name;
  });
  match_by([](const std::string&, const Hardware& known, const KernelLink& nic) {
    return !known.bus.empty() && known.bus == nic.hardware.bus;
  });
  return nics;
}

LinkReview review_links(const WantedLinks& wanted, const std::set<Ipv4>& serving,
                        const KernelView& kernel) {
  return Reviewer(wanted, serving, kernel).run();
}

Plan plan_in_place(const Settings& settings, const KernelView& kernel) {
  Plan found{.subnet = settings.subnet, .fabric = settings.fabric, .role = settings.role};
  for (LinkPlan link : make_plan(settings, {}).links) {
    const KernelLink* nic = kernel.find(link.name);
    if (nic == nullptr) continue;
    if (link.mtu != nic->mtu) link.mtu.reset();
    if (!carries_any(*nic, link.addresses)) {
      if (link.role != LinkRole::rdma || settings.slices.contains(link.name)) continue;
      const Prefix* slice = find_where(
          nic->addresses, [&](const Prefix& a) { return is_rdma_slice(a, settings.subnet); });
      if (slice == nullptr) continue;
      link.addresses = {*slice};
    }
    found.links.push_back(link);
  }
  return found;
}

}  // namespace gcipu
