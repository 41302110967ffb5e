#include "daemon/plan/link_review.hpp"

#include <algorithm>
#include <array>

#include "common/containers.hpp"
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

bool carries_any(const KernelLink& device, const std::vector<Prefix>& addresses) {
  return std::ranges::any_of(addresses,
                             [&](const Prefix& a) { return contains(device.addresses, a); });
}

class Reviewer {
 public:
  Reviewer(const WantedLinks& wanted, const std::set<Ipv4>& serving, const KernelView& kernel)
      : wanted_(wanted),
        serving_(serving),
        kernel_(kernel),
        devices_(match_devices(wanted, kernel)) {
    for (const auto& [name, device] : devices_) {
      if (carries_any(*device, our_addresses(wanted, name))) addressed_.insert(device->index);
    }
  }

  LinkReview run() && {
    for (const LinkPlan& plan : wanted_.plan.links) review_.links.push_back(review(plan));
    for (const RetiringAddress& old : wanted_.retiring) retire(old);
    return std::move(review_);
  }

 private:
  LinkStatus review(const LinkPlan& plan) {
    if (!devices_.contains(plan.name)) {
      warn("link-missing", plan, fmt::format("this host has no link named {}", plan.name),
           "check the name against `ip link`, correct the settings and run `gcctl reload`");
      return {plan, LinkState::missing, {}};
    }
    const KernelLink& device = *devices_.at(plan.name);
    if (device.name != plan.name) {
      warn(
          "link-renamed", plan,
          fmt::format("{} is now called {}, and is served under that name", plan.name, device.name),
          "put the new name in the settings and run `gcctl reload`; no address moves");
    }
    if (!may_use(plan, device) || !may_route(plan, device)) {
      return {plan, LinkState::refused, device};
    }
    list_differences(plan, device);
    return {plan, device.up && device.carrier ? LinkState::up : LinkState::no_carrier, device};
  }

  bool may_use(const LinkPlan& plan, const KernelLink& device) {
    const LinkUse use = find_other_use(device, our_addresses(wanted_, plan.name), kernel_);
    if (use.reason.empty()) return true;
    // A link that is already ours may carry a job, and a second address is no cause to drop it.
    const bool is_ours = addressed_.contains(device.index) &&
                         (!use.is_uplink || wanted_.hardware.contains(plan.name));
    if (is_ours && !use.is_exclusive) {
      warn("link-shared", plan, fmt::format("{} {}", device.name, use.reason),
           "remove that before the host next starts: the link would then be refused");
      return true;
    }
    warn("link-refused", plan, fmt::format("{} is left alone: it {}", device.name, use.reason),
         "if this is the wrong link, correct the settings and run `gcctl reload`; otherwise " +
             use.release);
    return false;
  }

  bool may_route(const LinkPlan& plan, const KernelLink& device) {
    for (const Prefix& slice : plan.addresses) {
      const auto route = find_overlap(slice, addressed_, kernel_);
      if (!route) continue;
      // Our route would take that traffic, and it may be the admin's own connection. A slice that
      // machines already use has shown that it is not.
      const bool in_use = contains(device.addresses, slice) || serving_.contains(slice.address);
      warn("route-overlap", plan,
           fmt::format("{} {} {} overlaps {}", device.name,
                       in_use ? "is served, but its slice" : "is left alone: its slice",
                       slice.network(), *route),
           "set a \"subnet\" that this host does not route, or remove that route");
      if (!in_use) return false;
    }
    return true;
  }

  void list_differences(const LinkPlan& plan, const KernelLink& device) {
    auto& changes = review_.changes;
    if (plan.mtu && *plan.mtu != device.mtu) {
      changes.push_back({Kind::set_mtu, plan.name, device.index, {}, *plan.mtu});
    }
    std::vector<Prefix> addresses = plan.addresses;
    for (const RetiringAddress& old : wanted_.retiring) {
      if (old.link == plan.name && old.needed) addresses.push_back(old.address);
    }
    for (const Prefix& address : addresses) {
      if (contains(device.addresses, address)) continue;
      changes.push_back({Kind::add_address, plan.name, device.index, address});
    }
    if (!device.up) changes.push_back({Kind::set_up, plan.name, device.index, {}});
  }

