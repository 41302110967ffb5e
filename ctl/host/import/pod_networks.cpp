#include "ctl/host/import/pod_networks.hpp"

#include <set>

#include "common/text/json_codec.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// The keys that are read here, as they stand before they are checked.
struct Draft {
  struct Host {
    Ipv4 address;
  };

  int count = 1;
  std::vector<Host> hosts;
};
BOOST_DESCRIBE_STRUCT(Draft::Host, (), (address))
BOOST_DESCRIBE_STRUCT(Draft, (), (count, hosts))

int count_of(const Json& settings) {
  return std::clamp(decode<Draft>(settings).count, 1, max_units);
}

const FactoryScheme& scheme_of(const Json& settings) {
  const std::string bmc = lower_case(string_member(member(settings, "addresses"), "bmc"));
  return factory_scheme(count_of(settings) > slots_per_rack ||
                        bmc.find("{rack}") != std::string::npos);
}

std::set<Ipv4> addresses_on(const Json& settings, api::LinkRole link) {
  std::set<Ipv4> addresses;
  const Patterns patterns = patterns_in(settings);
  const int count = count_of(settings);
  for (const auto& [role, name] : enumerators<api::Role>) {
    if ((role == api::Role::rnic) != (link == api::LinkRole::rdma)) continue;
    for (int unit = 1; unit <= count; ++unit) {
      if (const auto address = fill_pattern(patterns.at(static_cast<size_t>(role)), unit))
        addresses.insert(*address);
    }
  }
  return addresses;
}

bool holds_any(const Prefix& network, const std::set<Ipv4>& addresses) {
  const auto next = addresses.lower_bound(network.first());
  return next != addresses.end() && network.contains(*next);
}

std::vector<Prefix> factory_slices(const Json& settings, api::LinkRole link) {
  const FactoryScheme& factory = scheme_of(settings);
  return transformed(
      link == api::LinkRole::rdma ? std::vector{factory.rdma_slice} : factory.management_slices,
      [](const char* slice) { return Prefix::parse(slice).value(); });
}

const char* key_for(api::LinkRole link) { return link == api::LinkRole::rdma ? "rnic" : "mgmt"; }

std::string link_in(const Json& settings, api::LinkRole link) {
  const Json& named = member(settings, key_for(link));
  return decode<std::string>(named.is_array() && !named.empty() ? named.front() : named);
}

void find_room_for_newcomers(Json& settings, const std::vector<Prefix>& slices) {
  const Range usual = Range::parse(scheme_of(settings).newcomers).value();
  const auto holds_it = [&](const Prefix& s) {
    return s.contains(usual.first) && s.contains(usual.last);
  };
  if (member(settings, "addresses").contains("newcomers") || std::ranges::any_of(slices, holds_it))
    return;
  const Prefix top = Prefix{slices.front().last(), std::max(slices.front().length, 25)}.network();
  if (const auto range = free_part_of({top.first() + 1, {top.last().value - 1}}, settings))
    settings["addresses"]["newcomers"] = *range;
}

}  // namespace

bool says_switched(const Json& settings) {
  return lower_case(trim(string_member(settings, "fabric"))) == "switched";
}

Patterns patterns_in(const Json& settings) {
  Patterns patterns;
  for (const auto& [role, name] : enumerators<api::Role>) {
    const std::string given = string_member(member(settings, "addresses"), name);
    const auto index = static_cast<size_t>(role);
    patterns.at(index) = given.empty() ? scheme_of(settings).patterns.at(index) : given;
  }
  return patterns;
}

std::function<bool(const Prefix&)> pod_network_test(const Json& settings) {
  std::set<Ipv4> addresses = addresses_on(settings, api::LinkRole::management);
  addresses.merge(addresses_on(settings, api::LinkRole::rdma));
  const bool is_factory = patterns_in(settings).front() == scheme_of(settings).patterns.front();
  const auto slices =
      is_factory ? factory_slices(settings, api::LinkRole::management) : std::vector<Prefix>();
  return [addresses, slices](const Prefix& network) {
    return holds_any(network, addresses) ||
           std::ranges::any_of(slices, [&](const Prefix& s) { return s.overlaps(network); });
  };
}

void recognise_links(Json& settings, const KernelView& kernel) {
  for (const auto& [role, name] : enumerators<api::LinkRole>) {
    const std::set<Ipv4> addresses = addresses_on(settings, role);
    const auto links = filtered(kernel.links, [&](const KernelLink& link) {
      return std::ranges::any_of(link.addresses, [&](const Prefix& own) {
        return own.length >= 16 && holds_any(own, addresses);
      });
    });
    const auto other =
        role == api::LinkRole::rdma ? api::LinkRole::management : api::LinkRole::rdma;
    if (links.size() == 1 && link_in(settings, role).empty() &&
        link_in(settings, other) != links[0].name)
      settings[key_for(role)] = links[0].name;
  }
}

void keep_live_addresses(Json& settings, const KernelView& kernel) {
  const auto is_pods = pod_network_test(settings);
  for (const auto& [role, name] : enumerators<api::LinkRole>) {
    const KernelLink* link = kernel.find(link_in(settings, role));
    if (link == nullptr || member(settings, "slices").contains(link->name)) continue;
    std::vector<Prefix> live;
    for (const Prefix& own : link->addresses) {
      const auto overlaps = [&](const Prefix& slice) { return slice.overlaps(own); };
      if (is_pods(own) && std::ranges::none_of(live, overlaps)) live.push_back(own);
    }
    if (live.empty() || live == factory_slices(settings, role)) continue;
    settings["slices"][link->name] = live;
    if (role == api::LinkRole::management) find_room_for_newcomers(settings, live);
  }
}

std::optional<Range> free_part_of(const Range& range, const Json& settings) {
  std::set<Ipv4> taken = addresses_on(settings, api::LinkRole::management);
  for (const Draft::Host& host : decode<Draft>(settings).hosts) taken.insert(host.address);
  const Json& given =
      member(member(settings, "slices"), link_in(settings, api::LinkRole::management));
  for (const Prefix& own : given.is_null() ? factory_slices(settings, api::LinkRole::management)
                                           : decode<std::vector<Prefix>>(given))
    taken.insert(own.address);
  std::erase_if(taken, [&](Ipv4 address) { return !range.contains(address); });
  taken.insert(range.last + 1);

  std::optional<Range> longest;
  Ipv4 first = range.first;
  for (const Ipv4 end : taken) {
    const Range stretch{first, {end.value - 1}};
    if (first < end && (!longest || stretch.size() > longest->size())) longest = stretch;
    first = end + 1;
  }
  if (longest && longest->size() > max_newcomer_addresses)
    longest->last = longest->first + (max_newcomer_addresses - 1);
  return longest;
}

}  // namespace gcipu
