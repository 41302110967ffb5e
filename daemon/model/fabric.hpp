#pragma once

#include <memory>

#include "daemon/dhcp/pool.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// What depends on how the machines are cabled to the host: how addresses are planned and leased,
/// and how units are numbered.
class Fabric {
 public:
  virtual ~Fabric() = default;

  /// Links keep the slices that they have in `previous` wherever that is possible.
  virtual Plan plan_addresses(const Settings& settings, const Plan& previous) const = 0;
  /// Finds the links that already carry an address that fits the settings.
  virtual Plan find_plan(const Settings& settings, const KernelView& kernel) const = 0;
  virtual std::unique_ptr<dhcp::Pool> make_pool(LinkRole role, dhcp::Bindings& bindings) const = 0;
  /// Works out which BMC and gateway fill each unit. Earlier pins beat later ones.
  virtual Units number_units(const State& state, const std::vector<Pin>& pins) const = 0;
  virtual std::optional<Part> find_rnic(const State& state, const Unit& unit) const = 0;
};

/// Each machine has an RDMA cable of its own to the host, and all share one management cable.
const Fabric& direct_attach();

}  // namespace gcipu
