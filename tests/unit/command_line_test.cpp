#include "ctl/base/terminal/command_line.hpp"

#include "common/text/text.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

/// A small tool that keeps what it was given, and the error that it ended with.
struct SampleTool {
  bool as_json = false;
  std::string name;
  Words units;
  std::vector<Words> pairs;
  std::string error;
  Tool tool{.name = "sample"};

  SampleTool() {
    tool.verbs = {{"", "A sample.", "list", {{"--json", &as_json, "Print JSON"}}},
                  {"list", "List them", "", {}, [] { return 0; }},
                  {.path = "unit", .help = "Change one", .shown_by = "list"},
                  {"unit name",
                   "Name some",
                   "top",
                   {{"NAME", &name, "The name"},
                    {"--unit N", &units, "Only these", {.splits_at_commas = true}},
                    {"--pair", &pairs, "", {.words_each = 2}}},
                   [] { return 7; }},
                  {"unit wipe", "Wipe one", "", {}, []() -> int {
                     throw Error(ErrorKind::not_permitted, "only root may", "use sudo");
                   }}};
    tool.on_error = [this](const Error& failure) {
      error = failure.what() + (" | " + failure.fix());
    };
  }

  int run(const std::string& line) {
    Words words = split("sample " + line, ' ');
    return run_tool(tool, static_cast<int>(words.size()), pointers_to(words).data());
  }
};

}  // namespace

TEST_CASE_METHOD(SampleTool, "a verb gets its options, and the tool's own on either side") {
  CHECK(run("unit name --pair a b top --unit 1,2 --pair c d --json") == 7);
  CHECK(name == "top");
  CHECK(units == Words{"1", "2"});
  CHECK(pairs == std::vector<Words>{{"a", "b"}, {"c", "d"}});
  CHECK(as_json);
}

TEST_CASE_METHOD(SampleTool, "a verb's error decides the exit status") {
  CHECK(run("unit wipe") == 4);
  CHECK(error == "only root may | use sudo");
}

TEST_CASE_METHOD(SampleTool, "bad usage names the fault and the help to read") {
  const auto [line, expected] = GENERATE(table<std::string, std::string>({
      {"--json", "give one of: list, unit | see `sample --help`"},
      {"lisst", R"(unknown verb "lisst"; the nearest is "list" | see `sample --help`)"},
      {"--frob=1", "unknown option --frob | see `sample --help`"},
      {"unit name", "NAME is required | see `sample unit name --help`"},
      {"unit status", R"(unknown verb "status"; `sample unit` has name, wipe | )"
                      "to look, run `sample list`; or see `sample unit --help`"},
  }));
  CHECK(run(line) == 2);
  CHECK(error == expected);
}

TEST_CASE_METHOD(SampleTool, "a tool that takes passwords never repeats a stray word") {
  tool.hides_stray_words = GENERATE(false, true);
  CHECK(run("unit name top --pair root two words") == 2);
  CHECK(has(error, "expected: words") == !tool.hides_stray_words);
  CHECK(has(error, "there are words too many") == tool.hides_stray_words);
}
