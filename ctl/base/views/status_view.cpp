#include <algorithm>

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"
#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

std::string unassigned_view(const std::vector<api::Unassigned>& devices, size_t most) {
  Table table({"UNASSIGNED", "MAC", "ADDRESS", "SERIAL", "STATE"});
  const size_t count = std::min(devices.size(), most);
  for (size_t i = 0; i < count; ++i) {
    const api::Unassigned& device = devices[i];
    table.add(row_of(device.role ? shown(device.role) : "unknown", device.mac, device.address,
                     device.serial, state_cell(device.state)));
  }
  if (count == devices.size()) return table.str();
  return table.str() + fmt::format("and {} more: see `gcctl leases`\n", devices.size() - count);
}

std::string links_view(const api::Status& status) {
  Table table({"LINK", "LEADS TO", "STATE", "HOST ADDRESS", "MTU"});
  for (const api::Link& link : status.links) {
    std::string far_end = shown(link.role);
    for (const api::Unit& unit : status.units) {
      if (unit.rnic.link == link.name && !is_switched(status)) far_end = "unit " + shown(unit.unit);
    }
    table.add(row_of(link.name, far_end, state_cell(link.state), link.address, link.mtu));
  }
  return table.str();
}

/// What does not fit is counted, and `gcctl status --all` has it.
template <typename T>
std::string first_few_of(std::vector<T> items, size_t most,
                         std::string (*view)(const std::vector<T>&)) {
  if (items.size() <= most) return view(items);
  const size_t more = items.size() - most;
  items.resize(most);
  return view(items) + fmt::format("and {} more: see `gcctl status --all`\n", more);
}

std::string lacks_view(const std::vector<api::Unit>& units) {
  std::string text;
  for (const api::Unit& unit : units) {
    text += wrap("", fmt::format("Unit {} (rack {}, slot {}): {}", unit.unit, unit.rack, unit.slot,
                                 lacking(unit)));
  }
  return text;
}

/// These units are out of service for a reason that their state does not give.
std::vector<api::Unit> with_reasons(const std::vector<api::Unit>& units) {
  return filtered(units, [](const api::Unit& unit) {
    return unit.disabled_reason || (unit.out_of_service && unit.state == api::UnitState::ready);
  });
}

std::string reasons_view(const std::vector<api::Unit>& units) {
  std::string text;
  for (const api::Unit& unit : units) {
    text += wrap("", fmt::format("Unit {} is {}: {}", unit.unit,
                                 is_disabled(unit) ? "disabled" : "out of service",
                                 shown(unit.disabled_reason.value_or(
                                     unit.out_of_service.value_or(api::OutOfService()).reason))));
  }
  return text;
}

std::string capacity_view(const api::Status& status) {
  const api::Capacity& capacity = status.capacity;
  std::string text = fmt::format("IPUs: {} of {} usable", capacity.usable, capacity.total);
  if (capacity.free) text += fmt::format(", {} free", *capacity.free);
  if (capacity.largest > 0)
    text += fmt::format("; the largest partition that fits has {}", *capacity.largest);
  const auto broken = filtered(status.partitions, [](auto& one) { return one.broken.has_value(); });
  if (!broken.empty())
    text += paint(
        fmt::format("\n{} lost a machine: see `rack_tool partition list`",
                    counted(broken.size(), "partition") + (broken.size() > 1 ? " have" : " has")),
        Tone::bad);
  return text + "\n";
}

std::vector<std::string> brief_sections(const api::Status& status) {
  std::vector<std::string> sections{racks_view(status.units)};
  const auto unwell = filtered(status.units, [](auto& unit) { return !lacking(unit).empty(); });
  if (!unwell.empty()) sections.push_back(first_few_of(unwell, 4, lacks_view));
  if (const auto away = with_reasons(status.units); !away.empty())
    sections.push_back(first_few_of(away, 2, reasons_view));
  // A device of no known kind is usually the site's own equipment.
  const auto parts = filtered(status.unassigned, [](auto& one) { return one.role.has_value(); });
  if (!parts.empty()) {
    sections.push_back(first_few_of<api::Unassigned>(
        parts, 4, [](const auto& few) { return unassigned_view(few, few.size()); }));
  }
  if (std::ranges::any_of(status.links, [](auto& l) { return l.state != api::LinkState::up; }))
    sections.push_back(links_view(status));
  if (status.forwarding.enabled)
    sections.emplace_back("Forwarding is on. `gcctl forward list` shows the ports.\n");
  if (status.warnings.empty()) return sections;
  // As many warnings are shown as fit on 24 lines, with the heading and the next prompt.
  const auto fits = [&] { return std::ranges::count(join(sections, "\n"), '\n') <= 21; };
  sections.emplace_back();
  for (size_t most = 4; most > 0; --most) {
    sections.back() = first_few_of(status.warnings, most, warnings_view);
    if (fits()) break;
  }
  return sections;
}

}  // namespace

std::string shown(const std::string& text) { return legible(text, 4096); }

Tone tone_of_state(std::string_view name) {
  if (contains(std::array{"ready", "up", "bound", "ok", "active"}, name)) return Tone::good;
  if (contains(std::array{"degraded", "write-failed", "down", "missing", "refused", "error"}, name))
    return Tone::bad;
  return name == "disabled" || name == "held" ? Tone::faint : Tone::caution;
}

