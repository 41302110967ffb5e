#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

std::string time_left(int64_t seconds) {
  if (seconds >= 86400) return fmt::format("{}d{}h", seconds / 86400, seconds % 86400 / 3600);
  if (seconds >= 3600) return fmt::format("{}h{}m", seconds / 3600, seconds % 3600 / 60);
  return fmt::format("{}m{}s", seconds / 60, seconds % 60);
}

std::string counters_view(const char* lead, const std::vector<api::Counter>& counters) {
  std::vector<std::string> parts;
  for (const api::Counter& counter : counters) {
    if (counter.value != 0) parts.push_back(shown(counter.value) + " " + shown(counter.name));
  }
  return wrap(lead, parts.empty() ? "none" : join(parts));
}

}  // namespace

std::string unit_view(const api::UnitDetails& details) {
  const api::Unit& unit = details.unit;
  const Cell state = state_cell(unit.state);
  std::string text = fmt::format("Unit {}{} is {}.\n\n", unit.unit,
                                 unit.master ? ", the master," : "", paint(state.text, state.tone));
  Table parts({"PART", "STATE", "ADDRESS", "MAC", "LINK"});
  Table facts;
  facts.add({{"Serial"}, {shown(unit.serial)}});
  for (const api::Role role : all_roles) {
    const auto part = part_in(unit, role);
    const bool is_out_of_reach = role == api::Role::rnic && !unit.rnic.reachable;
    parts.add(row_of(noun_for(role),
                     is_out_of_reach ? Cell{"out of reach"} : state_cell(state_of(part)),
                     address_of(part), mac_of(part),
                     role == api::Role::rnic ? unit.rnic.link.value_or("") : ""));
    if (part && part->down_since)
      facts.add({{fmt::format("{} down since", noun_for(role))}, {shown(part->down_since)}});
  }
  if (unit.disabled_reason) facts.add({{"Disabled for"}, {shown(unit.disabled_reason)}});
  facts.add({{"Power"}, {shown(details.power)}});
  facts.add({{"BMC firmware"}, {shown(details.firmware)}});
  facts.add({{"BMC login"}, {shown(details.login)}});
  facts.add({{"Certificate"}, {shown(details.certificate)}});
  text += parts.str() + "\n" + facts.str() + "\nEvidence\n";
  for (const api::Evidence& item : details.evidence)
    text += wrap("  - ", shown(item.fact) + ": " + shown(item.source));
  return details.sensors.empty() ? text : text + "\n" + sensor_table(details.sensors);
}

std::string leases_view(const api::ListLeases::Reply& reply) {
  Table table({"ADDRESS", "MAC", "LINK", "PART", "STATE", "EXPIRES"});
  for (const api::Lease& lease : reply.leases) {
    const std::string part = (lease.unit ? shown(lease.unit) + " " : "") +
                             (lease.host ? shown(lease.host) : shown(lease.role));
    table.add(row_of(lease.address, lease.mac, lease.link, part, state_cell(lease.state),
                     lease.expires_in ? time_left(*lease.expires_in) : "-"));
  }
  return (reply.leases.empty() ? "No device has asked for an address yet.\n" : table.str()) + "\n" +
         counters_view("Received: ", reply.received) + counters_view("Sent:     ", reply.sent) +
         counters_view("Dropped:  ", reply.dropped);
}

std::string event_view(const api::Event& event) {
  const bool is_info = event.level == api::Level::info;
  const std::string text = (is_info ? "" : shown(event.level) + ": ") + shown(event.message);
  return fmt::format("{} {}\n", paint(shown(event.time), Tone::faint),
                     paint(text, is_info ? Tone::plain : Tone::caution));
}

}  // namespace gcipu
