#include "daemon/store/condition.hpp"

#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

auto troubles_in(auto& story) {
  return std::tie(story.pod, story.unready_units, story.down_since, story.warnings,
                  story.silent_services, story.out_since, story.ipu_errors, story.holds);
}

void copy_unit(const State& from, State& to, const Unit& unit) {
  Unit* same = find_sorted(to.units, &Unit::number, unit.number);
  (same != nullptr ? *same : to.units.emplace_back()) = unit;
  for (const auto& part : {unit.bmc, unit.gateway}) {
    if (!part) continue;
    const auto copy_entry = [&](const auto& source, auto& target) {
      if (const auto* entry = find_value(source, part->mac)) target[part->mac] = *entry;
    };
    copy_entry(from.devices, to.devices);
    copy_entry(from.story.sensors, to.story.sensors);
    copy_entry(from.story.service, to.story.service);
  }
}

void copy_excerpt(const State& from, State& to, const std::set<int>& units, bool with_partitions) {
  for (const int number : units) {
    if (const Unit* unit = find_sorted(from.units, &Unit::number, number))
      copy_unit(from, to, *unit);
  }
  to.repairs = from.repairs;
  to.partitions_listed = from.partitions_listed;
  if (with_partitions) to.partitions = from.partitions;
  troubles_in(to.story) = troubles_in(from.story);
}

Json patch_between(const Json& before, const Json& after) {
  Json patch = Json::object();
  for (const auto& [key, value] : entries_of(before)) {
    if (!after.contains(key)) patch[key] = nullptr;
  }
  for (const auto& [key, value] : entries_of(after)) {
    const Json& old = member(before, key);
    if (value != old) patch[key] = value.is_object() ? patch_between(old, value) : value;
  }
  return patch;
}

}  // namespace

Json copy_condition(const State& from, State& to, const std::set<int>& units) {
  const bool with_partitions =
      std::exchange(to.partitions_revision, from.partitions_revision) != from.partitions_revision;
  const auto encode_excerpt = [&] {
    State excerpt;
    excerpt.links.plan.fabric = to.links.plan.fabric;
    copy_excerpt(to, excerpt, units, with_partitions);
    return encode_state(excerpt);
  };
  const Json before = encode_excerpt();
  copy_excerpt(from, to, units, with_partitions);
  return patch_between(before, encode_excerpt());
}

}  // namespace gcipu
