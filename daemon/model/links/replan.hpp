#pragma once

#include "common/base/error.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// The settings would give up a working link for one that does not exist, which is surely a slip.
class UnknownLink : public Error {
 public:
  using Error::Error;
};

/// Maps a link's old name to its new one.
using Renames = std::map<std::string, std::string>;

/// What a change of settings would do to the plan. Whoever has it chooses one of the two plans.
struct Proposal {
  Renames renames;
  Plan with_consent;
  /// This one disturbs no link on which a job could be running.
  Plan without_consent;
  /// Says in words how the two differ.
  std::vector<std::string> disruptions;

  const Plan& plan(bool has_consent) const { return has_consent ? with_consent : without_consent; }
};

/// Throws Error if the settings leave no room for a plan, or name a unit that cannot exist.
Proposal propose(State state, const Settings& settings, const KernelView& kernel);

void rename_links(State& state, const Renames& renames);
/// Puts a plan in force. Each host address that it drops is retired, not yet removed.
void adopt_plan(State& state, const Plan& plan);

}  // namespace gcipu
