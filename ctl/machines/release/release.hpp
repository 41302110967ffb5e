#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ctl/base/client/client.hpp"
#include "ctl/base/system/account.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/machines/release/version.hpp"

namespace gcipu {

/// Where root keeps releases for every member of the admin group.
inline constexpr const char* shared_shelf = "/var/lib/gc-ipu-releases";
/// Where a release keeps its tool. One that is named IPU-M_VERSION uses the second place.
inline constexpr std::array tool_places{"maintenance_tools/rack_tool.py", "rack_tool.py"};
inline constexpr const char* add_release_fix =
    "download the IPU-M software from Graphcore, and run `rack_tool release add TARBALL`";

/// One unpacked release of the machines' software.
struct Release {
  Version version;
  std::string folder;
  /// The versions that its release notes allow an upgrade from, or none if we were not told.
  Words upgrades_from;

  /// Throws Error if the folder is not, or has ceased to be, a release.
  static Release open(const std::string& folder);

  std::string tool() const;
  /// The folder for the tool's logs, which this makes if need be.
  std::string log_folder() const;
  bool is_shared() const;
  /// The folder's owner. Throws Error if anyone else could change the release's code.
  Account owner() const;
  /// Who the code runs as: the owner, or for a shared release the caller, who is never root.
  Account user() const;
  bool allows_upgrade_from(const Version& running) const;
  void store_upgrades_from(const Words& patterns);
};

/// Throws Error unless only root and `owner` can change what is in `folder`, or where its path and
/// its links lead. The subfolder `open_folder` holds no code, and is not checked.
void require_sole_control(const std::string& folder, const Account& owner,
                          const std::string& open_folder);

bool has_tool(const std::string& folder);

/// Reads the version from any of the vendor's spellings of a release's folder.
std::optional<Version> version_in_name(const std::string& name);

/// The caller's ~/IPU-M_releases.
std::string own_shelf();

/// Throws Error unless the file has that SHA-256, in lower-case hex.
void verify_checksum(const std::string& path, const std::string& expected);
/// Copies a tarball or a folder into `shelf`, whole or not at all.
Release unpack_release(const std::string& source, const std::string& shelf);
/// Deletes a release in such a way that a half-deleted one is never taken for a release.
void delete_release(const Release& release);

/// Lists the caller's own releases, the shared ones, and those beside the one in use, oldest first.
/// If no daemon runs, pass an empty `status`.
std::vector<Release> releases_at_hand(const api::Status& status);
/// If there is no such release, this throws an Error that lists the others.
Release find_release(const std::string& version, const api::Status& status);
/// The release that is `named`, or else the one in use, or else the newest at hand.
std::optional<Release> choose_release(const std::string& named, const api::Status& status);

/// If there is no release, this throws an Error that says how to add one.
Release required(const std::optional<Release>& release);

/// Returns an empty string if no release has been chosen.
std::string folder_in_use(const api::Status& status);
bool is_in_use(const Release& release, const api::Status& status);
void put_in_use(const Release& release, Client& client);

/// The shortest series of upgrades to `target` that the release notes allow, or an empty list.
std::vector<Release> find_route(const Version& from, const Release& target,
                                const std::vector<Release>& at_hand);

}  // namespace gcipu
