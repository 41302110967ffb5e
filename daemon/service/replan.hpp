#pragma once

#include <set>
#include <string>
#include <vector>

#include "daemon/dhcp/pool.hpp"
#include "daemon/store/state.hpp"

// How the stored state follows a change of settings. Pure.
namespace gcipu {

/// The host addresses from which parts of the pod hold leases.
std::set<Ipv4> serving_addresses(const State& state);

/// The settings would give up a working link for one that does not exist, which is surely a slip.
class UnknownLink : public Error {
 public:
  using Error::Error;
};

/// Moves `state` to the plan that the settings ask for. If that would disturb a working link and
/// there is no consent, it keeps the plan that it has, and returns what would have changed.
/// Throws Error, and changes nothing, if the settings leave no room for a plan or name no such
/// unit.
std::vector<std::string> replan(State& state, const Settings& settings, const KernelView& kernel,
                                bool allow_disruption);

/// Whether a client still sends its renewals to `old`, or has yet to leave its slice.
bool depends_on(const dhcp::Binding& binding, const Prefix& old, const LinkPlan& link);

/// One pin for each unit. The settings' pins beat those from `gcctl unit assign`.
std::vector<Pin> pins_in_force(const Settings& settings, const State& state);

/// Fills each field that `pin` lacks.
void fill_pin(Pin& pin, const Pin& from);

dhcp::Policy policy_for(const LinkPlan& link, const Settings& settings, const State& state);

}  // namespace gcipu
