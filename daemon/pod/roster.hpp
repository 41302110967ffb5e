#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/settings.hpp"
#include "daemon/pod/device.hpp"

// Evidence -> which BMC, gateway and cable make up each numbered unit.
namespace gcipu {

/// Why a part is in its unit.
enum class Basis { pin, cable, metrics, elimination };

const char* name_of(Basis basis);

struct Member {
  Mac mac;
  Basis basis = Basis::pin;

  bool operator==(const Member&) const = default;
};

struct Unit {
  int number = 0;
  /// Empty only while a pin has taken the unit's link and its machine has not been found.
  std::string link;
  std::optional<Member> bmc;
  std::optional<Member> gateway;
  /// Its link when it was first ready; empty until then. From then on the number follows the
  /// machine, and a different `link` means that cables have been swapped.
  std::string home_link;
  bool disabled = false;
  /// After `unit replace`: the addresses that the new parts take over.
  std::optional<Ipv4> bmc_bequest;
  std::optional<Ipv4> gateway_bequest;

  const std::string& home() const { return home_link.empty() ? link : home_link; }
  bool has(const Mac& mac) const {
    return (bmc && bmc->mac == mac) || (gateway && gateway->mac == mac);
  }
  bool operator==(const Unit&) const = default;
};

/// In ascending order of number.
using Roster = std::vector<Unit>;

/// Null if the unit lacks that part, or it has not been seen.
const Device* device_of(const std::optional<Member>& member, const Devices& devices);
const Unit* unit_with(const Roster& roster, const Mac& mac);

/// Notes in each gateway the BMC serial that its metrics name, if they name exactly one.
void match_serials(Devices& devices);

/// Admits the devices that are pinned or in a unit, and others while the pod has room for them.
void admit_devices(Devices& devices, const Roster& roster, const std::vector<Pin>& pins);

/// `links` are the RDMA links in natural order. Earlier pins beat later ones.
Roster resolve_roster(const Roster& previous, const std::vector<std::string>& links,
                      const std::vector<Pin>& pins, const Devices& devices);

}  // namespace gcipu
