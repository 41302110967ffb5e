#include "ctl/backup/backup.hpp"

#include "common/clock.hpp"
#include "common/files.hpp"
#include "common/names.hpp"
#include "common/peek.hpp"
#include "common/settings.hpp"
#include "common/sha256.hpp"
#include "ctl/remote/profile.hpp"
#include "ctl/setup/vipu_work.hpp"

namespace gcipu {
namespace {

constexpr int backup_version = 1;
constexpr const char* backup_top_folder = "gc-ipu-backup";
constexpr const char* manifest_name = "manifest.json";
constexpr std::string_view partition_prefix = "partition/";
constexpr const char* other_backup_fix = "use another copy of the backup; nothing has changed";

const Bundle& fixed_places() {
  static const Bundle places = [] {
    Bundle all{{settings_in_backup, default_settings_path},
               {credentials_in_backup, default_credentials_path},
               {"etc/machine-profile.json", site_profile_path},
               {"setup/cluster-machines", machines_path},
               {"setup/no-partition", no_partition_path}};
    Words names = history_file_names();
    // The journal sorts first, and so is read first. A later state.json holds all that it did.
    append(names, std::array{state_journal_name, "state.json"});
    for (const std::string& name : names)
      all["state/" + name] = fmt::format("{}/{}", default_state_dir, name);
    return all;
  }();
  return places;
}

void refuse_if_later(const std::string& path, const Json& version, int ours) {
  if (!version.is_number_integer() || version < 1)
    throw Error(path + " is damaged", other_backup_fix);
  if (version > ours)
    throw Error(path + " was made by a later release",
                "install that release here; nothing has changed");
}

}  // namespace

std::string place_of(const std::string& name) {
  if (!name.starts_with(partition_prefix)) return value_or_empty(fixed_places(), name);
  const std::string file = name.substr(partition_prefix.size());
  return file.find('/') == std::string::npos ? fmt::format("{}/{}", partition_folder, file) : "";
}

Bundle gather_backup() {
  constexpr size_t largest_file = size_t{16} << 20;
  Words names = transformed(fixed_places(), &Bundle::value_type::first);
  for (const std::string& file : partition_files())
    names.push_back(std::string(partition_prefix) + file);
  Bundle files;
  for (const std::string& name : names) {
    const std::string path = place_of(name);
    // The daemon's user could have put a link in its folder.
    std::optional<FilesAs> as_daemon;
    if (path.starts_with(std::string(default_state_dir) + "/"))
      as_daemon.emplace(service_account());
    if (auto content = read_file(path, largest_file)) files[name] = std::move(*content);
  }
  return files;
}

void write_backup(const std::string& path, Bundle files) {
  Json manifest{
      {"version", backup_version}, {"made_by", product_version()}, {"made_at", timestamp()}};
  for (const auto& [name, content] : files) manifest["sha256"][name] = to_hex(sha256(content));
  files[manifest_name] = to_text(manifest, 2) + "\n";
  write_bundle(path, backup_top_folder, files);
}

Bundle read_backup(const std::string& path) {
  Bundle all;
  try {
    all = read_bundle(path, backup_top_folder);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what(), other_backup_fix);
  }
  if (!all.contains(manifest_name))
    throw Error(path + " is not a backup of a pod",
                "give a file that `direct-attach-setup backup` made");
  const Json manifest = parse_json(all.at(manifest_name)).value_or(Json());
  refuse_if_later(path, member(manifest, "version"), backup_version);
  Bundle files;
  for (const auto& listed : member(manifest, "sha256").items()) {
    const std::string* content = find_value(all, listed.key());
    if (content == nullptr || listed.value() != to_hex(sha256(*content)) ||
        place_of(listed.key()).empty())
      throw Error(
          fmt::format("{} is damaged: {} is not as it was saved", path, printable(listed.key())),
          other_backup_fix);
    files[listed.key()] = *content;
  }
  if (!files.contains(settings_in_backup) || !files.contains(state_in_backup))
    throw Error(path + " is damaged: it lacks the settings or the state", other_backup_fix);
  refuse_if_later(path, member(parse_json(files.at(state_in_backup)).value_or(Json()), "version"),
                  state_version);
  return files;
}

}  // namespace gcipu
