#pragma once

#include "tests/simulation/daemon.hpp"

namespace gcipu::simulation {

/// A pod, its daemon and their clock, with the verbs and questions of an admin.
struct World {
  explicit World(int count = 2, uint32_t seed = 1, api::FabricKind fabric = {})
      : timeline(seed), pod(timeline, count, fabric) {}

  Timeline timeline;
  Pod pod;
  Daemon daemon{timeline, pod};
  /// It may look at the status, so no wait may time out while the daemon is stopped.
  std::function<void()> on_timeout = [] {};

  /// The value of "units" that pins every machine by these keys, such as "bmc_mac".
  Json labels(const std::vector<std::string>& keys);
  /// Starts the daemon, and plugs every machine in.
  void boot();
  void restart();
  bool until(const std::function<bool()>& condition, Duration limit = 60s) {
    const bool came_true = timeline.until(condition, limit);
    if (!came_true) on_timeout();
    return came_true;
  }

  /// Waits for a command's answer. Returns its message, or throws its Error.
  std::string run(input::Command::Action action);
  std::string reload(bool allow_disruption = false) {
    return run(input::Reload{daemon.configuration(), allow_disruption});
  }

  const api::Status& status() const { return daemon.model().report().status; }
  const api::Unit& unit(int number) const;
  /// The units' states, as in "ready off".
  std::string states() const;
  /// The warnings' codes, as in "no-carrier part-down".
  std::string codes() const;
  const api::Warning* warning(std::string_view code) const;
  /// Waits for a warning. Throws Error if it does not come.
  api::Warning wait_for_warning(std::string_view code, Duration limit = 60s);
  ptrdiff_t times_logged(std::string_view text) const;
  bool has_logged(std::string_view text) const { return times_logged(text) > 0; }
  /// The log's messages, a line each.
  std::string logged() const;
  api::CheckLevel level() const;

  /// Whether the status shows a machine's parts, at their real addresses, in this unit.
  bool holds(int number, const Machine& machine) const;
  /// Whether the pod is ready, and each machine is in the unit of its position.
  bool is_right();
  bool becomes_right(Duration limit = 60s) {
    return until([this] { return is_right() && status().warnings.empty(); }, limit);
  }
};

}  // namespace gcipu::simulation
