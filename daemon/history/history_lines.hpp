#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/api/records.hpp"

// A line of the history is a PastEvent as JSON, after its "id". A line that counts repeats also has
// a "run", and is replaced by any later line of that run.
namespace gcipu {

/// Lines by their ids.
using HistoryLines = std::map<int64_t, std::string>;

/// A `run` of 0 is none.
std::string history_line(int64_t id, int64_t run, const api::PastEvent& event);

// These read a line without parsing it, since most lines are only passed over.

/// Damage gives 0.
int64_t id_of_line(std::string_view line);
int64_t run_of_line(std::string_view line);
/// Gives at least the time, the unit and the serial.
api::PastEvent glance_at(std::string_view line);

/// Drops lines until the rest fit into `bytes`. Each source has an equal share, and what one leaves
/// unused goes to the others, so only a source that is over its share loses lines, the oldest
/// first.
void thin_out(HistoryLines& lines, size_t bytes);

}  // namespace gcipu
