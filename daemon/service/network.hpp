#pragma once

#include "daemon/pod/health.hpp"
#include "daemon/segment/cable_finder.hpp"
#include "daemon/service/link_keeper.hpp"

namespace gcipu {

/// The host's side of the pod: its links, and a Segment on each one that we may serve.
class Network {
 public:
  Network(Loop& loop, Log& log, Store& store, const Settings& settings, const Callback& changed);

  /// Applies the settings to the state and the links. Returns the changes that wait for consent.
  std::vector<std::string> replan(const Settings& settings, bool allow_disruption);
  /// Brings the segments up to date with the links and the state.
  void update();
  void send_saved();

  LinkKeeper& keeper() { return keeper_; }
  CableFinder& cable_finder() { return cable_finder_; }
  const DhcpCounters& counters() const { return context_.counters; }
  const LinkStatus& management() const { return keeper_.links().front(); }
  /// The management link has been up for long enough that silence on it means something.
  bool can_judge_silence() const;
  bool is_alive(const std::string& link, const Mac& mac) const;
  /// Two devices answer at this address.
  bool is_contested(const std::string& link, Ipv4 address) const;
  std::map<std::string, Cable> cables() const;
  Warnings warnings() const;

 private:
  void serve(const LinkStatus& link);
  std::vector<Ipv4> dependants_of(const RetiringAddress& old) const;
  std::vector<std::string> yet_to_move() const;
  void review_retiring();
  void tick();

  SegmentContext context_;
  State& state_;
  const Settings& settings_;
  LinkKeeper keeper_;
  Segments segments_;
  CableFinder cable_finder_;
  Warnings socket_failures_;
  /// The last change of plan, or sign of life from a machine that has yet to follow it.
  Time moving_since_;
  Timer tick_;
};

}  // namespace gcipu
