#pragma once

#include "tests/simulation/world.hpp"

namespace gcipu::simulation {

class BrokenPromise : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What must hold while faults come and go, and no admin moves a machine or an address.
class Promises {
 public:
  /// From now on, every step of the daemon is checked. A failure throws BrokenPromise.
  explicit Promises(World& world);

  /// Whether the pod has recovered. Once it has, its units and ports must never change.
  bool is_whole();

 private:
  void check(const Effect& effect);
  void check_ack(const effect::SendFrame& frame);
  void check_leases() const;
  void check_units() const;

  World& world_;
  /// The disk as it was last read, and what it held.
  Disk read_;
  State stored_;
  /// The forwarded ports' targets when the pod was first whole.
  std::optional<std::vector<Endpoint>> targets_;
};

}  // namespace gcipu::simulation
