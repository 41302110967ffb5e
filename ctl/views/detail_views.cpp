#include "common/json.hpp"
#include "common/text.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

std::string time_left(const Json& seconds) {
  if (!seconds.is_number_integer()) return "-";
  const auto left = seconds.get<int64_t>();
  if (left >= 86400) return fmt::format("{}d{}h", left / 86400, left % 86400 / 3600);
  if (left >= 3600) return fmt::format("{}h{}m", left / 3600, left % 3600 / 60);
  return fmt::format("{}m{}s", left / 60, left % 60);
}

std::string counters_view(const char* lead, const Json& counters) {
  std::vector<std::string> parts;
  for (const Json& counter : counters) {
    if (member(counter, "value") != 0) {
      parts.push_back(shown(counter, "value") + " " + shown(counter, "name"));
    }
  }
  return wrap(lead, parts.empty() ? "none" : join(parts));
}

}  // namespace

std::string unit_view(const Json& details) {
  const Json& unit = member(details, "unit");
  const Cell state = state_cell(unit);
  std::string text = fmt::format("Unit {}{} is {}.\n\n", shown(unit, "unit"),
                                 member(unit, "master") == true ? ", the master," : "",
                                 paint(state.text, state.tone));
  Table parts({"PART", "STATE", "ADDRESS", "MAC", "LINK"});
  for (const auto& [key, name] : part_names) {
    const Json& part = member(unit, key);
    parts.add({{name},
               state_cell(part),
               {shown(part, "address")},
               {shown(part, "mac")},
               {member(part, "link").is_null() ? "" : shown(part, "link")}});
  }
  Table facts;
  facts.add({{"Serial"}, {shown(unit, "serial")}});
  for (const auto& [key, name] : part_names) {
    if (!member(member(unit, key), "down_since").is_null())
      facts.add({{fmt::format("{} down since", name)}, {shown(member(unit, key), "down_since")}});
  }
  facts.add({{"Power"}, {shown(details, "power")}});
  facts.add({{"BMC firmware"}, {shown(details, "firmware")}});
  facts.add({{"BMC login"}, {shown(details, "login")}});
  facts.add({{"Certificate"}, {shown(details, "certificate")}});
  text += parts.str() + "\n" + facts.str() + "\nEvidence\n";
  for (const Json& item : member(details, "evidence")) {
    text += wrap("  - ", shown(item, "fact") + ": " + shown(item, "source"));
  }
  return text;
}

std::string leases_view(const Json& reply) {
  Table table({"ADDRESS", "MAC", "LINK", "PART", "STATE", "EXPIRES"});
  for (const Json& lease : member(reply, "leases")) {
    const std::string unit = member(lease, "unit").is_null() ? "" : shown(lease, "unit") + " ";
    table.add({{shown(lease, "address")},
               {shown(lease, "mac")},
               {shown(lease, "link")},
               {unit + shown(lease, "role")},
               state_cell(lease),
               {time_left(member(lease, "expires_in"))}});
  }
  return (member(reply, "leases").empty() ? "No device has asked for an address yet.\n"
                                          : table.str()) +
         "\n" + counters_view("Received: ", member(reply, "received")) +
         counters_view("Sent:     ", member(reply, "sent")) +
         counters_view("Dropped:  ", member(reply, "dropped"));
}

std::string event_view(const Json& event) {
  const std::string level = shown(event, "level");
  const Tone tone = level == "info" ? Tone::plain : Tone::caution;
  return fmt::format("{} {}\n", paint(shown(event, "time"), Tone::faint),
                     paint((level == "info" ? "" : level + ": ") + shown(event, "message"), tone));
}

}  // namespace gcipu
