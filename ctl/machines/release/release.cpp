#include "ctl/machines/release/release.hpp"

#include <sys/stat.h>

#include <climits>
#include <deque>
#include <filesystem>
#include <set>

#include "common/base/containers.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "common/text/document.hpp"
#include "ctl/base/terminal/style.hpp"

namespace gcipu {
namespace {

constexpr const char* notes_name = "gc-ipu-network.json";
constexpr int notes_version = 1;

Words read_notes(const std::string& path) try {
  const auto text = read_file(path, max_typed_file_bytes);
  if (!text) return {};
  const Document notes(path, *text);
  notes.root().at("version").integer(1, notes_version);
  Words patterns;
  for (const Value& item : notes.root().items("upgrades_from")) {
    if (!Version::is_pattern(item.text())) item.fail("expected a version, such as 2.5.0 or 2.5.x");
    patterns.push_back(item.text());
  }
  return patterns;
} catch (const Error& error) {
  // Bad notes must not keep the release from being mended or removed.
  print_error("the upgrade path is unchecked",
              Error(error.what(), "give --upgrades-from to `rack_tool release add` again"));
  return {};
}

/// Where the tool is within a release's folder, or an empty string.
std::string tool_place_in(const std::string& folder) {
  for (const char* place : tool_places) {
    std::error_code unreadable;
    if (std::filesystem::is_regular_file(folder + "/" + place, unreadable)) return place;
  }
  return {};
}

std::string log_place_in(const std::string& folder) {
  return std::filesystem::path(tool_place_in(folder)).parent_path() / "logs";
}

}  // namespace

bool has_tool(const std::string& folder) { return !tool_place_in(folder).empty(); }

std::optional<Version> version_in_name(const std::string& name) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, '-', '_');
  for (const std::string_view start : {"ipu_m_sw_", "ipu_m_"}) {
    if (plain.starts_with(start)) return Version::parse(name.substr(start.size()));
  }
  return std::nullopt;
}

Release Release::open(const std::string& folder) {
  const auto version = version_in_name(std::filesystem::path(folder).filename());
  if (!version || !has_tool(folder)) {
    throw Error(
        fmt::format("the release {} is gone, or you may not read it", printable(folder, PATH_MAX)),
        "run this as its owner or with sudo; or add it again, or choose another with `rack_tool "
        "release use`");
  }
  // Its notes may be a link to a file that only root may read.
  struct stat info {};
  check_syscall(stat(folder.c_str(), &info), "read " + folder);
  const FilesAs as_owner({info.st_uid, info.st_gid});
  return {*version, folder, read_notes(folder + "/" + notes_name)};
}

std::string Release::tool() const { return folder + "/" + tool_place_in(folder); }

bool Release::is_shared() const {
  return std::filesystem::path(folder).parent_path() == shared_shelf;
}

Account Release::owner() const {
  struct stat info {};
  check_syscall(stat(folder.c_str(), &info), "read " + folder);
  // Any member can name the release in use, so nothing about its path is taken on trust.
  Account account = account_of(info.st_uid);
  require_sole_control(folder, account, log_place_in(folder));
  return account;
}

Account Release::user() const {
  Account account = owner();
  if (!is_shared()) return account;
  account = calling_account();
  if (geteuid() != 0) return account;
  // Members can write to its logs, so root must not.
  constexpr uid_t nobody = 65534;
  if (account.uid == 0) account = {nobody, nobody, "nobody", "/"};
  account.gid = admin_gid();
  return account;
}

std::string Release::log_folder() const {
  std::string logs = folder + "/" + log_place_in(folder);
  const Account account = owner();
  if (account.uid == 0 && !is_shared() && exists(logs)) require_sole_control(logs, account, "");
  const FilesAs as_owner(account);
  if (mkdir(logs.c_str(), 0755) < 0 && errno != EEXIST) return logs;
  if (is_shared() && geteuid() == 0) {
    check_syscall(lchown(logs.c_str(), 0, admin_gid()), "share " + logs);
    check_syscall(chmod(logs.c_str(), S_ISGID | S_ISVTX | 0770), "share " + logs);
  }
  return logs;
}

