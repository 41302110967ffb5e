#include "common/files/peek.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "common/base/error.hpp"
#include "common/files/files.hpp"
#include "common/text/text.hpp"

namespace gcipu {

std::string peek(const std::string& path) try {
  return std::string(trim(read_file(path, size_t{64} << 20).value_or("")));
} catch (const Error&) {
  return {};
}

bool exists(const std::string& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0;
}

std::string environment(const char* name, const char* if_unset) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : if_unset;
}

std::string short_host_name() {
  utsname system{};
  uname(&system);
  return split(system.nodename, '.').front();
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    names.push_back(it->path().filename());
  }
  std::ranges::sort(names, natural_less);
  return names;
}

std::vector<std::string> lines_of(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return text.empty() ? std::vector<std::string>() : split(text, '\n');
}

std::vector<std::string> words_in(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace gcipu
