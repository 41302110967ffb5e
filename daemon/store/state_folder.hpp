#pragma once

#include "common/fd.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// What a start finds in the state's folder.
struct StateFolder {
  /// Locks the folder and loads the state. Throws Error if another daemon has it.
  explicit StateFolder(std::string folder);

  std::string state_path() const { return path + "/state.json"; }

  std::string path;
  Fd lock;
  State state;
  /// The text of state.json, if the state came from it.
  std::string text;
  /// What was wrong with the file, if anything.
  std::string damage;

 private:
  void load();
  bool load_from(const std::string& file);
};

}  // namespace gcipu
