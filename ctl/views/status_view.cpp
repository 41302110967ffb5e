#include <algorithm>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

constexpr size_t max_unassigned_shown = 70;

std::string unassigned_view(const std::vector<api::Unassigned>& devices) {
  Table table({"UNASSIGNED", "MAC", "ADDRESS", "SERIAL", "STATE"});
  const size_t count = std::min(devices.size(), max_unassigned_shown);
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
      if (unit.rnic.link == link.name) far_end = "unit " + shown(unit.unit);
    }
    table.add(row_of(link.name, far_end, state_cell(link.state), link.address, link.mtu));
  }
  return table.str();
}

}  // namespace

std::string shown(const std::string& text) { return printable(text, 4096); }

Tone tone_of_state(std::string_view name) {
  if (contains(std::array{"ready", "up", "bound"}, name)) return Tone::good;
  if (contains(std::array{"degraded", "write-failed", "down", "missing", "refused"}, name))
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
      row.push_back({shown(address_of(part))});
      remarks.push_back(mac_of(part) && !is_up(part) ? state_cell(part->state) : Cell{});
    }
    table.add(row);
    if (std::ranges::any_of(remarks, [](const Cell& cell) { return !cell.text.empty(); }))
      table.add(remarks);
  }
  return table.str() + paint("* the master", Tone::faint) + "\n";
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

std::string status_view(const api::Status& status) {
  const Cell state = state_cell(status.state);
  std::vector<std::string> sections{fmt::format("Pod {}: {} ({})\n", status.subnet,
                                                paint(state.text, state.tone), readiness(status)),
                                    rack_view(status.units)};
  if (!status.unassigned.empty()) sections.push_back(unassigned_view(status.unassigned));
  sections.push_back(links_view(status));
  sections.push_back(forwarding_view(status.forwarding));
  if (!status.warnings.empty()) sections.push_back(warnings_view(status.warnings));
  return join(sections, "\n");
}

}  // namespace gcipu
