#pragma once

#include <ctime>

#include "common/text/json.hpp"
#include "ctl/base/archive/bundle.hpp"
#include "ctl/base/system/process.hpp"

// A backup is an archive of this host's files for the pod, with a manifest of their checksums.
namespace gcipu {

inline constexpr const char* settings_in_backup = "etc/settings.json";
inline constexpr const char* credentials_in_backup = "etc/credentials.json";
inline constexpr const char* manifest_in_backup = "manifest.json";
inline constexpr std::string_view state_prefix = "state/";
inline constexpr const char* state_in_backup = "state/state.json";

/// The pod's files on this host, under their names in a backup. Whatever must be left out is named
/// in `omissions`.
Bundle gather_backup(Words& omissions);
void write_backup(const std::string& path, Bundle files);

/// Throws Error unless the archive is a whole backup that this release can use. The result has
/// the manifest too, and no journal.
Bundle read_backup(const std::string& path);

/// The credentials that a restore leaves on a host that has `on_file`, which was last written at
/// `written`. They have the logins of both.
std::string restored_credentials(const Bundle& backup, const std::string& on_file,
                                 std::time_t written);

/// Where a file of a backup belongs on a host. It is empty for a name that no backup has.
std::string place_of(const std::string& name);

// These are for the part of a backup that comes from the daemon's folder.
bool is_history_file(const std::string& name);

/// The state, with its journal folded in, and the history. The daemon may be writing meanwhile.
/// Whatever must be left out is named in `omissions`. Throws Error if the state is damaged.
Bundle gather_state(const std::string& folder, Words& omissions);

/// Moves the lines of a backup's journal into its state, and returns how the journal is damaged,
/// if it is. Keys that are not known here stay as they are.
std::string fold_journal(Bundle& files);

}  // namespace gcipu
