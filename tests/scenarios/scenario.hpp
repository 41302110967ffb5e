#pragma once

#include "tests/simulation/world.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::simulation {

using test::error_of;
using test::has;
using test::ip;

/// A pod that has come up by itself.
template <int Count>
struct Ready : World {
  Ready() : World(Count) {
    boot();
    REQUIRE(becomes_right());
  }
};

/// A pod with nothing started yet.
template <int Count>
struct Cabled : World {
  Cabled() : World(Count) {}
};

/// A switched pod with nothing started yet, and no pins.
template <int Count>
struct Racks : World {
  Racks() : World(Count, 1, api::FabricKind::switched) {}

  void boot_with_labels(const std::vector<std::string>& keys = {"bmc_mac", "gateway_mac"}) {
    daemon.configure_racks({{"units", labels(keys)}});
    boot();
  }

  /// Gives each part the address of its slot, as the site's own DHCP server has done.
  void use_sites_addresses() {
    for (const auto& [place, address] : daemon.settings.scheme.addresses)
      pod.machine(place.unit).ports().at(static_cast<size_t>(place.role))->sites_address = address;
  }

  int passwords_seen() {
    int seen = 0;
    for (int position = 1; position <= Count; ++position)
      seen += pod.machine(position).web.passwords_seen;
    return seen;
  }
};

}  // namespace gcipu::simulation
