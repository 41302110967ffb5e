#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/declare.hpp"
#include "common/api/enums.hpp"
#include "common/api/sensor_records.hpp"
#include "common/api/usage_records.hpp"
#include "common/net/address.hpp"
#include "common/text/text.hpp"

// The records in the API's replies and events. Released keys stay, and new ones go at the end.
namespace gcipu::api {

/// Gives the value of a field that is null when its text is unknown.
inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

struct Link {
  std::string name;
  LinkRole role{};
  LinkState state{};
  Prefix address;
  std::optional<int> mtu;
};
API_RECORD(Link, "One of the host's links. state: missing, refused, no-carrier or up.", name, role,
           state, address, mtu)

struct Part {
  std::optional<Ipv4> address;
  std::optional<Mac> mac;
  PartState state{};
  std::optional<std::string> down_since;
};
API_RECORD(Part, "A BMC or a gateway. state: booting, up or down.", address, mac, state, down_since)

inline bool is_up(const std::optional<Part>& part) { return part && part->state == PartState::up; }

struct Rnic : Part {
  std::optional<std::string> link;
  bool reachable = true;
  std::optional<Ipv4> planned_address;

  bool is_at(std::optional<Ipv4> place) const {
    return place && (address == place || planned_address == place);
  }
};
BOOST_DESCRIBE_STRUCT(Rnic, (Part), (link, reachable, planned_address))
API_NAME(Rnic, read,
         "A machine's RDMA card, and the host's link to it. reachable is false in a rack whose "
         "RDMA switch this host is not cabled to. One that has not been seen in a switched pod "
         "has its slot's planned_address.")

/// These codes of OutOfService are no warning's.
inline constexpr const char* held_code = "held";
inline constexpr const char* not_up_code = "not-up";
inline constexpr const char* withheld_code = "withheld";

struct OutOfService {
  std::string code;
  std::string reason;
  std::string since;
  bool trial_due = false;
  bool passed_over = false;
};
API_RECORD(OutOfService,
           "Why no new job may use a machine. trial_due: it answers, and is to be tried. "
           "passed_over: the controller would not let us withhold it.",
           code, reason, since, trial_due, passed_over)

struct VipuAgent {
  std::optional<std::string> cluster;
  std::optional<std::string> version;
  /// All the versions that it reports. No partition spans machines that differ in this.
  std::optional<std::string> software;
};
API_RECORD(VipuAgent, "What the controller last said of a machine's agent.", cluster, version,
           software)

struct AgentCheck {
  int unit = 0;
  VipuAgent agent;
  std::optional<std::string> fault;
  bool is_trial = false;
};
API_RECORD(AgentCheck, "What a tool has found. A trial with no fault returns a machine to service.",
           unit, agent, fault, is_trial)

struct Unit {
  int unit = 0;
  std::optional<std::string> serial;
  UnitState state{};
  bool master = false;
  std::optional<Part> bmc;
  std::optional<Part> gateway;
  Rnic rnic;
  int rack = 0;
  int slot = 0;
  std::optional<std::string> disabled_reason;
  std::optional<OutOfService> out_of_service;
  std::optional<VipuAgent> agent;
  std::optional<bool> locator_lit;
};
API_RECORD(
    Unit,
    "One machine. state: incomplete, ready, degraded, off, disabled, writing or write-failed.",
    unit, serial, state, master, bmc, gateway, rnic, rack, slot, disabled_reason, out_of_service,
    agent, locator_lit)

struct Unassigned {
  Mac mac;
  Ipv4 address;
  std::string link;
  std::optional<Role> role;
  std::optional<std::string> serial;
  PartState state{};
  std::optional<bool> locator_lit;
};
API_RECORD(Unassigned, "A device that is in no unit. role: bmc, gateway, or null if unknown.", mac,
           address, link, role, serial, state, locator_lit)

struct Port {
  int port = 0;
  int unit = 0;
  Service service{};
  Endpoint target;
  std::optional<std::string> url;
  bool listening = false;
  /// Why it is not listening.
  std::optional<std::string> failure;
};
API_RECORD(Port, "A forwarded port. service: bmc, web or envoy.", port, unit, service, target, url,
           listening, failure)

struct Forwarding {
  bool enabled = false;
  std::optional<std::string> interface;
  std::vector<Port> ports;
  bool allowed = true;
};
API_RECORD(Forwarding, "allowed is false when the settings forbid forwarding.", enabled, interface,
           ports, allowed)

struct Warning {
  std::string code;
  std::string message;
  std::string fix;
  /// The unit and the device that it is about, if it is about one.
  std::optional<int> unit;
  std::optional<Mac> mac;
  Severity severity = Severity::warning;
  std::optional<Action> action;
};
API_RECORD(
    Warning,
    "Something that is wrong now, and how to mend it. severity: notice, warning or critical.", code,
    message, fix, unit, mac, severity, action)

struct Lease {
  Mac mac;
  Ipv4 address;
  std::string link;
  LeaseState state{};
  /// The time left, in seconds.
  std::optional<int64_t> expires_in;
  bool kept = false;
  std::optional<int> unit;
  std::optional<Role> role;
  /// Its name under "hosts" in the settings.
  std::optional<std::string> host;
};
API_RECORD(Lease, "A binding. state: offered, bound, held, released, expired or moving.", mac,
           address, link, state, expires_in, kept, unit, role, host)

struct Counter {
  std::string name;
  uint64_t value = 0;
};
API_RECORD(Counter, "A count since the daemon started.", name, value)

struct Evidence {
  std::string fact;
  std::string source;
};
API_RECORD(Evidence, "Why the daemon believes one fact about a unit.", fact, source)

struct HostKey {
  Mac mac;
  std::optional<std::string> key;
  std::optional<int> credentials_key;
};
API_RECORD(HostKey,
           "A part that may be sent a password, and its pinned SSH key. credentials_key is set if "
           "its own login is not under its unit's number, and is 0 for none.",
           mac, key, credentials_key)

struct Release {
  std::string version;
  std::string folder;
};
API_RECORD(Release, "The release of the machines' software that the pod is to run.", version,
           folder)

struct Maintenance {
  std::string task;
  std::string user;
  std::string since;
  std::optional<std::vector<int>> units;

