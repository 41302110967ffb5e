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

/// The values of a state file, apart from its version. A null says no more than a missing key.
nlohmann::json values_of(const std::string& text) {
  auto values = nlohmann::json::object();
  values.merge_patch(nlohmann::json::parse(text));
  values.erase("version");
  return values;
}

}  // namespace

TEST_CASE("a version 1 state file opens whole") {
  const State state = parse_state("state.json", sample(1), Time());
  CHECK(state.bindings.at("eno1").size() == 3);
  CHECK(state.units.at(0).gateway->evidence == Evidence::cable);
  CHECK(state.forwarding == true);
  CHECK(values_of(format_state(state)) == values_of(sample(1)));
}

TEST_CASE("a version 2 state file opens whole") {
  const State state = parse_state("state.json", sample(2), Time());
  CHECK(state.links.plan.is_switched());
  CHECK(state.units.at(0).rnic->evidence == Evidence::probe);
  CHECK(values_of(format_state(state)) == values_of(sample(2)));
}

TEST_CASE("the state that each release stored opens whole") {
  const std::string name =
      GENERATE("0.1.0/stored/state.json", "0.2.0/stored/state.json",
               "0.2.0/stored/switched-state.json", "0.3.0/stored/state.json",
               "0.3.0/stored/switched-state.json", "0.3.0/stored/sick-state.json");
  const std::string text = read_file(SOURCE_DIR "/tests/samples/" + name, max_state_bytes).value();
  CHECK(values_of(format_state(parse_state(name, text, Time()))) == values_of(text));
}

TEST_CASE("a value that is lost or cannot be is refused, and its place is named") {
  const auto [place, value, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"/role", "null", R"("role" is missing)"},
      {"/fabric", R"("meshed")", "fabric: unknown value"},
      {"/forwarding", "7", "forwarding: expected true or false"},
      {"/release", R"({"version": "2.6.0"})", R"("folder" is missing)"},
      {"/links/0/name", R"("a/b")", "links[0].name: expected one link name"},
      {"/links/0/mtu", "1", "links[0].mtu: expected a whole number"},
      {"/links/0/addresses", "[]", "links[0]: this link has no address"},
      {"/links/0/addresses/0", R"("10.1.0.0/22")", "addresses[0]: expected a host's address"},
      {"/links/1/name", R"("eno1")", "eno1 does not fit the plan"},
      {"/links/1/role", R"("management")", "enp9s0f0 does not fit the plan"},
      {"/hardware/0/link", "null", R"("link" is missing)"},
      {"/retiring/0", R"({"link": "eno1", "address": "10.0.0.1/8"})", "retiring[0].address"},
      {"/bindings", "null", R"("bindings" is missing)"},
      {"/bindings/0/link", "null", R"("link" is missing)"},
      {"/bindings/0/server", R"("10.1.3")", "bindings[0].server"},
      {"/bindings/0/mac", R"("ff:ff:ff:ff:ff:ff")", "bindings[0].mac: expected a unicast MAC"},
      {"/bindings/1/mac", R"("70:69:79:3d:2e:44")", "bound twice"},
      {"/bindings/1/address", R"("10.1.1.1")", "bound twice"},
      {"/devices/0/role", "null", "devices[0]: this device is neither"},
      {"/devices/0/failed_logins", "null", R"("failed_logins" is missing)"},
      {"/devices/0/failed_logins", "-1", "devices[0].failed_logins"},
      {"/devices/0/serial", R"("\u001b")", "devices[0].serial: expected printable text"},
      {"/units/0/bmc/basis", "null", R"("basis" is missing)"},
      {"/units/1/unit", "1", "not in order"},
      {"/units/1/unit", "1025", "units[1].unit"},
      {"/pins/0/link", R"("a b")", "pins[0].link"},
      {"/units/0/a_later_key", "1", "no error"},
  }));
  CAPTURE(place, value);
  Json file = Json::parse(sample(2));
  file[Json::json_pointer(place)] = Json::parse(value);
  CHECK_THAT(error_of([&] { parse_state("state.json", to_text(file), Time()); }),
             Catch::Contains(expected));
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
