#include <algorithm>

#include "common/containers.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "ctl/views/progress.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

constexpr size_t max_unassigned_shown = 70;

std::string unassigned_view(const Json& devices) {
  Table table({"UNASSIGNED", "MAC", "ADDRESS", "SERIAL", "STATE"});
  const size_t count = std::min(devices.size(), max_unassigned_shown);
  for (size_t i = 0; i < count; ++i) {
    const Json& device = devices[i];
    table.add({{member(device, "role").is_null() ? "unknown" : shown(device, "role")},
               {shown(device, "mac")},
               {shown(device, "address")},
               {shown(device, "serial")},
               state_cell(device)});
  }
  if (count == devices.size()) return table.str();
  return table.str() + fmt::format("and {} more: see `gcctl leases`\n", devices.size() - count);
}

std::string links_view(const Json& status) {
  Table table({"LINK", "LEADS TO", "STATE", "HOST ADDRESS", "MTU"});
  for (const Json& link : member(status, "links")) {
    std::string far_end = shown(link, "role");
    for (const Json& unit : member(status, "units")) {
      if (member(member(unit, "rnic"), "link") == member(link, "name")) {
        far_end = "unit " + shown(unit, "unit");
      }
    }
    table.add({{shown(link, "name")},
               {far_end},
               state_cell(link),
               {shown(link, "address")},
               {shown(link, "mtu")}});
  }
  return table.str();
}

}  // namespace

std::string shown(const Json& object, const char* key) {
  constexpr size_t longest = 4096;
  const Json& value = member(object, key);
  if (value.is_null()) return "-";
  return printable(value.is_string() ? value.get<std::string>() : to_text(value), longest);
}

Cell state_cell(const Json& object) {
  const std::string state = shown(object, "state");
  const auto is_one_of = [&](std::initializer_list<const char*> words) {
    return contains(words, state);
  };
  if (is_one_of({"ready", "up", "bound"})) return {state, Tone::good};
  if (is_one_of({"degraded", "write-failed", "down", "missing", "refused"}))
    return {state, Tone::bad};
  return {state, is_one_of({"disabled", "held"}) ? Tone::faint : Tone::caution};
}

std::string rack_view(const Json& units) {
  Table table({"UNIT", "SERIAL", "STATE", "BMC", "GATEWAY", "RNIC"});
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    const bool is_master = member(*unit, "master") == true;
    std::vector<Cell> row{{shown(*unit, "unit") + (is_master ? "*" : ""), Tone::strong},
                          {shown(*unit, "serial")},
                          state_cell(*unit)};
    std::vector<Cell> remarks(row.size());
    for (const char* name : {"bmc", "gateway", "rnic"}) {
      const Json& part = member(*unit, name);
      const bool is_remarkable = !member(part, "mac").is_null() && !is_up(part);
      row.push_back({shown(part, "address")});
      remarks.push_back(is_remarkable ? state_cell(part) : Cell{});
    }
    table.add(row);
    if (std::ranges::any_of(remarks, [](const Cell& cell) { return !cell.text.empty(); })) {
      table.add(remarks);
    }
  }
  return table.str() + paint("* the master", Tone::faint) + "\n";
}

bool has_warning(const Json& status, std::string_view code) {
  const Json& warnings = member(status, "warnings");
  return std::any_of(warnings.begin(), warnings.end(),
                     [&](const Json& w) { return string_member(w, "code") == code; });
}

std::string readiness(const Json& status) {
  const Json& units = member(status, "units");
  const auto count = [&](const char* state) {
    return static_cast<size_t>(std::count_if(units.begin(), units.end(), [&](const Json& unit) {
      return member(unit, "state") == state;
    }));
  };
  return readiness(count("ready"), count("disabled"), units.size());
}

std::string forwarding_view(const Json& forwarding) {
  if (member(forwarding, "allowed") == false) return "Forwarding is forbidden by the settings.\n";
  if (member(forwarding, "enabled") != true) {
    return "Forwarding is off. `gcctl forward enable` opens the machines' web ports.\n";
  }
  std::string text = "Forwarding is on";
  if (!member(forwarding, "interface").is_null())
    text += ", from " + shown(forwarding, "interface");
  if (member(forwarding, "ports").empty()) return text + ". Ports open as machines are found.\n";
  Table table({"PORT", "LEADS TO", "TARGET", "URL"});
  for (const Json& port : member(forwarding, "ports")) {
    const std::string service = shown(port, "service");
    table.add({{shown(port, "port")},
               {fmt::format("unit {} {}", shown(port, "unit"), service == "bmc" ? "BMC" : service)},
               {shown(port, "target")},
               member(port, "listening") == true ? Cell{shown(port, "url")}
                                                 : Cell{"not listening", Tone::bad}});
  }
  return text + ".\n" + table.str();
}

std::string warnings_view(const Json& warnings) {
  std::vector<std::string> blocks;
  for (const Json& warning : warnings) {
    blocks.push_back(paint("Warning: " + shown(warning, "code"), Tone::caution) + "\n" +
                     wrap("  ", shown(warning, "message")) +
                     wrap("  Fix: ", shown(warning, "fix")));
  }
  return join(blocks, "\n");
}

std::string status_view(const Json& status) {
  const Cell state = state_cell(status);
  std::vector<std::string> sections{fmt::format("Pod {}: {} ({})\n", shown(status, "subnet"),
                                                paint(state.text, state.tone), readiness(status)),
                                    rack_view(member(status, "units"))};
  const Json& unassigned = member(status, "unassigned");
  if (!unassigned.empty()) sections.push_back(unassigned_view(unassigned));
  sections.push_back(links_view(status));
  sections.push_back(forwarding_view(member(status, "forwarding")));
  const Json& warnings = member(status, "warnings");
  if (!warnings.empty()) sections.push_back(warnings_view(warnings));
  return join(sections, "\n");
}

}  // namespace gcipu
