#pragma once

#include "tests/simulation/world.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::simulation {

using test::error_of;
using test::has;
using test::ip;

/// A World whose waits say what they last saw, if they time out and a check then fails.
struct Scenario : World {
  Scenario(int count, api::FabricKind fabric, uint32_t seed = 1) : World(count, seed, fabric) {
    on_timeout = [this] {
      UNSCOPED_INFO("the units: " << states() << "; the warnings: " << codes());
    };
  }
};

/// A pod that has come up by itself.
template <int Count>
struct Ready : Scenario {
  Ready() : Scenario(Count, api::FabricKind::direct) {
    boot();
    REQUIRE(becomes_right());
  }
};

/// A pod with nothing started yet.
template <int Count>
struct Cabled : Scenario {
  Cabled() : Scenario(Count, api::FabricKind::direct) {}
};

/// A switched pod with nothing started yet, and no pins.
template <int Count>
struct Racks : Scenario {
  Racks() : Scenario(Count, api::FabricKind::switched) {}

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
