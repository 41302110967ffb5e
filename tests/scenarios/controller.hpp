#pragma once

#include "ctl/base/system/process.hpp"
#include "tests/simulation/world.hpp"

namespace gcipu::simulation {

/// What is unknown of the real controller.
struct Manners {
  /// What becomes of a partition whose first choice has a dead agent.
  enum class OnDeadAgent { passes_over, fails, refuses };

  bool has_allocations = true;
  OnDeadAgent on_dead_agent = OnDeadAgent::passes_over;
  /// A partition must start at a multiple of its size, and allocations may not overlap.
  bool is_strict = true;
  bool takes_new_board = true;
  bool clusters_dead_agents = true;
};

/// Each way in which a controller could place partitions. One that has no allocations, and refuses
/// outright, cannot be worked round.
inline const std::vector<Manners> all_manners{{true, Manners::OnDeadAgent::passes_over, true},
                                              {true, Manners::OnDeadAgent::fails, false},
                                              {true, Manners::OnDeadAgent::refuses, true},
                                              {false, Manners::OnDeadAgent::passes_over, false},
                                              {false, Manners::OnDeadAgent::fails, true}};

/// Answers the commands of the machine profile. It gives out the lowest IPUs that it may.
struct SimulatedController {
  struct Partition {
    /// Those of the lowest machine are 0 to 3.
    std::vector<int> ipus;
    std::string state = "ACTIVE";
  };
  struct Agent {
    std::string host;
    int position = 0;
    /// That of the machine which it first met.
    std::string serial;
  };
  using Groups = std::map<std::string, std::vector<int>>;

  World& world;
  Manners manners;
  std::string version = "1.18.1";
  std::map<std::string, Agent> agents;
  Groups clusters;
  Groups allocations;
  std::map<std::string, Partition> partitions;
  /// The commands that were not only questions, apart from those on allocations.
  Words changes;
  bool is_stuck = false;
  /// This is called after each of those changes.
  std::function<void()> on_change = [] {};

  /// Makes one cluster of all the machines.
  void set_up();
  /// Does what another client's request would. Returns false if that is refused.
  bool make(const std::string& name, size_t size) {
    return make(name, size, clusters.begin()->second);
  }
  bool can_use(int position) const;
  /// `unit` is that of the gateway on which it runs, if it does not run on the host.
  Finished run(const std::string& command, std::optional<int> unit);

 private:
  const Agent* agent_at(int position) const;
  bool is_up(const Agent& agent) const;
  bool make(const std::string& name, size_t size, const std::vector<int>& positions);
  std::optional<std::string> answer(const Words& words) const;
  bool create(const Words& words);
  bool remove(const std::string& kind, const std::string& name);
};

}  // namespace gcipu::simulation
