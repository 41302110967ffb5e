#include <sys/stat.h>

#include <utility>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/files.hpp"
#include "common/files/journal_text.hpp"
#include "common/files/peek.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"
#include "ctl/host/backup/backup.hpp"

namespace gcipu {
namespace {

std::string name_in_backup(const std::string& name) { return std::string(state_prefix) + name; }

/// Each file of the history, with its inode.
std::map<std::string, ino_t> list_history(const std::string& folder) {
  std::map<std::string, ino_t> files;
  for (const std::string& name : filtered(names_in(folder), is_history_file)) {
    struct stat info {};
    if (!name.ends_with(".new") && lstat(fmt::format("{}/{}", folder, name).c_str(), &info) == 0)
      files[name] = info.st_ino;
  }
  return files;
}

Bundle gather_history(const std::string& folder, Words& omissions) {
  // The rest of a backup has the other fifth, and its manifest can list 1,024 files.
  constexpr size_t most_bytes = max_bundle_bytes / 5 * 4;
  constexpr size_t most_files = max_bundle_files / 5 * 4;
  constexpr int most_tries = 5;
  for (int tries = 1;; ++tries) {
    const auto listed = list_history(folder);
    Bundle files;
    Words left_out;
    size_t room = most_bytes;
    for (const auto& [name, inode] : listed) {
      const std::string path = fmt::format("{}/{}", folder, name);
      try {
        struct stat info {};
        stat(path.c_str(), &info);
        if (files.size() == most_files || std::cmp_greater(info.st_size, room))
          throw Error("there is no room for " + path);
        auto content = read_file(path, room);
        if (!content) continue;
        room -= content->size();
        files[name_in_backup(name)] = std::move(*content);
      } catch (const Error& error) {
        left_out.push_back("some of the history: " + printable(error.what(), 400));
      }
    }
    // A full file is renamed, and one that moved meanwhile was missed or read twice.
    if (tries < most_tries && list_history(folder) != listed) continue;
    append(omissions, left_out);
    return files;
  }
}

bool is_lease_record(const Json& record) {
  const auto is_address = [&](const char* key) {
    return Ipv4::parse(string_member(record, key)).has_value();
  };
  return Mac::parse(string_member(record, "mac")) &&
         (!record.contains("address") || (is_address("address") && is_address("server")));
}

}  // namespace

bool is_history_file(const std::string& name) { return name.starts_with("history"); }

Bundle gather_state(const std::string& folder, Words& omissions) {
  constexpr size_t largest_file = size_t{16} << 20;
  Bundle files;
  const auto take = [&](const std::string& name) {
    if (auto content = read_file(fmt::format("{}/{}", folder, name), largest_file))
      files[name_in_backup(name)] = std::move(*content);
  };
  // The journal is read first. If the daemon then folds it, the new state holds all that it did.
  try {
    take(state_journal_name);
  } catch (const Error& error) {
    omissions.push_back(fmt::format("the latest changes: {}", error.what()));
  }
  take("state.json");
  if (!files.contains(state_in_backup)) return {};
  if (!member(parse_json(files.at(state_in_backup)).value_or(Json()), "bindings").is_array()) {
    throw Error(folder + "/state.json is damaged",
                "run `systemctl restart gc-ipu-network`, which mends it, and try again");
  }
  if (const std::string damage = fold_journal(files); !damage.empty())
    omissions.push_back(fmt::format("some of the latest changes: {} is damaged, as {}",
                                    state_journal_name, damage));
  files.merge(gather_history(folder, omissions));
  return files;
}

std::string fold_journal(Bundle& files) {
  const auto journal = files.extract(name_in_backup(state_journal_name));
  if (!journal) return {};
  std::string& text = files.at(state_in_backup);
  JournalLines lines = read_journal(text, journal.mapped());
  Json state = parse_json(text).value();
  if (!merge_changes(state, lines.changes)) {
    lines.damage = "a line cannot be read";
    state = parse_json(text).value();
  }
  Words links;
  for (const Json& link : member(state, "links")) links.push_back(string_member(link, "name"));

  // As in the daemon, a record ends those that had its MAC or its address on that link.
  using Key = std::pair<std::string, std::string>;
  const auto key = [](const Json& record, const char* field) {
    return Key{string_member(record, "link"), string_member(record, field)};
  };
  std::map<Key, Json> by_mac;
  std::map<Key, Key> holders;
  const auto add = [&](const Json& record) {
    if (const auto own = by_mac.extract(key(record, "mac")))
      holders.erase(key(own.mapped(), "address"));
    if (!record.contains("address")) return;
    by_mac.erase(std::exchange(holders[key(record, "address")], key(record, "mac")));
    by_mac[key(record, "mac")] = record;
  };
  for (const Json& record : member(state, "bindings")) add(record);
  for (const std::string& line : lines.bindings) {
    const Json record = parse_json(line).value_or(Json());
    if (!is_lease_record(record)) {
      lines.damage = "a line cannot be read";
    } else if (contains(links, string_member(record, "link"))) {
      add(record);
    }
  }
  Json& bindings = state["bindings"] = Json::array();
  for (auto& [mac, record] : by_mac) bindings.push_back(std::move(record));
  text = to_text(state, 1) + "\n";
  return lines.damage;
}

}  // namespace gcipu
