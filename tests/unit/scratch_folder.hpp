#pragma once

#include <filesystem>
#include <fstream>

#include "common/files/files.hpp"
#include "tests/unit/catch.hpp"

namespace gcipu::test {

/// A new folder, which goes with all that is in it.
struct ScratchFolder {
  ScratchFolder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string read(const std::string& name) const {
    return read_file(path + "/" + name, size_t{1} << 20).value();
  }
  void put(const std::string& name, const std::string& content) const {
    std::ofstream(path + "/" + name, std::ios::binary) << content;
  }

  std::string path = std::filesystem::temp_directory_path() / "gcipu-XXXXXX";
};

}  // namespace gcipu::test
