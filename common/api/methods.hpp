#pragma once

#include "common/api/records.hpp"
#include "common/api/survey_records.hpp"

// The API's methods. On D-Bus the parameters are positional, so those of a released method can
// never change. docs/api.md says how to add a method.
namespace gcipu::api {

struct GetStatus {
  using Reply = Status;
};
API_METHOD(GetStatus, read, "The whole pod. state: waiting, ready, degraded or maintenance.")

struct GetVersion {
  struct Reply {
    std::string version;
  };
};
API_METHOD(GetVersion, read, "The daemon's version.")
API_FIELDS(GetVersion::Reply, version)

struct Watch {
  struct Reply {
    Event event;
  };
};
API_METHOD(Watch, stream, "Streams events. The first reply confirms the subscription.")
API_FIELDS(Watch::Reply, event)

struct ListLeases {
  struct Reply {
    std::vector<Lease> leases;
    std::vector<Counter> received;
    std::vector<Counter> sent;
    std::vector<Counter> dropped;
  };
};
API_METHOD(ListLeases, read, "Every binding, and the DHCP server's counters.")
API_FIELDS(ListLeases::Reply, leases, received, sent, dropped)

struct ForgetLease {
  std::string mac;
  using Reply = Done;
};
API_METHOD(ForgetLease, change, "Forgets a device that has gone, and frees its address.", mac)

struct GetForwarding {
  struct Reply {
    Forwarding forwarding;
  };
};
API_METHOD(GetForwarding, read, "The forwarded ports.")
API_FIELDS(GetForwarding::Reply, forwarding)

struct SetForwarding {
  bool enabled = false;
  using Reply = GetForwarding::Reply;
};
API_METHOD(SetForwarding, change, "Switches forwarding, at once and across restarts.", enabled)

struct GetUnit {
  std::string unit;
  using Reply = UnitDetails;
};
API_METHOD(GetUnit, read, "One unit, by number or serial, with the evidence.", unit)

struct AssignUnit {
  int unit = 0;
  std::optional<std::string> serial;
  std::optional<std::string> bmc_mac;
  std::optional<std::string> gateway_mac;
  std::optional<std::string> link;
  using Reply = Done;
};
API_METHOD(AssignUnit, change, "Pins parts to a unit number.", unit, serial, bmc_mac, gateway_mac,
           link)

struct UnassignUnit {
  int unit = 0;
  using Reply = Done;
};
API_METHOD(UnassignUnit, change, "Removes the pins that AssignUnit made.", unit)

struct ReplaceUnit {
  int unit = 0;
  using Reply = Done;
};
API_METHOD(ReplaceUnit, change,
           "Gives a silent unit's number, addresses and port to a new machine.", unit)

struct Trust {
  std::string target;
  using Reply = Done;
};
API_METHOD(Trust, change,
           "Accepts a stranger or a changed certificate or key, by unit, serial or MAC.", target)

struct SetUnitEnabled {
  int unit = 0;
  bool enabled = false;
  using Reply = Done;
};
API_METHOD(SetUnitEnabled, change, "A disabled unit does not count against ready.", unit, enabled)

struct ListHostKeys {
  struct Reply {
    std::vector<HostKey> keys;
  };
};
API_METHOD(ListHostKeys, read, "The pod's own BMCs and gateways, with their SSH keys.")
API_FIELDS(ListHostKeys::Reply, keys)

struct OfferHostKey {
  std::string mac;
  std::string key;
  using Reply = Done;
};
API_METHOD(OfferHostKey, change, "Pins a part's first SSH key. A different one waits for Trust.",
           mac, key)

struct SetPower {
  std::string target;
  bool on = false;
  std::optional<bool> hard;
  using Reply = Done;
};
API_METHOD(SetPower, change,
           "Asks a BMC, by unit number, serial or MAC, to power its machine on or off.", target, on,
           hard)

struct SetRelease {
  std::string version;
  std::string folder;
  using Reply = Done;
};
API_METHOD(SetRelease, change,
           "Chooses the release that the pod is to run. It writes nothing to a machine.", version,
           folder)

struct BeginMaintenance {
  std::string task;
  using Reply = Done;
};
API_METHOD(BeginMaintenance, change,
           "Takes the lasting lock, or goes on under it with the same task.", task)

struct EndMaintenance {
  using Reply = Done;
};
API_METHOD(EndMaintenance, change, "Lifts the lock, once every write has ended.")

struct BeginWrite {
  int unit = 0;
  std::string log;
  using Reply = Done;
};
API_METHOD(BeginWrite, change,
           "Notes that a unit's firmware is being written, and allows it one re-pin.", unit, log)

struct EndWrite {
  int unit = 0;
  bool verified = false;
  using Reply = Done;
};
API_METHOD(EndWrite, change,
           "Notes that the writer has gone. Unless verified, the write stays as failed.", unit,
           verified)

struct AllowRepin {
  std::string target;
  using Reply = Done;
};
API_METHOD(AllowRepin, change,
           "Accepts one new certificate and one new SSH key in the next half hour.", target)

struct Discover {
  using Reply = Done;
};
API_METHOD(Discover, change, "Probes again now, and retries a refused password once.")

struct Reload {
  std::optional<bool> allow_disruption;
  struct Reply {
    std::string message;
    std::vector<std::string> pending;
  };
};
API_METHOD(Reload, change, "Reads the settings again. pending lists changes that wait for consent.",
           allow_disruption)
API_FIELDS(Reload::Reply, message, pending)

struct PreviewReload {
  std::optional<std::string> settings;
  struct Reply {
    std::vector<std::string> pending;
  };
};
API_METHOD(PreviewReload, change,
           "What would wait for consent after Reload, or if the settings' file had this text.",
           settings)
API_FIELDS(PreviewReload::Reply, pending)

struct Locate {
  std::string target;
  bool on = true;
  using Reply = Done;
};
API_METHOD(Locate, change,
           "Switches a machine's locator light, by unit number, serial or BMC's MAC.", target, on)

struct ListSensors {
  struct Reply {
    std::vector<Sensor> sensors;
    /// In watts. It is the sum over `machines_measured` machines, and is null if that is 0.
    std::optional<double> total_power;
    int machines_measured = 0;
  };
};
API_METHOD(ListSensors, read, "Every unit's latest readings, worst first.")
API_FIELDS(ListSensors::Reply, sensors, total_power, machines_measured)

struct GetHistory {
  std::optional<std::string> unit;
  std::optional<std::string> since;
  std::optional<int64_t> after;
  struct Reply {
    std::vector<PastEvent> events;
    std::optional<int64_t> next;
    /// Pass it as `after`, to get only what happens from now on.
    int64_t latest = 0;
  };
};
API_METHOD(GetHistory, read,
           "What happened, oldest first. If next is set, pass it as after to get the rest.", unit,
           since, after)
API_FIELDS(GetHistory::Reply, events, next, latest)

struct CheckPod {
  struct Reply {
    CheckLevel level{};
    std::vector<std::string> reasons;
    std::string summary;
  };
};
API_METHOD(CheckPod, read, "level: ok, warning, or critical if no new job could run.")
API_FIELDS(CheckPod::Reply, level, reasons, summary)

struct ReadBmcs {
  using Reply = Done;
};
API_METHOD(ReadBmcs, change,
           "Logs in to each BMC and reads it now. It retries no refused password.")

struct DisableUnit {
  int unit = 0;
  std::string reason;
  using Reply = Done;
};
API_METHOD(DisableUnit, change, "Disables a unit, with a reason that the status shows.", unit,
           reason)

struct SetVipuUnits {
  std::vector<int> units;
  using Reply = Done;
};
API_METHOD(SetVipuUnits, change, "Notes that V-IPU is set up with these units as they are now.",
           units)

struct RecordAccess {
  int unit = 0;
  std::string part;
  std::optional<std::string> command;
  using Reply = Done;
};
API_METHOD(RecordAccess, change,
           "Notes in the history that the caller opens a shell, or runs a command, on a part.",
           unit, part, command)

struct ChangeBmcPassword {
  std::string target;
  using Reply = Done;
};
API_METHOD(ChangeBmcPassword, change,
           "Sets a BMC's password to its new_password in the credentials, and logs in with that.",
           target)

struct RecordPartitions {
  std::vector<Partition> partitions;
  using Reply = Done;
};
API_METHOD(RecordPartitions, change,
           "Notes what the V-IPU controller has now. A maker that is known already is kept.",
           partitions)

struct ForgetCard {
  std::string address;
  using Reply = Done;
};
API_METHOD(ForgetCard, change, "Forgets a PCIe IPU that has been taken out.", address)

struct ListVitals {
  struct Reply {
    std::vector<Vitals> vitals;
  };
};
API_METHOD(ListVitals, read, "The latest of each unit whose readings are fresh.")
API_FIELDS(ListVitals::Reply, vitals)

struct GetTrend {
  std::string unit;
  struct Reply {
    std::vector<PastVitals> readings;
    std::vector<SensorLimits> limits;
    /// By the host's clock, so that a reader can tell how old the last reading is.
    std::string now;
  };
};
API_METHOD(GetTrend, read, "One unit's last hour, oldest first, and its sensors' limits.", unit)
API_FIELDS(GetTrend::Reply, readings, limits, now)

struct ReassignUnit {
  int unit = 0;
  std::optional<std::string> serial;
  std::optional<std::string> bmc_mac;
  std::optional<std::string> gateway_mac;
  std::optional<std::string> link;
  using Reply = Done;
};
API_METHOD(ReassignUnit, change,
           "As AssignUnit, even if that takes the unit from a machine that answers.", unit, serial,
           bmc_mac, gateway_mac, link)

struct GetImpact {
  std::vector<int> units;
  struct Reply {
    Impact impact;
  };
};
API_METHOD(GetImpact, read, "What it would disturb to stop these units.", units)
API_FIELDS(GetImpact::Reply, impact)

struct HoldUnits {
  std::string holder;
  std::vector<int> units;
  std::string task;
  using Reply = Done;
};
API_METHOD(HoldUnits, change,
           "Keeps these units out of service for 30 s, in place of those that the holder had.",
           holder, units, task)

struct LockUnits {
  std::string task;
  std::vector<int> units;
  using Reply = Done;
};
API_METHOD(LockUnits, change, "As BeginMaintenance, but jobs go on starting on the other units.",
           task, units)

struct BeginRepair {
  int unit = 0;
  using Reply = Done;
};
API_METHOD(BeginRepair, change, "Keeps a unit out of service until SetUnitEnabled enables it.",
           unit)

struct RecordAgents {
  std::optional<std::string> controller_version;
  std::vector<AgentCheck> checks;
  using Reply = Done;
};
API_METHOD(RecordAgents, change,
           "Notes what the controller says of some machines, and their trials.", controller_version,
           checks)

struct RecordPassedOver {
  int unit = 0;
  using Reply = Done;
};
API_METHOD(RecordPassedOver, change,
           "Notes that a unit could not be withheld, so that this is not tried again at once.",
           unit)

struct ListIpus {
  struct Reply {
    std::vector<Ipu> ipus;
    std::optional<std::string> listed;
  };
};
API_METHOD(ListIpus, read, "Each IPU. listed is when a tool last read any.")
API_FIELDS(ListIpus::Reply, ipus, listed)

struct RecordIpus {
  std::vector<Ipu> ipus;
  using Reply = Done;
};
API_METHOD(RecordIpus, change, "Notes what a tool has read of some IPUs.", ipus)

struct GetReport {
  std::optional<std::string> since;
  std::optional<std::string> until;
  struct Reply {
    std::vector<MachineUsage> units;
    std::vector<UserUsage> users;
    int64_t observed_seconds = 0;
    int64_t unobserved_seconds = 0;
    std::string since;
    std::string until;
  };
};
API_METHOD(GetReport, read, "Availability, energy and use, by default over the last 30 days.",
           since, until)
API_FIELDS(GetReport::Reply, units, users, observed_seconds, unobserved_seconds, since, until)

struct GetEnergy {
  std::string partition;
  struct Reply {
    std::optional<double> energy_kwh;
  };
};
API_METHOD(GetEnergy, read,
           "What a partition has drawn so far, or null if some of that is unknown.", partition)
API_FIELDS(GetEnergy::Reply, energy_kwh)

struct RecordJobFault {
  int unit = 0;
  std::string text;
  using Reply = Done;
};
API_METHOD(RecordJobFault, change,
           "Notes in the history that a job blames a unit. It changes nothing else.", unit, text)

struct GetSensorTrend {
  std::string unit;
  std::string sensor;
  struct Reply {
    std::vector<PastReading> readings;
  };
};
API_METHOD(GetSensorTrend, read, "One sensor's last hour, oldest first.", unit, sensor)
API_FIELDS(GetSensorTrend::Reply, readings)

struct VacateUnit {
  int unit = 0;
  using Reply = Done;
};
API_METHOD(VacateUnit, change,
           "As UnassignUnit, and a machine that has its slot's addresses leaves the slot too.",
           unit)

struct BeginSurvey {
  std::string mac;
  using Reply = Done;
};
API_METHOD(BeginSurvey, change, "Reads a part again, and records that. It retries no password.",
           mac)

struct EndSurvey {
  std::string mac;
  struct Reply {
    std::optional<PartSurvey> survey;
  };
};
API_METHOD(EndSurvey, change, "Gives the recording once, or null while the part is being read.",
           mac)
API_FIELDS(EndSurvey::Reply, survey)

}  // namespace gcipu::api
