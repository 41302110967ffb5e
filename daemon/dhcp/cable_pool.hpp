#pragma once

#include "daemon/dhcp/pool.hpp"

namespace gcipu::dhcp {

/// The pool of a link that is cabled straight to one RNIC. It has one address, which goes to
/// whichever MAC is on the cable.
class CablePool final : public Pool {
 public:
  using Pool::Pool;

  bool keeps(const Mac& /*mac*/) const override { return true; }
  bool is_occupied(const Mac& asker, Time now) const override;
  std::vector<Ipv4> expected_addresses(Time now) const override;
  std::optional<Ipv4> offer(const Mac& mac, std::optional<Ipv4> requested, Time now) override;
  bool may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const override;
  bool decline(const Mac& mac, Time now) override;

 private:
  bool is_displaced(const Binding& /*other*/, Ipv4 /*address*/) const override { return true; }
  Ipv4 cable_address() const;
};

}  // namespace gcipu::dhcp
