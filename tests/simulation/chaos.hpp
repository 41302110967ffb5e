#pragma once

#include "tests/simulation/promises.hpp"

namespace gcipu::simulation {

/// Puts one pod through faults, from bare cables on. The seed decides its size, its fabric and all
/// that happens.
class Chaos {
 public:
  explicit Chaos(uint32_t seed)
      : world(1 + static_cast<int>(seed % 6), seed,
              seed / 6 % 2 == 0 ? api::FabricKind::direct : api::FabricKind::switched) {}

  /// Goes on until the daemon has taken this many steps. Throws BrokenPromise.
  void run(uint64_t steps);

  /// The faults are in its daemon's log, among the daemon's own events.
  World world;
  uint64_t faults = 0;

 private:
  using Repair = std::function<void()>;

  void suffer_fault();
  Repair begin_fault();
  /// These strike a whole rack, or come from a neighbour on a shared network.
  Repair begin_wide_fault();
  void interrupt();
  void wait_until_whole();
  void note(const std::string& what);

  Promises promises_{world};
  Port& neighbour_ = world.pod.add_guest();
  bool has_been_whole_ = false;
};

}  // namespace gcipu::simulation