std::string rack_view(const std::vector<api::Unit>& units) {
  Table table({"UNIT", "SERIAL", "STATE", "BMC", "GATEWAY", "RNIC"});
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    const Cell number{shown(unit->unit) + (unit->master ? "*" : ""), Tone::strong};
    std::vector<Cell> row = row_of(number, unit->serial, state_cell(unit->state));
    std::vector<Cell> remarks(row.size());
    for (const api::Role role : all_roles) {
      const auto part = part_in(*unit, role);
      const bool is_out_of_reach = role == api::Role::rnic && !unit->rnic.reachable;
      row.push_back({is_out_of_reach ? "out of reach" : shown(address_of(part))});
      remarks.push_back(mac_of(part) && !is_up(part) ? state_cell(part->state) : Cell{});
    }
    table.add(row);
    if (std::ranges::any_of(remarks, [](const Cell& cell) { return !cell.text.empty(); }))
      table.add(remarks);
  }
  std::string text = table.str();
  if (std::ranges::any_of(units, &api::Unit::master))
    text += paint("* the master", Tone::faint) + "\n";
  return text + reasons_view(with_reasons(units));
}

std::string forwarding_view(const api::Forwarding& forwarding) {
  if (!forwarding.allowed) return "Forwarding is forbidden by the settings.\n";
  if (!forwarding.enabled)
    return "Forwarding is off. `gcctl forward enable` opens the machines' web ports.\n";
  std::string text = "Forwarding is on";
  if (forwarding.interface) text += ", from " + shown(forwarding.interface);
  if (forwarding.ports.empty()) return text + ". Ports open as machines are found.\n";

  Table table({"PORT", "LEADS TO", "TARGET", "URL"});
  for (const api::Port& port : forwarding.ports) {
    const char* service = port.service == api::Service::bmc ? "BMC" : name_of(port.service);
    table.add(row_of(port.port, fmt::format("unit {} {}", port.unit, service), port.target,
                     port.listening ? cell_of(port.url) : Cell{"not listening", Tone::bad}));
  }
  return text + ".\n" + table.str();
}

std::string warnings_view(const std::vector<api::Warning>& warnings) {
  const auto block = [](const api::Warning& warning) {
    return paint("Warning: " + shown(warning.code), Tone::caution) + "\n" +
           wrap("  ", shown(warning.message)) + wrap("  Fix: ", shown(warning.fix));
  };
  return join(transformed(warnings, block), "\n");
}

std::string cards_view(const std::vector<api::Card>& cards) {
  Table table({"PCIE IPU", "MODEL", "STATE", "LANES", "DRIVER", "NODE"});
  for (const api::Card& card : cards)
    table.add(row_of(card.address, card.model, state_cell(card.state), card.link_width, card.driver,
                     card.device_node));
  return table.str();
}

std::string partitions_view(const std::vector<api::Partition>& partitions) {
  Table table({"PARTITION", "IPUS", "STATE", "UNITS", "MADE BY"});
  std::string losses;
  for (const api::Partition& one : partitions) {
    if (one.broken)
      losses += wrap("", fmt::format("{} is broken: {}", shown(one.name), shown(one.broken)));
    table.add(row_of(one.name, one.size,
                     one.broken ? Cell{"broken", Tone::bad} : state_cell(one.state),
                     one.units.empty() ? "not known" : as_ranges(one.units),
                     one.made_by.value_or("another tool")));
  }
  return table.str() + losses;
}

std::string outages_view(const std::vector<api::Unit>& units) {
  std::map<std::string, std::vector<int>> by_code;
  for (const api::Unit& unit : units) {
    if (unit.out_of_service) by_code[unit.out_of_service->code].push_back(unit.unit);
  }
  const auto groups = transformed(by_code, [](auto& group) {
    return fmt::format("{} ({})", name_units(group.second), shown(group.first));
  });
  return groups.empty() ? "" : wrap("Out of service: ", join(groups));
}

std::string status_view(const api::Status& status, bool in_full) {
  const Cell state = state_cell(status.state);
  const bool is_observer = status.role == api::HostRole::observer;
  std::vector<std::string> sections{fmt::format("Pod {}: {} ({}){}\n", status.subnet,
                                                paint(state.text, state.tone), readiness(status),
                                                is_observer ? ", as an observer sees it" : "")};
  if (!status.cards.empty()) sections.push_back(cards_view(status.cards));
  if (status.fabric == api::FabricKind::none) {
    sections.front() =
        fmt::format("This host: {} ({})\n", paint(state.text, state.tone), readiness(status));
    if (!status.warnings.empty()) sections.push_back(warnings_view(status.warnings));
    return join(sections, "\n");
  }
  // An older daemon gives no capacity.
  if (status.capacity.total > 0) sections.front() += capacity_view(status);
  if (is_switched(status) && !in_full) {
    append(sections, brief_sections(status));
    return join(sections, "\n");
  }
  sections.push_back(rack_view(status.units));
  if (!status.unassigned.empty())
    sections.push_back(unassigned_view(status.unassigned, in_full ? SIZE_MAX : 70));
  sections.push_back(links_view(status));
  if (!is_observer) sections.push_back(forwarding_view(status.forwarding));
  if (!status.warnings.empty()) sections.push_back(warnings_view(status.warnings));
  return join(sections, "\n");
}

}  // namespace gcipu
