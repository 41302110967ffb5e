#include "common/files/files.hpp"
#include "common/text/json.hpp"
#include "daemon/store/state_file.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

std::string sample(int version) {
  return read_file(fmt::format("{}/tests/samples/state-v{}.json", SOURCE_DIR, version),
                   max_state_bytes)
      .value();
}

}  // namespace

TEST_CASE("a version 1 state file opens whole") {
  const State state = parse_state("state.json", sample(1), Time());
  CHECK(state.bindings.at("eno1").size() == 3);
  CHECK(state.units.at(0).gateway->evidence == Evidence::cable);
  CHECK(state.forwarding == true);
  // As unordered JSON, so that only a lost or changed value fails.
  CHECK(nlohmann::json::parse(format_state(state)) == nlohmann::json::parse(sample(1)));
}

TEST_CASE("a version 2 state file opens whole") {
  const State state = parse_state("state.json", sample(2), Time());
  CHECK(state.links.plan.is_switched());
  CHECK(state.units.at(0).rnic->evidence == Evidence::probe);
  CHECK(nlohmann::json::parse(format_state(state)) == nlohmann::json::parse(sample(2)));
}

TEST_CASE("a state file that was cut short anywhere is refused") {
  const std::string whole = sample(1);
  for (size_t size = 0; size < whole.rfind('}'); size += 7) {
    REQUIRE_THROWS_AS(parse_state("state.json", whole.substr(0, size), Time()), Error);
  }
}

TEST_CASE("a later format is not taken for damage") {
  CHECK_THROWS_AS(parse_state("state.json", R"({"version": 99})", Time()), StateTooNew);
}
