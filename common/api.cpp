#include "common/api.hpp"

#include <fmt/format.h>

#include <array>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "common/text.hpp"

namespace gcipu::api {
namespace {

constexpr std::array<std::pair<ErrorKind, std::string_view>, 6> error_names{{
    {ErrorKind::failed, "Failed"},
    {ErrorKind::invalid_argument, "InvalidArgument"},
    {ErrorKind::not_found, "NotFound"},
    {ErrorKind::not_permitted, "NotPermitted"},
    {ErrorKind::bad_settings, "BadSettings"},
    {ErrorKind::not_saved, "NotSaved"},
}};

/// Reads "name: type, name: type".
Fields fields(std::string_view list) {
  Fields parsed;
  for (const std::string& item : split(list, ',')) {
    const auto parts = split(item, ':');
    parsed.push_back({std::string(trim(parts.at(0))), std::string(trim(parts.at(1)))});
  }
  return parsed;
}

std::string describe(const Fields& list) {
  if (list.empty()) return "()";
  std::vector<std::string> lines;
  for (const Field& field : list) lines.push_back(fmt::format("  {}: {}", field.name, field.type));
  return fmt::format("(\n{}\n)", join(lines, ",\n"));
}

}  // namespace

const std::vector<Record>& records() {
  static const std::vector<Record> all{
      {"Link", "One of the host's links. state: missing, refused, no-carrier or up.",
       fields("name: string, role: string, state: string, address: string, mtu: ?int")},
      {"Part", "A BMC or a gateway. state: booting, up or down.",
       fields("address: ?string, mac: ?string, state: string, down_since: ?string")},
      {"Rnic", "A machine's end of its RDMA cable, and the host's link at the other.",
       fields("address: ?string, mac: ?string, state: string, down_since: ?string, link: ?string")},
      {"Unit",
       "One machine. state: incomplete, ready, degraded, off, disabled, writing or write-failed.",
       fields("unit: int, serial: ?string, state: string, master: bool, bmc: ?Part,"
              "gateway: ?Part, rnic: Rnic")},
      {"Unassigned", "A device that is in no unit. role: bmc, gateway, or null if unknown.",
       fields("mac: string, address: string, link: string, role: ?string, serial: ?string,"
              "state: string")},
      {"Port", "A forwarded port. service: bmc, web or envoy.",
       fields("port: int, unit: int, service: string, target: string, url: ?string,"
              "listening: bool")},
      {"Forwarding", "allowed is false when the settings forbid forwarding.",
       fields("enabled: bool, interface: ?string, ports: []Port, allowed: bool")},
      {"Warning", "Something that is wrong now, and how to mend it.",
       fields("code: string, message: string, fix: string")},
      {"Lease", "A binding. state: offered, bound, held, released, expired or moving.",
       fields("mac: string, address: string, link: string, state: string, expires_in: ?int,"
              "kept: bool, unit: ?int, role: ?string")},
      {"Counter", "A count since the daemon started.", fields("name: string, value: int")},
      {"Evidence", "Why the daemon believes one fact about a unit.",
       fields("fact: string, source: string")},
      {"HostKey",
       "A part that may be sent a password, and its pinned SSH key. credentials_key is set if its "
       "own login is not under its unit's number, and is 0 for none.",
       fields("mac: string, key: ?string, credentials_key: ?int")},
      {"Release", "The release of the machines' software that the pod is to run.",
       fields("version: string, folder: string")},
      {"Maintenance", "The lock that is held while firmware is written.",
       fields("task: string, user: string, since: string")},
      {"Write", "A firmware write that is not verified. state: writing or failed.",
       fields("unit: int, state: string, log: string")},
      {"Event", "One line of the daemon's log. level: info, warning or error.",
       fields("time: string, level: string, event: string, message: string, link: ?string,"
              "mac: ?string, address: ?string, unit: ?int, serial: ?string, user: ?string")},
  };
  return all;
}

const std::vector<Method>& methods() {
  static const Fields unit_details = fields(
      "unit: Unit, firmware: ?string, power: ?string, login: ?string,"
      "certificate: ?string, evidence: []Evidence");
  static const Fields done = fields("message: string");
  static const std::vector<Method> all{
      {"GetStatus",
       "The whole pod. state: waiting, ready, degraded or maintenance.",
       Access::read,
       {},
       fields("state: string, expected: int, subnet: string, links: []Link, units: []Unit,"
              "unassigned: []Unassigned, forwarding: Forwarding, warnings: []Warning,"
              "release: ?Release, maintenance: ?Maintenance, writes: []Write")},
      {"GetVersion", "The daemon's version.", Access::read, {}, fields("version: string")},
      {"Watch",
       "Streams events. The first reply confirms the subscription.",
       Access::stream,
       {},
       fields("event: Event")},
      {"ListLeases",
       "Every binding, and the DHCP server's counters.",
       Access::read,
       {},
       fields("leases: []Lease, received: []Counter, sent: []Counter, dropped: []Counter")},
      {"ForgetLease", "Forgets a device that has gone, and frees its address.", Access::change,
       fields("mac: string"), done},
      {"GetForwarding", "The forwarded ports.", Access::read, {}, fields("forwarding: Forwarding")},
      {"SetForwarding", "Switches forwarding, at once and across restarts.", Access::change,
       fields("enabled: bool"), fields("forwarding: Forwarding")},
      {"GetUnit", "One unit, by number or serial, with the evidence.", Access::read,
       fields("unit: string"), unit_details},
      {"AssignUnit", "Pins parts to a unit number.", Access::change,
       fields("unit: int, serial: ?string, bmc_mac: ?string, gateway_mac: ?string, link: ?string"),
       done},
      {"UnassignUnit", "Removes the pins that AssignUnit made.", Access::change,
       fields("unit: int"), done},
      {"ReplaceUnit", "Gives a silent unit's number, addresses and port to a new machine.",
       Access::change, fields("unit: int"), done},
      {"Trust", "Accepts a stranger or a changed certificate or key, by unit, serial or MAC.",
       Access::change, fields("target: string"), done},
      {"SetUnitEnabled", "A disabled unit does not count against ready.", Access::change,
       fields("unit: int, enabled: bool"), done},
      {"ListHostKeys",
       "The pod's own BMCs and gateways, with their SSH keys.",
       Access::read,
       {},
       fields("keys: []HostKey")},
      {"OfferHostKey", "Pins a part's first SSH key. A different one waits for Trust.",
       Access::change, fields("mac: string, key: string"), done},
      {"SetPower", "Asks a BMC, by unit number, serial or MAC, to power its machine on or off.",
       Access::change, fields("target: string, on: bool, hard: ?bool"), done},
      {"SetRelease", "Chooses the release that the pod is to run. It writes nothing to a machine.",
       Access::change, fields("version: string, folder: string"), done},
      {"BeginMaintenance", "Takes the lasting lock, or goes on under it with the same task.",
       Access::change, fields("task: string"), done},
      {"EndMaintenance", "Lifts the lock, once every write has ended.", Access::change, {}, done},
      {"BeginWrite", "Notes that a unit's firmware is being written, and allows it one re-pin.",
       Access::change, fields("unit: int, log: string"), done},
      {"EndWrite", "Notes that the writer has gone. Unless verified, the write stays as failed.",
       Access::change, fields("unit: int, verified: bool"), done},
      {"AllowRepin", "Accepts one new certificate and one new SSH key in the next half hour.",
       Access::change, fields("target: string"), done},
      {"Discover",
       "Probes again now, and retries a refused password once.",
       Access::change,
       {},
       done},
      {"Reload", "Reads the settings again. pending lists changes that wait for consent.",
       Access::change, fields("allow_disruption: ?bool"),
       fields("message: string, pending: []string")},
  };
  return all;
}

const Record* find_record(std::string_view name) {
  return find_where(records(), [&](const Record& record) { return record.name == name; });
}

const Method* find_method(std::string_view name) {
  return find_where(methods(), [&](const Method& method) { return method.name == name; });
}

std::string_view error_name(ErrorKind kind) {
  const auto* entry = find_where(error_names, [&](const auto& e) { return e.first == kind; });
  return entry != nullptr ? entry->second : "Failed";
}

ErrorKind error_kind(std::string_view name) {
  const auto* entry = find_where(error_names, [&](const auto& e) { return e.second == name; });
  return entry != nullptr ? entry->first : ErrorKind::failed;
}

std::string varlink_description() {
  std::string text = fmt::format(
      "# The network of a Direct Attach pod. Readers must allow for new keys and values.\n"
      "interface {}\n",
      varlink_interface);
  for (const Record& record : records()) {
    text +=
        fmt::format("\n# {}\ntype {} {}\n", record.summary, record.name, describe(record.fields));
  }
  for (const Method& method : methods()) {
    text += fmt::format("\n# {}\nmethod {}{} -> {}\n", method.summary, method.name,
                        describe(method.in), describe(method.out));
  }
  for (const auto& entry : error_names) {
    text += fmt::format("\nerror {} (message: string, fix: string)\n", entry.second);
  }
  return text;
}

}  // namespace gcipu::api