  void retire(const RetiringAddress& old) {
    const auto* device = find_value(devices_, old.link);
    // A link that was always refused has no address of ours, whatever its plan said.
    if (!wanted_.hardware.contains(old.link)) return;
    if (old.needed || device == nullptr || !contains((*device)->addresses, old.address)) return;
    review_.changes.push_back({Kind::remove_address, old.link, (*device)->index, old.address});
  }

  void warn(const char* code, const LinkPlan& plan, std::string message, std::string fix) {
    review_.warnings.push_back({code, plan.name, std::move(message), std::move(fix)});
  }

  const WantedLinks& wanted_;
  const std::set<Ipv4>& serving_;
  const KernelView& kernel_;
  std::map<std::string, const KernelLink*> devices_;
  std::set<int> addressed_;
  LinkReview review_;
};

}  // namespace

const char* name_of(LinkState state) {
  return std::array{"missing", "refused", "no-carrier", "up"}.at(static_cast<size_t>(state));
}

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

std::map<std::string, const KernelLink*> match_devices(const WantedLinks& wanted,
                                                       const KernelView& kernel) {
  std::set<std::string> names;
  for (const LinkPlan& link : wanted.plan.links) names.insert(link.name);
  for (const RetiringAddress& old : wanted.retiring) names.insert(old.link);

  std::map<std::string, const KernelLink*> devices;
  std::set<int> taken;
  const auto match_by = [&](const auto& matches) {
    for (const std::string& name : names) {
      if (devices.contains(name)) continue;
      const Hardware* remembered = find_value(wanted.hardware, name);
      const Hardware known = remembered != nullptr ? *remembered : Hardware{};
      const auto fits = [&](const KernelLink& device) {
        return !taken.contains(device.index) && matches(name, known, device);
      };
      if (std::ranges::count_if(kernel.links, fits) != 1) continue;
      devices[name] = find_where(kernel.links, fits);
      taken.insert(devices[name]->index);
    }
  };
  // The MAC comes before the name, because a rename can give our old name to the uplink. The
  // driver is compared because a bridge or a bond borrows the MAC of its port.
  match_by([](const std::string&, const Hardware& known, const KernelLink& device) {
    return known.mac && known.mac == device.hardware.mac && known.driver == device.hardware.driver;
  });
  match_by([](const std::string& name, const Hardware&, const KernelLink& device) {
    return name == device.name;
  });
  match_by([](const std::string&, const Hardware& known, const KernelLink& device) {
    return !known.bus.empty() && known.bus == device.hardware.bus;
  });
  return devices;
}

LinkReview review_links(const WantedLinks& wanted, const std::set<Ipv4>& serving,
                        const KernelView& kernel) {
  return Reviewer(wanted, serving, kernel).run();
}

Plan plan_in_place(const Settings& settings, const KernelView& kernel) {
  Plan found{.subnet = settings.subnet};
  for (LinkPlan link : make_plan(settings, {}).links) {
    const KernelLink* device = kernel.find(link.name);
    if (device == nullptr) continue;
    if (link.mtu != device->mtu) link.mtu.reset();
    if (!carries_any(*device, link.addresses)) {
      if (link.role != LinkRole::rdma || settings.slices.contains(link.name)) continue;
      const Prefix* slice = find_where(
          device->addresses, [&](const Prefix& a) { return is_rdma_slice(a, settings.subnet); });
      if (slice == nullptr) continue;
      link.addresses = {*slice};
    }
    found.links.push_back(link);
  }
  return found;
}

}  // namespace gcipu
