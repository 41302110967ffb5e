#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/peek.hpp"
#include "common/text.hpp"
#include "ctl/survey/manager_parts.hpp"
#include "ctl/system/process.hpp"

// This file reads the format that interfaces(5) describes.
namespace gcipu::ifupdown {
namespace {

Words paths_matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  Words paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// The files that a `source` or a `source-directory` line brings in.
Words files_named_by(const Words& words, const std::filesystem::path& folder) {
  if (words[0] == "source") return paths_matching(folder / words[1]);
  if (words[0] != "source-directory") return {};
  Words files = paths_matching(folder / words[1] / "*");
  std::erase_if(files, [](const std::string& path) {
    return !std::ranges::all_of(path.substr(path.rfind('/') + 1), [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '-';
    });
  });
  return files;
}

void read_claims_in(const std::string& file, Claims& claims, std::set<std::string>& seen) {
  std::error_code missing;
  if (!seen.insert(std::filesystem::canonical(file, missing)).second) return;
  for (const std::string& line : lines_of(peek(file))) {
    const Words words = words_in(line);
    if (words.size() < 2) continue;
    for (const std::string& more : files_named_by(words, std::filesystem::path(file).parent_path()))
      read_claims_in(more, claims, seen);
    if (words[0] == "iface" && words.size() >= 4 && words[3] != "manual")
      claims[words[1]].push_back({"ifupdown", "is configured in " + printable(file)});
  }
}

}  // namespace

void add_claims(Claims& claims) {
  std::set<std::string> seen;
  if (find_program("ifup")) read_claims_in("/etc/network/interfaces", claims, seen);
}

}  // namespace gcipu::ifupdown
