#include "ctl/machines/release/release.hpp"
#include "ctl/machines/release/tool.hpp"
#include "tests/unit/catch.hpp"

using namespace gcipu;

TEST_CASE("versions are ordered by their numbers") {
  const Words rising{"1.99.9", "2.0.0-rc.2", "2.0.0-rc.10+a51e", "2.0", "2.0.1", "2.9.0", "2.10.0"};
  for (size_t i = 0; i < rising.size(); ++i) {
    for (size_t j = 0; j < rising.size(); ++j)
      CHECK((Version::parse(rising[i]).value() < Version::parse(rising[j]).value()) == (i < j));
  }
  CHECK((Version::parse("2.6+build7") == Version::parse("2.6.0")));
}

TEST_CASE("what is not a version is not taken for one") {
  for (const char* text : {"", "2", "2.", ".6", "2..6", "2.x", "N/A", "-1.0", "2.6/..", "1.2.3.4.5",
                           "99999999999999999999.1"}) {
    CHECK_FALSE(Version::parse(text).has_value());
  }
  CHECK(Version::find_in("release: \"v2.6.0\"\n").value().str() == "2.6.0");
  CHECK(Version::parse("2.5.3").value().matches("2.5.x"));
  CHECK_FALSE(Version::parse("2.50.0").value().matches("2.5.x"));
}

TEST_CASE("what a machine runs is told from what the release's tool expects") {
  const auto running = [](const char* printed) { return running_release_in(printed); };
  CHECK(running(R"([INFO] logging in
[{"expectedVersions": {"ipumSoftware": "2.6.0"},
  "versions": {"ipumSoftware": "v2.5.0", "bmc": "1.9.0"}}])") == Version::parse("2.5.0"));
  CHECK(!running(R"([{"expectedVersions": {"ipumSoftware": "2.6.0"}}])"));
  CHECK(!running(R"([{"active": {"ipumSoftware": "2.6"}, "standby": {"ipumSoftware": "2.5"}}])"));
  CHECK(!running("usage: rack_tool.py 2.6.0"));
}