  bool covers(int unit) const { return !units || std::ranges::count(*units, unit) > 0; }
};
API_RECORD(Maintenance,
           "The lock that is held while firmware is written. It keeps jobs off its units, or off "
           "all if that is null.",
           task, user, since, units)

struct Hold {
  std::vector<int> units;
  std::string user;
  std::string task;
};
API_RECORD(Hold, "A tool that is at work on some units now.", units, user, task)

struct Repair {
  int unit = 0;
  std::string user;
  std::string since;
  /// These are the parts of the machine that is to go.
  std::optional<Mac> bmc;
  std::optional<Mac> gateway;
  /// The BMCs and gateways without a unit that were there before the old machine went.
  std::vector<Mac> bystanders;

  bool has_newcomer(const Unit& now) const {
    return (now.bmc && now.bmc->address && now.bmc->mac != bmc) ||
           (now.gateway && now.gateway->address && now.gateway->mac != gateway);
  }
};
API_RECORD(Repair, "A replacement that is under way.", unit, user, since, bmc, gateway, bystanders)

struct Write {
  int unit = 0;
  WriteState state{};
  std::string log;
};
API_RECORD(Write, "A firmware write that is not verified. state: writing or failed.", unit, state,
           log)

struct Event {
  std::string time;
  Level level{};
  std::string event;
  std::string message;
  std::optional<std::string> link;
  std::optional<Mac> mac;
  std::optional<Ipv4> address;
  std::optional<int> unit;
  std::optional<std::string> serial;
  std::optional<std::string> user;
};
API_RECORD(Event, "One line of the daemon's log. level: info, warning or error.", time, level,
           event, message, link, mac, address, unit, serial, user)

struct PastEvent {
  std::string time;
  std::optional<int> unit;
  std::string code;
  std::string message;
  Level level{};
  std::optional<std::string> serial;
  std::optional<std::string> user;
  int64_t count = 1;
  std::optional<std::string> first_time;
};
API_RECORD(PastEvent,
           "One line of the history. unit is the number that the machine had then. If count is "
           "above 1, it happened that often from first_time to time.",
           time, unit, code, message, level, serial, user, count, first_time)

struct Card {
  /// Its PCI address, such as 0000:1a:00.0.
  std::string address;
  std::string model;
  std::optional<std::string> driver;
  std::optional<int> link_width;
  CardState state{};
  std::optional<std::string> device_node;
};
API_RECORD(Card, "A PCIe IPU. state: ok, narrow-link, no-device-node, no-driver or missing.",
           address, model, driver, link_width, state, device_node)

struct Partition {
  std::string name;
  int size = 0;
  /// The controller's own word, in lower case.
  std::string state;
  std::string cluster;
  /// It is empty until the controller has said which they are.
  std::vector<int> units;
  /// It is null if another tool made the partition.
  std::optional<std::string> made_by;
  /// How many IPUs it has in each of `units`. Version 0.2.0 did not store that.
  std::optional<std::vector<int>> ipus;
  /// Which machine it has lost, and how. The daemon alone sets it.
  std::optional<std::string> broken;
  /// Which IPUs it has in each of `units`, with bit 0 for the first.
  std::optional<std::vector<int>> ipu_masks;
};
API_RECORD(Partition, "Some IPUs that V-IPU has set aside for one job or user.", name, size, state,
           cluster, units, made_by, ipus, broken, ipu_masks)

struct Capacity {
  int total = 0;
  int usable = 0;
  std::optional<int> free;
  std::optional<int> largest;
};
API_RECORD(Capacity,
           "In IPUs. free, and the largest partition that fits, are null until V-IPU is asked.",
           total, usable, free, largest)

struct Impact {
  std::vector<int> units;
  std::vector<std::string> partitions;
  bool stops_controller = false;
};
API_RECORD(Impact, "What stops with some units, by the list of partitions that is on record.",
           units, partitions, stops_controller)

/// The whole pod: the reply of GetStatus.
struct Status {
  PodState state{};
  int expected = 0;
  Prefix subnet;
  /// The management link comes first.
  std::vector<Link> links;
  std::vector<Unit> units;
  std::vector<Unassigned> unassigned;
  Forwarding forwarding;
  /// The worst come first.
  std::vector<Warning> warnings;
  std::optional<Release> release;
  std::optional<Maintenance> maintenance;
  std::vector<Write> writes;
  FabricKind fabric{};
  HostRole role{};
  std::vector<Card> cards;
  /// The daemon never asks the controller, so these are as a tool listed them at that time.
  std::vector<Partition> partitions;
  std::optional<std::string> partitions_listed;
  /// The present numbers of the machines that V-IPU was set up with, or null if it is not set up.
  std::optional<std::vector<int>> vipu_units;
  Capacity capacity;
  std::vector<Repair> repairs;
  std::optional<std::string> controller_version;
  std::vector<Hold> holds;
};
API_FIELDS(Status, state, expected, subnet, links, units, unassigned, forwarding, warnings, release,
           maintenance, writes, fabric, role, cards, partitions, partitions_listed, vipu_units,
           capacity, repairs, controller_version, holds)

inline bool is_vipu_member(const Status& status, int unit) {
  return status.vipu_units && std::ranges::binary_search(*status.vipu_units, unit);
}

/// A phrase such as "3 of 4 machines ready".
inline std::string readiness(const Status& status) {
  if (status.fabric == FabricKind::none) {
    return fmt::format("{} of {} ready",
                       std::ranges::count(status.cards, CardState::ok, &Card::state),
                       counted(status.cards.size(), "PCIe IPU"));
  }
  const auto ready = std::ranges::count(status.units, UnitState::ready, &Unit::state);
  const auto disabled = std::ranges::count(status.units, UnitState::disabled, &Unit::state);
  const auto enabled = counted(status.units.size() - static_cast<size_t>(disabled), "machine");
  return fmt::format("{} of {} ready{}", ready, enabled,
                     disabled > 0 ? fmt::format(", {} disabled", disabled) : "");
}

struct Outage {
  std::string time;
  std::string reason;
};
API_RECORD(Outage, "A fault that took a machine out of service.", time, reason)

/// The reply of GetUnit. The four fields after `unit` are about its BMC.
struct UnitDetails {
  Unit unit;
  std::optional<std::string> firmware;
  std::optional<Power> power;
  std::optional<LoginState> login;
  std::optional<std::string> certificate;
  std::vector<Evidence> evidence;
  std::vector<Sensor> sensors;
  /// How many seconds the BMC's clock was ahead of the host's, when it was last read.
  std::optional<int64_t> clock_error;
  /// It has a pin that AssignUnit made.
  bool assigned = false;
  std::optional<Outage> last_outage;
};
API_FIELDS(UnitDetails, unit, firmware, power, login, certificate, evidence, sensors, clock_error,
           assigned, last_outage)

/// The reply of most methods that change something: a sentence that says what was done.
struct Done {
  std::string message;
};
API_FIELDS(Done, message)

/// The parameters of every error.
struct Failure {
  std::string message;
  std::string fix;
};
API_FIELDS(Failure, message, fix)

}  // namespace gcipu::api
