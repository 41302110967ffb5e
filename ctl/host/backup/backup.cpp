#include "ctl/host/backup/backup.hpp"

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/base/sha256.hpp"
#include "common/files/files.hpp"
#include "common/settings/credentials.hpp"
#include "common/settings/settings.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/credentials_file.hpp"
#include "ctl/host/poplar_files.hpp"

namespace gcipu {
namespace {

constexpr int backup_version = 1;
constexpr const char* backup_top_folder = "gc-ipu-backup";
constexpr std::string_view partition_prefix = "partition/";
constexpr const char* other_backup_fix = "use another copy of the backup; nothing has changed";

const Bundle& fixed_places() {
  static const Bundle places{{settings_in_backup, default_settings_path},
                             {credentials_in_backup, default_credentials_path},
                             {"etc/machine-profile.json", site_profile_path},
                             {"setup/cluster-machines", own_cluster_path},
                             {"setup/no-partition", no_partition_path}};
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
  const std::string file = name.substr(name.find('/') + 1);
  if (file.find('/') != std::string::npos) return {};
  if (name.starts_with(partition_prefix)) return fmt::format("{}/{}", partition_folder, file);
  if (name.starts_with(state_prefix) &&
      (name == state_in_backup || file == state_journal_name || is_history_file(file)))
    return fmt::format("{}/{}", default_state_dir, file);
  return value_or_empty(fixed_places(), name);
}

Bundle gather_backup(Words& omissions) {
  constexpr size_t largest_file = size_t{16} << 20;
  Words names = transformed(fixed_places(), &Bundle::value_type::first);
  for (const std::string& file : partition_files())
    names.push_back(std::string(partition_prefix) + file);
  Bundle files;
  for (const std::string& name : names) {
    if (auto content = read_file(place_of(name), largest_file)) files[name] = std::move(*content);
  }
  if (!names_in(notifiers_folder).empty())
    omissions.push_back(
        fmt::format("the programs in {}, which need a copy of their own", notifiers_folder));
  // The daemon's user could have put a link in its folder.
  const FilesAs as_daemon(service_account());
  files.merge(gather_state(default_state_dir, omissions));
  return files;
}

void write_backup(const std::string& path, Bundle files) {
  Json manifest{
      {"version", backup_version}, {"made_by", product_version()}, {"made_at", timestamp()}};
  for (const auto& [name, content] : files) manifest["sha256"][name] = to_hex(sha256(content));
  files[manifest_in_backup] = to_text(manifest, 2) + "\n";
  write_bundle(path, backup_top_folder, files);
}

Bundle read_backup(const std::string& path) {
  Bundle all;
  try {
    all = read_bundle(path, backup_top_folder);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what(), other_backup_fix);
  }
  if (!all.contains(manifest_in_backup))
    throw Error(path + " is not a backup of a pod",
                "give a file that `direct-attach-setup backup` made");
  const Json manifest = parse_json(all.at(manifest_in_backup)).value_or(Json());
  refuse_if_later(path, member(manifest, "version"), backup_version);
  Bundle files{{manifest_in_backup, all.at(manifest_in_backup)}};
  for (const auto& listed : member(manifest, "sha256").items()) {
    std::string* content = find_value(all, listed.key());
    if (content == nullptr || listed.value() != to_hex(sha256(*content)) ||
        place_of(listed.key()).empty())
      throw Error(
          fmt::format("{} is damaged: {} is not as it was saved", path, printable(listed.key())),
          other_backup_fix);
    files[listed.key()] = std::move(*content);
  }
  if (!files.contains(settings_in_backup) || !files.contains(state_in_backup))
    throw Error(path + " is damaged: it lacks the settings or the state", other_backup_fix);
  refuse_if_later(path, member(parse_json(files.at(state_in_backup)).value_or(Json()), "version"),
                  state_version);
  // Release 0.2.0 saved the journal as it was.
  fold_journal(files);
  return files;
}

std::string restored_credentials(const Bundle& backup, const std::string& on_file,
                                 std::time_t written) {
  std::string saved = value_or_empty(backup, credentials_in_backup);
  const Json given = editable_credentials(credentials_in_backup, saved);
  Json own;
  try {
    if (parse_credentials(default_credentials_path, on_file).passwords().empty()) return saved;
    own = editable_credentials(default_credentials_path, on_file);
  } catch (const Error&) {
    // A damaged file is kept as a copy when it is replaced.
    return saved;
  }
  const Json manifest = parse_json(backup.at(manifest_in_backup)).value();
  Json merged = own;
  merge_credentials(merged, given, parse_timestamp(string_member(manifest, "made_at")) > written);
  return merged == own ? on_file : format_credentials(default_credentials_path, merged);
}

}  // namespace gcipu
