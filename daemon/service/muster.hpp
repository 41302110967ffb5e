#pragma once

#include <functional>
#include <map>

#include "daemon/discovery/prober.hpp"
#include "daemon/pod/health.hpp"

// What passes between the bindings, the devices and the units. Pure.
namespace gcipu {

/// Keeps one device for each binding on the management link, then settles the roster.
void muster(State& state, const Settings& settings,
            const std::function<bool(const Mac&)>& is_alive);

/// A unit that is ready for the first time has found its place.
void settle_units(Roster& roster, const std::vector<UnitStatus>& units);

std::map<Mac, ProbeTarget> probe_targets(const State& state, const Credentials& credentials,
                                         const std::vector<Pin>& pins, const std::string& link);

}  // namespace gcipu
