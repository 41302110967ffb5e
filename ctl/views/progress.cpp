#include "ctl/views/progress.hpp"

#include <utility>

#include "common/json.hpp"
#include "common/text.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {

std::string lacking(const Json& unit) {
  const std::string state = shown(unit, "state");
  if (state == "ready" || state == "disabled") return {};
  if (state == "off") return "powered off";
  if (state == "writing") return "its firmware is being written";
  if (state == "write-failed") return "the last write of its firmware failed";
  std::vector<std::string> parts;
  for (const auto& [key, name] : part_names) {
    const Json& part = member(unit, key);
    if (member(part, "address").is_null()) {
      parts.push_back(fmt::format("no {} yet", name));
    } else if (!is_up(part)) {
      parts.push_back(fmt::format("{} {}", name, shown(part, "state")));
    }
  }
  return parts.empty() ? state : join(parts);
}

bool is_up(const Json& part) { return member(part, "state") == "up"; }

std::string cable_to_check(const Json& unit, const Json& status) {
  const Json& units = member(status, "units");
  const bool has_rnic = is_up(member(unit, "rnic"));
  const bool on_chain = is_up(member(unit, "bmc")) || is_up(member(unit, "gateway"));
  const std::string rdma = "its RDMA cable to " + shown(member(unit, "rnic"), "link");
  const std::string chain = unit == units.back() ? "the management cable from " +
                                                       shown(member(status, "links").at(0), "name")
                                                 : "the management cable from the machine above it";
  if (!on_chain) return has_rnic ? chain : fmt::format("its power, {}, and {}", chain, rdma);
  return has_rnic || !is_up(member(unit, "gateway")) ? "that it is powered on and has booted"
                                                     : rdma;
}

std::vector<std::string> UnitProgress::changes(const Json& status) {
  std::vector<std::string> changed;
  for (const Json& unit : member(status, "units")) {
    const std::string missing = lacking(unit);
    std::string line = missing.empty() ? shown(unit, "state") : missing;
    if (missing.empty() && !member(unit, "serial").is_null()) line += ", " + shown(unit, "serial");
    if (std::exchange(lines_[shown(unit, "unit")], line) == line) continue;
    changed.push_back(fmt::format("unit {}: {}", shown(unit, "unit"), line));
  }
  return changed;
}

}  // namespace gcipu
