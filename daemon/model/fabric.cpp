#include "daemon/model/fabric.hpp"

#include "daemon/dhcp/cable_pool.hpp"
#include "daemon/dhcp/shared_pool.hpp"
#include "daemon/model/machines/numbering.hpp"

namespace gcipu {
namespace {

class DirectAttach final : public Fabric {
 public:
  Plan plan_addresses(const Settings& settings, const Plan& previous) const override {
    return make_plan(settings, previous);
  }

  Plan find_plan(const Settings& settings, const KernelView& kernel) const override {
    return plan_in_place(settings, kernel);
  }

  std::unique_ptr<dhcp::Pool> make_pool(LinkRole role, dhcp::Bindings& bindings) const override {
    if (role == LinkRole::rdma) return std::make_unique<dhcp::CablePool>(bindings);
    return std::make_unique<dhcp::SharedPool>(bindings);
  }

  Units number_units(const State& state, const std::vector<Pin>& pins) const override {
    return number_by_cables(state.units, state.links.plan.rdma_links(), pins, state.devices);
  }

  std::optional<Part> find_rnic(const State& state, const Unit& unit) const override {
    const Rnic* rnic = find_by(state.rnics, &Rnic::cable, unit.link);
    return rnic != nullptr ? std::optional(Part{rnic->mac, Evidence::cable}) : std::nullopt;
  }
};

}  // namespace

const Fabric& direct_attach() {
  static const DirectAttach fabric;
  return fabric;
}

}  // namespace gcipu
