#pragma once

#include "daemon/dhcp/shared_pool.hpp"

namespace gcipu::dhcp {

/// The pool of a switched pod's link. A part that has a place gets that place's address, and
/// anything else can have only a newcomer's. So strangers can never take what the pod needs.
class PlannedPool : public SharedPool {
 public:
  using SharedPool::SharedPool;

  bool keeps(const Mac& mac) const override;
  const LeaseTimes& times_for(const Mac& mac, Ipv4 address) const override;
  bool must_move(const Binding& binding) const override;
  bool awaits_place(const Mac& mac) const override;
  bool yields_to_other_servers() const override { return true; }
  bool turns_away(const Mac& mac, Time now) const override;
  std::vector<Ipv4> expected_addresses(Time now) const override;
  std::vector<Ipv4> addresses_to_sweep(bool has_been_swept) const override;
  std::optional<Ipv4> offer(const Mac& mac, std::optional<Ipv4> requested, Time now) override;
  bool may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const override;

 protected:
  std::vector<Range> ranges() const override;
  bool manages(const Mac& mac, Ipv4 address) const override;

 private:
  bool is_for_newcomers(Ipv4 address) const;
  bool is_fixed(Ipv4 address) const;
  /// Whether `mac` could have the address now. A holder that has no right to it, and has gone
  /// silent, gives way.
  bool is_open_to(const Mac& mac, Ipv4 address, Time now) const;
};

/// An observer's record of who has which planned address. Another server hands those out.
class ObservedPool final : public PlannedPool {
 public:
  using PlannedPool::PlannedPool;

  Sighting notice(const Mac& mac, Ipv4 address, Time now) override;
};

}  // namespace gcipu::dhcp
