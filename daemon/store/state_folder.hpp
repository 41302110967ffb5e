#pragma once

#include "common/fd.hpp"
#include "common/names.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// What a start finds in the state's folder.
struct StateFolder {
  /// Locks the folder and loads the state. Throws Error if another daemon has it.
  explicit StateFolder(std::string folder);

  std::string state_path() const { return path + "/state.json"; }
  std::string journal_path() const { return path + "/" + state_journal_name; }

  std::string path;
  Fd lock;
  State state;
  /// The text of state.json, if the state came from it and from nothing else.
  std::string text;
  /// What was wrong with the file, if anything.
  std::string damage;

 private:
  void load();
  void load_journal();
  bool load_from(const std::string& file);
};

}  // namespace gcipu
