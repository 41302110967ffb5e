#pragma once

#include <string>
#include <vector>

#include "daemon/discovery/prober.hpp"
#include "daemon/service/forwarding.hpp"
#include "daemon/service/narrator.hpp"
#include "daemon/service/network.hpp"
#include "daemon/service/write_marker.hpp"

namespace gcipu {

struct Paths {
  std::string settings;
  std::string credentials;
  std::string state_dir;
};

/// The daemon without its front ends. Whatever changes, it assesses the whole pod again and hands
/// each part its whole wanted state, so that no order of events can leave two of them at odds.
class PodService {
 public:
  /// Changes nothing on the host before start().
  PodService(Loop& loop, Log& log, Paths paths, Settings settings);
  void start();

  /// Up to date.
  const Report& report();
  /// After the state has been edited.
  void assess();
  /// Throws Error and keeps what is in force if either file is bad. Returns what waits for consent.
  const std::vector<std::string>& reload(bool allow_disruption);
  void discover();

  Store& store() { return store_; }
  State& state() { return store_.state; }
  Prober& prober() { return prober_; }
  Network& network() { return network_; }
  const Settings& settings() const { return settings_; }
  const Credentials& credentials() const { return credentials_; }
  const Paths& paths() const { return paths_; }
  const std::vector<std::string>& pending() const { return pending_; }
  const Forwarder& forwarder() const { return forwarding_.forwarder(); }

  /// Each may add warnings to an assessment.
  std::vector<std::function<void(Warnings&)>> advisers;
  std::vector<std::function<void(const Report&)>> listeners;

 private:
  void changed();
  void note_down_times(std::vector<UnitStatus>& units);
  void add_own_warnings(Warnings& warnings) const;

  Paths paths_;
  Settings settings_;
  Credentials credentials_;
  std::optional<Error> reload_failure_;
  std::vector<std::string> pending_;
  bool credentials_exposed_ = false;
  size_t store_warnings_ = 0;
  std::map<Mac, std::string> down_since_;

  Timer assessment_;
  Store store_;
  WriteMarker write_marker_{paths_.state_dir};
  Narrator narrator_;
  Network network_;
  Prober prober_;
  Forwarding forwarding_;
  Report report_;
};

}  // namespace gcipu
