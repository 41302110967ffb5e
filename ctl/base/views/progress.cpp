#include <utility>

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {

namespace {

std::string count_parts(const api::Status& status) {
  const auto counts = transformed(all_roles, [&](api::Role role) {
    const auto up =
        std::ranges::count_if(status.units, [&](auto& u) { return is_up(part_in(u, role)); });
    return counted(static_cast<size_t>(up), noun_for(role));
  });
  return fmt::format("{}; up: {}", readiness(status), join(counts));
}

}  // namespace

std::string lacking(const api::Unit& unit) {
  if (unit.state == api::UnitState::ready || is_disabled(unit)) return {};
  if (unit.state == api::UnitState::off) return "powered off";
  if (unit.state == api::UnitState::writing) return "its firmware is being written";
  if (unit.state == api::UnitState::write_failed) return "the last write of its firmware failed";
  std::vector<std::string> parts;
  for (const api::Role role : all_roles) {
    const auto part = part_in(unit, role);
    if (role == api::Role::rnic && !unit.rnic.reachable) continue;
    if (!address_of(part)) {
      parts.push_back(fmt::format("no {} yet", noun_for(role)));
    } else if (!is_up(part)) {
      parts.push_back(fmt::format("{} {}", noun_for(role), name_of(part->state)));
    }
  }
  return parts.empty() ? name_of(unit.state) : join(parts);
}

std::vector<std::string> lacks_of(const api::Status& status) {
  std::vector<std::pair<std::string, std::vector<int>>> groups;
  for (const api::Unit& unit : status.units) {
    const std::string lack = lacking(unit);
    if (lack.empty()) continue;
    auto* same = find_where(groups, [&](const auto& group) { return group.first == lack; });
    if (same == nullptr || !is_switched(status))
      same = &groups.emplace_back(lack, std::vector<int>());
    same->second.push_back(unit.unit);
  }
  return transformed(groups,
                     [](auto& group) { return name_units(group.second) + ": " + group.first; });
}

std::string cable_to_check(const api::Unit& unit, const api::Status& status) {
  const bool has_rnic = is_up(unit.rnic);
  const bool on_chain = is_up(unit.bmc) || is_up(unit.gateway);
  if (is_switched(status)) {
    const std::string place = fmt::format(", in rack {}, slot {}", unit.rack, unit.slot);
    if (!on_chain) return (has_rnic ? "its management cable" : "its power and its cables") + place;
    return (has_rnic || !is_up(unit.gateway) ? "that it is on and has booted" : "its RDMA cable") +
           place;
  }
  const bool is_top = unit.unit == status.units.back().unit;
  const std::string rdma = "its RDMA cable to " + shown(unit.rnic.link);
  const std::string chain = "the management cable from " +
                            (is_top ? shown(management_link(status)) : "the machine above it");
  if (!on_chain) return has_rnic ? chain : fmt::format("its power, {}, and {}", chain, rdma);
  return has_rnic || !is_up(unit.gateway) ? "that it is powered on and has booted" : rdma;
}

std::vector<std::string> UnitProgress::changes(const api::Status& status) {
  std::vector<std::string> changed;
  if (is_switched(status)) {
    const std::string line = count_parts(status);
    if (std::exchange(lines_[0], line) != line) changed.push_back(line);
    return changed;
  }
  for (const api::Unit& unit : status.units) {
    std::string line = lacking(unit);
    if (line.empty()) line = shown(unit.state) + (unit.serial ? ", " + shown(unit.serial) : "");
    if (std::exchange(lines_[unit.unit], line) != line)
      changed.push_back(fmt::format("unit {}: {}", unit.unit, line));
  }
  return changed;
}

}  // namespace gcipu
