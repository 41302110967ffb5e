#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/api/enums.hpp"
#include "common/net/address.hpp"
#include "common/settings/lease_options.hpp"

// The places of a switched pod's machines, and the addresses that follow from them.
namespace gcipu {

inline constexpr int slots_per_rack = 16;
inline constexpr size_t ipus_per_machine = 4;
inline constexpr size_t max_newcomer_addresses = 4096;

/// Racks and slots count from 1, and slots from the bottom.
constexpr int rack_of(int unit) { return (unit - 1) / slots_per_rack + 1; }
constexpr int slot_of(int unit) { return (unit - 1) % slots_per_rack + 1; }
constexpr int unit_at(int rack, int slot) { return (rack - 1) * slots_per_rack + slot; }

/// Writes ascending numbers as a command line takes them, such as "1-3,7".
std::string as_ranges(const std::vector<int>& numbers);

/// The same with its noun, such as "unit 3" or "units 1-3,7".
std::string name_units(const std::vector<int>& numbers);
/// A clause such as "units 1-3 are off".
std::string units_are(const std::vector<int>& numbers, std::string_view what);

/// The address that a pattern, such as "10.1.{rack}.{slot}", gives a unit, if that is an address.
std::optional<Ipv4> fill_pattern(const std::string& pattern, int unit);

/// One part of one unit.
struct Place {
  int unit = 0;
  api::Role role{};

  /// Returns a phrase such as "unit 3's BMC".
  std::string str() const { return fmt::format("unit {}'s {}", unit, noun_for(role)); }
  auto operator<=>(const Place&) const = default;
};

/// The vendor's addresses, for a pod that has one rack or several.
struct FactoryScheme {
  /// In the order of api::Role.
  std::array<const char*, 3> patterns;
  const char* newcomers;
  /// The first server's addresses.
  std::vector<const char*> management_slices;
  const char* rdma_slice;
};

const FactoryScheme& factory_scheme(bool has_several_racks);

/// Which address belongs to which part. No two parts share one.
struct AddressScheme {
  std::map<Place, Ipv4> addresses;
  std::map<Ipv4, Place> places;
  /// A device that has no place leases from here.
  Range newcomers;

  bool operator==(const AddressScheme&) const = default;
};

/// A fixed lease for something that is no machine, such as a switch, a PDU or another server.
struct FixedHost {
  std::string name;
  Mac mac;
  Ipv4 address;
  LeaseOptions options;

  bool operator==(const FixedHost&) const = default;
};

}  // namespace gcipu
