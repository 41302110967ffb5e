#include "daemon/plan/address_plan.hpp"

#include <algorithm>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr int widest_slice = 27;

bool is_free(const Plan& plan, const Prefix& slice) {
  return std::ranges::none_of(plan.links, [&](const LinkPlan& link) {
    return std::ranges::any_of(link.addresses, [&](const Prefix& p) { return p.overlaps(slice); });
  });
}

void keep_slices(Plan& plan, const Plan& previous, int at_least_length) {
  for (LinkPlan& link : plan.links) {
    const LinkPlan* before = previous.find(link.name);
    if (!link.addresses.empty() || before == nullptr || before->addresses.size() != 1) continue;
    Prefix slice = before->addresses.front();
    if (!is_rdma_slice(slice, plan.subnet)) continue;
    slice.length = std::max(slice.length, at_least_length);
    if (is_free(plan, slice)) link.addresses = {slice};
  }
}

bool give_out_slices(Plan& plan, int length) {
  const Prefix half = rdma_half(plan.subnet);
  Prefix next{half.first() + 1, length};
  for (LinkPlan& link : plan.links) {
    while (link.addresses.empty()) {
      if (!half.contains(next.address)) return false;
      if (is_free(plan, next)) link.addresses = {next};
      next.address = next.address + static_cast<uint32_t>(next.size());
    }
  }
  return true;
}

std::string list_of(const std::vector<Prefix>& addresses) {
  return fmt::format("{}", fmt::join(addresses, ", "));
}

/// Returns a phrase such as "BMCs from 10.1.1.1, newcomers".
std::string parts_within(const Prefix& slice, const AddressScheme& scheme) {
  std::vector<std::string> kinds;
  for (const auto& [role, name] : enumerators<api::Role>) {
    const Ipv4 first = scheme.addresses.at({1, role});
    if (slice.contains(first)) kinds.push_back(fmt::format("{}s from {}", noun_for(role), first));
  }
  if (slice.contains(scheme.newcomers.first))
    kinds.push_back(fmt::format("newcomers {}", scheme.newcomers));
  return kinds.empty() ? "none" : join(kinds);
}

std::string mtu_text(std::optional<int> mtu) { return mtu ? std::to_string(*mtu) : "unset"; }

}  // namespace

const LinkPlan* Plan::find(const std::string& name) const {
  return find_by(links, &LinkPlan::name, name);
}

std::vector<std::string> Plan::rdma_links() const {
  const auto is_rdma = [](const LinkPlan& link) { return link.role == LinkRole::rdma; };
  return transformed(filtered(links, is_rdma), &LinkPlan::name);
}

bool is_rdma_slice(const Prefix& address, const Prefix& subnet) {
  return rdma_half(subnet).contains(address.address) && address.length >= widest_slice &&
         address.length <= narrowest_rdma_slice && address.address == address.first() + 1;
}

Ipv4 machine_address(const Prefix& slice) {
  return slice.first() + (slice.address == slice.first() + 1 ? 2 : 1);
}

Plan make_plan(const Settings& settings, const Plan& previous) {
  Plan given{.subnet = settings.subnet, .fabric = settings.fabric, .role = settings.role};
  if (!settings.has_pod()) return given;
  given.links.push_back({settings.mgmt, LinkRole::management, settings.management_slices(), {}});
  for (const std::string& name : settings.rnic) {
    given.links.push_back(
        {name, LinkRole::rdma, value_or_empty(settings.slices, name), settings.rdma_mtu});
  }

  int widest = widest_slice;
  while (Prefix{{}, widest}.size() * settings.rnic.size() > rdma_half(settings.subnet).size())
    ++widest;
  // Narrowing a slice disturbs its link, so small slices for the new links are tried first.
  for (const bool narrow : {false, true}) {
    for (int length = widest; length <= narrowest_rdma_slice; ++length) {
      Plan plan = given;
      keep_slices(plan, previous, narrow ? length : 0);
      if (give_out_slices(plan, length)) return plan;
    }
  }
  throw Error(ErrorKind::bad_settings,
              fmt::format("\"slices\" leaves no room in {} for the other RDMA links",
                          rdma_half(settings.subnet)),
              "give every link a slice there, or set a larger \"subnet\"");
}

std::vector<std::string> disruptions(const Plan& active, const Plan& wanted,
                                     const std::set<std::string>& working) {
  std::vector<std::string> changes;
  if (active.role == HostRole::observer || working.empty()) return changes;
  if (wanted.role == HostRole::observer) return {"this host stops serving DHCP to the pod"};
  for (const LinkPlan& link : active.links) {
    if (!working.contains(link.name)) continue;
    const LinkPlan* next = wanted.find(link.name);
    if (next == nullptr) {
      changes.push_back(
          fmt::format("{} leaves the pod and loses {}", link.name, list_of(link.addresses)));
      continue;
    }
    const auto stays = [&](const Prefix& address) { return contains(next->addresses, address); };
    if (next->role != link.role || !std::ranges::all_of(link.addresses, stays)) {
      changes.push_back(fmt::format("{} moves from {} to {}", link.name, list_of(link.addresses),
                                    list_of(next->addresses)));
    }
    if (next->mtu != link.mtu) {
      changes.push_back(fmt::format("the MTU of {} goes from {} to {}", link.name,
                                    mtu_text(link.mtu), mtu_text(next->mtu)));
    }
  }
  return changes;
}

std::string describe(const Plan& plan, const Settings& settings) {
  if (plan.links.empty()) return "There is no pod, so no link is used.\n";
  constexpr const char* row = "{:<16} {:<11} {:<19} {}\n";
  std::string table = fmt::format(row, "LINK", "ROLE", "HOST", "MACHINES");
  for (const LinkPlan& link : plan.links) {
    for (const Prefix& slice : link.addresses) {
      std::string machines = machine_address(slice).str();
      if (plan.is_switched()) {
        machines = parts_within(slice, settings.scheme);
      } else if (link.role == LinkRole::management)
        machines += fmt::format(" to {}", Ipv4{slice.last().value - 1});
      if (link.mtu) machines += fmt::format(", MTU {}", *link.mtu);
      table += fmt::format(row, link.name, name_of(link.role),
                           settings.is_observer() ? "as it is" : slice.str(), machines);
    }
  }
  return table;
}

}  // namespace gcipu