bool Release::allows_upgrade_from(const Version& running) const {
  return std::ranges::any_of(upgrades_from,
                             [&](const std::string& pattern) { return running.matches(pattern); });
}

void Release::store_upgrades_from(const Words& patterns) {
  const Json notes{{"version", notes_version}, {"upgrades_from", patterns}};
  const FilesAs as_owner(owner());
  write_file_durably(folder + "/" + notes_name, to_text(notes, 2) + "\n", 0644);
  upgrades_from = patterns;
}

std::string own_shelf() {
  std::error_code unreadable;
  const std::filesystem::path shelf = calling_account().home + "/IPU-M_releases";
  const auto resolved = std::filesystem::weakly_canonical(shelf, unreadable);
  return unreadable ? shelf : resolved;
}

std::vector<Release> releases_at_hand(const api::Status& status) {
  const std::string in_use = folder_in_use(status);
  Words folders{in_use};
  for (const std::string& shelf :
       Words{own_shelf(), shared_shelf, std::filesystem::path(in_use).parent_path()}) {
    for (const std::string& name : names_in(shelf)) {
      const std::string folder = fmt::format("{}/{}", shelf, name);
      if (!contains(folders, folder)) folders.push_back(folder);
    }
  }
  std::vector<Release> releases;
  for (const std::string& folder : folders) {
    if (version_in_name(std::filesystem::path(folder).filename()) && has_tool(folder))
      releases.push_back(Release::open(folder));
  }
  std::ranges::stable_sort(releases, {}, &Release::version);
  return releases;
}

Release find_release(const std::string& version, const api::Status& status) {
  const auto releases = releases_at_hand(status);
  // The text is tried first, since two builds of one version compare as equal.
  const Release* found = find_where(releases, [&](const Release& r) {
    return r.version.str() == version || r.folder.ends_with("/" + version);
  });
  if (found == nullptr) found = find_by(releases, &Release::version, Version::parse(version));
  if (found != nullptr) return *found;
  const Words versions = transformed(releases, [](const Release& r) { return r.version.str(); });
  throw Error(ErrorKind::not_found, "there is no release " + printable(version),
              versions.empty() ? add_release_fix : "give one of " + join(versions));
}

std::optional<Release> choose_release(const std::string& named, const api::Status& status) {
  if (!named.empty()) return find_release(named, status);
  if (const std::string folder = folder_in_use(status); !folder.empty())
    return Release::open(folder);
  const auto releases = releases_at_hand(status);
  return releases.empty() ? std::nullopt : std::optional(releases.back());
}

Release required(const std::optional<Release>& release) {
  if (!release)
    throw Error("this needs a release of the IPU-M software, and there is none", add_release_fix);
  return *release;
}

std::string folder_in_use(const api::Status& status) {
  return status.release ? status.release->folder : "";
}

bool is_in_use(const Release& release, const api::Status& status) {
  std::error_code missing;
  return std::filesystem::equivalent(release.folder, folder_in_use(status), missing);
}

void put_in_use(const Release& release, Client& client) {
  client.call(api::SetRelease{release.version.str(), release.folder});
}

std::vector<Release> find_route(const Version& from, const Release& target,
                                const std::vector<Release>& at_hand) {
  std::set<Version> reached{from};
  for (std::deque<std::vector<Release>> routes{{}}; !routes.empty(); routes.pop_front()) {
    std::vector<Release> route = routes.front();
    const Version last = route.empty() ? from : route.back().version;
    if (target.allows_upgrade_from(last)) {
      route.push_back(target);
      return route;
    }
    for (const Release& next : at_hand) {
      if (next.version <= last || next.version >= target.version) continue;
      if (next.allows_upgrade_from(last) && reached.insert(next.version).second)
        routes.emplace_back(route).push_back(next);
    }
  }
  return {};
}

}  // namespace gcipu
