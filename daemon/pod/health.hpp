#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/warning.hpp"
#include "daemon/pod/roster.hpp"

// Units and liveness -> the state of each unit and of the pod.
namespace gcipu {

enum class UnitState { incomplete, ready, degraded, off, disabled, writing, write_failed };
/// `maintenance`: the lock is held, or a write of firmware has not been verified.
enum class PodState { waiting, ready, degraded, maintenance };

const char* name_of(UnitState state);
const char* name_of(PodState state);

struct PartStatus {
  std::optional<Mac> mac;
  std::optional<Ipv4> address;
  PartState state = PartState::down;
  /// What is sent to its address may reach another device.
  bool is_ambiguous = false;
  /// When it was found to be down. Empty if it is not.
  std::string down_since;

  bool operator==(const PartStatus&) const = default;
};

/// What is known of one RDMA link.
struct Cable {
  /// As the kernel calls it now.
  std::string shown_name;
  /// Missing and refused links have warnings of their own.
  bool is_ours = false;
  bool carrier = false;
  PartStatus rnic;
};

struct PodFacts {
  const Roster& roster;
  const Devices& devices;
  std::map<std::string, Cable> cables;
  int master_unit = 1;
  std::string credentials_path;
  std::vector<Pin> pins;
  std::string management_link;
};

struct UnitStatus {
  int number = 0;
  std::string serial;
  UnitState state = UnitState::incomplete;
  bool master = false;
  std::optional<PartStatus> bmc;
  std::optional<PartStatus> gateway;
  PartStatus rnic;
  std::string link;

  bool operator==(const UnitStatus&) const = default;
};

/// The link on which the unit's gateway answers, when that is not where it belongs.
std::optional<std::string> misplaced_on(const Unit& unit, const Devices& devices);

std::vector<UnitStatus> assess_units(const PodFacts& facts);

PodState assess_pod(const std::vector<UnitStatus>& units, bool is_locked, PodState before);

Warnings pod_warnings(const PodFacts& facts, const std::vector<UnitStatus>& units);

}  // namespace gcipu
