#pragma once

#include "common/files/lock_file.hpp"
#include "common/text/json.hpp"

// How the tools change the credentials file, which may hold the only copy of a password.
namespace gcipu {

/// It is empty if another tool is changing the file.
LockFile try_lock_credentials(const std::string& path);

/// The file's content, for editing. Throws Error unless it is valid.
Json editable_credentials(const std::string& name, const std::string& text);
/// Throws Error if the daemon would refuse the result.
std::string format_credentials(const std::string& name, const Json& file);

/// The entry of `parts` for this MAC, or null.
Json* find_part_login(Json& file, const Mac& mac);

/// Adds the logins of `given` to `file`. Where both have a password for the same thing, the later
/// rotation stays. If the entries do not tell which that is, `given_is_newer` decides.
void merge_credentials(Json& file, const Json& given, bool given_is_newer);

/// Whether `before` has a password that `after` lacks, or a comment or damage that may hide one.
bool may_lose_password(const std::string& before, const std::string& after);
/// Saves the text as PATH.bak, and returns that name. An earlier copy is set aside, not replaced.
std::string keep_old_credentials(const std::string& path, const std::string& text);

}  // namespace gcipu
