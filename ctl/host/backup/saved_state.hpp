#pragma once

#include "ctl/base/archive/bundle.hpp"
#include "ctl/base/system/process.hpp"

// The part of a backup that comes from the daemon's folder.
namespace gcipu {

inline constexpr std::string_view state_prefix = "state/";
inline constexpr const char* state_in_backup = "state/state.json";

bool is_history_file(const std::string& name);

/// The state, with its journal folded in, and the history. The daemon may be writing meanwhile.
/// Whatever must be left out is named in `omissions`. Throws Error if the state is damaged.
Bundle gather_state(const std::string& folder, Words& omissions);

/// Moves the leases of a backup's journal into its state, and returns how the journal is damaged,
/// if it is. Keys that are not known here stay as they are.
std::string fold_journal(Bundle& files);

}  // namespace gcipu
