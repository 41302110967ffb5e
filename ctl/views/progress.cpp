#include <utility>

#include "common/text.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {

std::string lacking(const api::Unit& unit) {
  if (unit.state == api::UnitState::ready || is_disabled(unit)) return {};
  if (unit.state == api::UnitState::off) return "powered off";
  if (unit.state == api::UnitState::writing) return "its firmware is being written";
  if (unit.state == api::UnitState::write_failed) return "the last write of its firmware failed";
  std::vector<std::string> parts;
  for (const api::Role role : all_roles) {
    const auto part = part_in(unit, role);
    if (!address_of(part)) {
      parts.push_back(fmt::format("no {} yet", noun_for(role)));
    } else if (!is_up(part)) {
      parts.push_back(fmt::format("{} {}", noun_for(role), name_of(part->state)));
    }
  }
  return parts.empty() ? name_of(unit.state) : join(parts);
}

std::string cable_to_check(const api::Unit& unit, const api::Status& status) {
  const bool has_rnic = is_up(unit.rnic);
  const bool on_chain = is_up(unit.bmc) || is_up(unit.gateway);
  const bool is_top = unit.unit == status.units.back().unit;
  const std::string rdma = "its RDMA cable to " + shown(unit.rnic.link);
  const std::string chain = "the management cable from " +
                            (is_top ? shown(management_link(status)) : "the machine above it");
  if (!on_chain) return has_rnic ? chain : fmt::format("its power, {}, and {}", chain, rdma);
  return has_rnic || !is_up(unit.gateway) ? "that it is powered on and has booted" : rdma;
}

std::vector<std::string> UnitProgress::changes(const api::Status& status) {
  std::vector<std::string> changed;
  for (const api::Unit& unit : status.units) {
    std::string line = lacking(unit);
    if (line.empty()) line = shown(unit.state) + (unit.serial ? ", " + shown(unit.serial) : "");
    if (std::exchange(lines_[unit.unit], line) != line)
      changed.push_back(fmt::format("unit {}: {}", unit.unit, line));
  }
  return changed;
}

}  // namespace gcipu
