#include <boost/pfr/core.hpp>
#include <regex>
#include <set>

#include "common/api/warning_table.hpp"
#include "common/files/files.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;

namespace {

template <typename... Args>
Warning example_of(const WarningKind<Args...>& row) {
  return row({}, Args()...);
}

}  // namespace

TEST_CASE("no warning is among its own causes") {
  boost::pfr::for_each_field(warn, [](const WarningRow& row) {
    CAPTURE(row.message);
    std::set<const WarningRow*> causes;
    for (std::vector<const WarningRow*> next{&row}; !next.empty();) {
      const WarningRow* last = next.back();
      next.pop_back();
      for (const WarningRow* cause : last->traits.causes) {
        if (cause != nullptr && causes.insert(cause).second) next.push_back(cause);
      }
    }
    CHECK(!causes.contains(&row));
  });
}

TEST_CASE("every warning has a message and a fix, and the manual lists exactly these codes") {
  std::set<std::string> in_table;
  boost::pfr::for_each_field(warn, [&](const auto& row) {
    CAPTURE(row.code);
    CHECK_NOTHROW(example_of(row));
    CHECK((*row.message != '\0' && *row.fix != '\0'));
    in_table.insert(row.code);
  });

  const std::string manual = read_file(SOURCE_DIR "/docs/warnings.md", 1 << 20).value();
  const std::regex row("\n\\| `([a-z-]+)` \\|");
  std::set<std::string> in_manual;
  for (std::sregex_iterator match(manual.begin(), manual.end(), row), end; match != end; ++match)
    in_manual.insert((*match)[1]);
  CHECK(in_table == in_manual);
}
