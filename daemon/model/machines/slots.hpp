#pragma once

#include "daemon/model/report.hpp"
#include "daemon/model/state.hpp"

// The machines of a switched pod: which is in which slot, and what follows from that.
namespace gcipu {

/// Works out from pins, evidence and the addresses in use which parts fill each unit.
Units place_in_slots(const State& state, const Settings& settings, const std::vector<Pin>& pins);

/// Admits what is pinned, and the gateway of a BMC that is admitted. Nothing else is admitted
/// unasked, because the management network is shared.
void admit_pinned_devices(State& state, const std::vector<Pin>& pins);

/// The address that each part with a place, and each fixed host, is to have on a link.
std::map<Mac, Ipv4> fixed_addresses(const State& state, const Settings& settings, LinkRole link);

/// Sends each device to the address that it is to have. Leaving any but a newcomer's address
/// could stop a job, so without consent such a move is only described in the result.
std::vector<std::string> move_to_fixed_addresses(State& state, const Settings& settings, Time now,
                                                 bool has_consent);

/// What is wrong with whole racks, and with the parts that have no place or are not admitted.
void add_rack_warnings(const State& state, const Settings& settings, Report& report);

}  // namespace gcipu
