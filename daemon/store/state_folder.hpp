#pragma once

#include "common/files/lock_file.hpp"
#include "daemon/store/journal.hpp"

namespace gcipu {

/// The files of the state, and what a start finds in them.
struct StateFolder {
  /// Locks the folder and loads the state. Throws Error if another daemon has it.
  explicit StateFolder(std::string folder);

  std::string state_path() const { return path + "/state.json"; }
  std::string spare_path() const { return state_path() + ".bak"; }
  std::string journal_path() const { return path + "/" + state_journal_name; }
  std::string seal_path() const { return path + "/" + journal_seal_name; }

  /// Returns once the write is on disk. It uses only `path`, so any thread may call it.
  void write(const SavePlanner::Write& change) const;

  std::string path;
  LockFile lock;
  State state;
  /// The text of state.json, if the state came from it and from nothing else.
  std::string text;
  /// What was wrong with the files, if anything.
  std::string damage;

 private:
  void load();
  void load_journal();
  bool load_from(const std::string& file, const std::optional<std::string>& content);
};

}  // namespace gcipu
