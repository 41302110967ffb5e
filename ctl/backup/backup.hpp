#pragma once

#include "common/json.hpp"
#include "ctl/archive/bundle.hpp"

// A backup is an archive of this host's files for the pod, with a manifest of their checksums.
namespace gcipu {

inline constexpr const char* settings_in_backup = "etc/settings.json";
inline constexpr const char* credentials_in_backup = "etc/credentials.json";
inline constexpr const char* state_in_backup = "state/state.json";

/// The pod's files on this host, under their names in a backup.
Bundle gather_backup();
void write_backup(const std::string& path, Bundle files);

/// Throws Error unless the archive is a whole backup that this release can use.
Bundle read_backup(const std::string& path);

/// Where a file of a backup belongs on a host. It is empty for a name that no backup has.
std::string place_of(const std::string& name);

}  // namespace gcipu
