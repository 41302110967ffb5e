#include "ctl/host/receipt/stored_files.hpp"

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "ctl/host/backup/backup.hpp"

namespace gcipu {
namespace {

/// A receipt that has this file as absent says that there was no history at all.
constexpr const char* mark_of_history = "history.jsonl";

std::string in_daemons_folder(const std::string& name) {
  return fmt::format("{}/{}", default_state_dir, name);
}

}  // namespace

void note_daemons_files(Receipt& receipt) {
  receipt.note_path(default_state_dir);
  Words names = names_in(default_state_dir);
  // A history is large, and what it has gained is true even if this run is undone.
  if (std::erase_if(names, is_history_file) == 0) names.emplace_back(mark_of_history);
  append(names, std::array{"state.json", "state.json.bak", state_journal_name, journal_seal_name,
                           state_lock_name, "config.json", "config.json.original"});
  for (const std::string& name : names) receipt.note_path(in_daemons_folder(name));
}

void add_history(Snapshot& snapshot) {
  const auto was_absent = [&](const std::string& path) {
    const auto* entry = find_by(snapshot.paths, &Snapshot::Path::path, path);
    return entry != nullptr && entry->kind == PathKind::absent;
  };
  if (!was_absent(default_state_dir) && !was_absent(in_daemons_folder(mark_of_history))) return;
  snapshot.merge({.paths = transformed(filtered(names_in(default_state_dir), is_history_file),
                                       [](const std::string& name) {
                                         return Snapshot::Path{in_daemons_folder(name)};
                                       })});
}

}  // namespace gcipu
