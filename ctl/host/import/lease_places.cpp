#include "ctl/host/import/lease_places.hpp"

#include "common/base/containers.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

using api::Role;

bool mentions(const FixedLease& lease, std::initializer_list<const char*> words) {
  const std::string name = lower_case(lease.name);
  return std::ranges::any_of(words,
                             [&](auto word) { return name.find(word) != std::string::npos; });
}

bool is_named_as_other_equipment(const FixedLease& lease) {
  return !mentions(lease, {"ipu", "bow", "m2000"}) &&
         mentions(lease, {"pdu", "switch", "server", "idrac", "arista", "printer"});
}

std::optional<Role> role_in_name(const FixedLease& lease) {
  if (is_named_as_other_equipment(lease)) return std::nullopt;
  if (mentions(lease, {"rnic", "rdma", "roce"})) return Role::rnic;
  if (mentions(lease, {"bmc"})) return Role::bmc;
  if (mentions(lease, {"gw", "gateway"})) return Role::gateway;
  return std::nullopt;
}

/// The names of one kind of part differ only in their numbers.
std::string without_digits(std::string name) {
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return lower_case(name);
}

std::map<Ipv4, Place> places_of(const Patterns& patterns) {
  std::map<Ipv4, Place> places;
  for (int unit = 1; unit <= max_units; ++unit) {
    for (const auto& [role, name] : enumerators<Role>) {
      if (const auto address = fill_pattern(patterns.at(static_cast<size_t>(role)), unit))
        places.try_emplace(*address, Place{unit, role});
    }
  }
  return places;
}

/// The pattern that most of a role's leases follow, or an empty string.
std::string commonest_pattern(const std::vector<FixedLease>& leases, Role role) {
  std::map<uint32_t, int> networks;
  for (const FixedLease& lease : leases) {
    const uint32_t slot = lease.address.value & 0xff;
    if (role_in_name(lease) == role && slot >= 1 && slot <= slots_per_rack)
      ++networks[lease.address.value >> 8];
  }
  if (networks.empty()) return {};
  const uint32_t most =
      std::ranges::max_element(networks, {}, [](auto& n) { return n.second; })->first;
  const bool has_racks =
      networks.contains((most & ~0xffU) + 1) && networks.contains((most & ~0xffU) + 2);
  return fmt::format("{}.{}.{}.{{slot}}", most >> 16, (most >> 8) & 0xff,
                     has_racks ? "{rack}" : std::to_string(most & 0xff));
}

Patterns factory_patterns(bool has_several_racks) {
  const auto& patterns = factory_scheme(has_several_racks).patterns;
  return {patterns[0], patterns[1], patterns[2]};
}

}  // namespace

std::optional<Patterns> guess_patterns(const std::vector<FixedLease>& leases) {
  const auto count_in = [&](const Patterns& patterns) {
    const auto places = places_of(patterns);
    return std::ranges::count_if(leases,
                                 [&](auto& lease) { return places.contains(lease.address); });
  };
  // The scheme for several racks has its BMCs where the other has all three parts.
  Patterns telling = factory_patterns(true);
  telling.front().clear();
  const bool has_several_racks = count_in(telling) > 0 || commonest_pattern(leases, Role::bmc) ==
                                                              factory_patterns(true).front();
  Patterns factory = factory_patterns(has_several_racks);

  Patterns named = factory;
  for (const auto& [role, name] : enumerators<Role>) {
    const std::string pattern = commonest_pattern(leases, role);
    if (!pattern.empty()) named.at(static_cast<size_t>(role)) = pattern;
  }
  if (count_in(named) > count_in(factory)) return named;
  return count_in(factory) > 0 ? std::optional(factory) : std::nullopt;
}

std::vector<std::optional<Place>> place_leases(const std::vector<FixedLease>& leases,
                                               const Patterns& patterns) {
  const auto places = places_of(patterns);
  std::map<std::string, Role> machine_names;
  for (const FixedLease& lease : leases) {
    const Place* place = find_value(places, lease.address);
    if (place != nullptr && role_in_name(lease) == place->role)
      machine_names.emplace(without_digits(lease.name), place->role);
  }
  return transformed(leases, [&](const FixedLease& lease) -> std::optional<Place> {
    const std::string who = fmt::format("{} has {}", printable(lease.name), lease.address);
    const auto role = role_in_name(lease);
    if (const Place* place = find_value(places, lease.address)) {
      if (!is_named_as_other_equipment(lease) && role.value_or(place->role) == place->role)
        return *place;
      lease.line.fail(fmt::format("{}, which the pattern {} keeps for {}", who,
                                  patterns.at(static_cast<size_t>(place->role)), place->str()),
                      "give it another address, or correct its name if it is that part");
    }
    if (role && (machine_names.contains(without_digits(lease.name)) ||
                 lower_case(lease.name).starts_with("ipu"))) {
      lease.line.fail(fmt::format("{}, which does not fit the {}s' pattern, {}", who,
                                  noun_for(role), patterns.at(static_cast<size_t>(*role))),
                      "give it the address of its slot, from 1 to 16");
    }
    return std::nullopt;
  });
}

}  // namespace gcipu
