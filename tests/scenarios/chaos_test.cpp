#include "tests/simulation/chaos.hpp"
#include "daemon/store/state_file.hpp"
#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {

TEST_CASE("pods of both fabrics keep every promise through chaos", "[long]") {
  for (uint32_t seed = 1; seed <= 12; ++seed) {
    INFO("replay it with: ./dev simulate 1 " << seed);
    Chaos chaos(seed);
    REQUIRE_NOTHROW(chaos.run(4000));
    CHECK(chaos.faults > 1);
  }
}

TEST_CASE("a seed replays the same history") {
  const auto history = [](uint32_t seed) {
    Chaos chaos(seed);
    chaos.run(2000);
    std::string text = std::to_string(chaos.world.daemon.steps);
    for (const Event& event : chaos.world.daemon.log) text += event.message;
    return text;
  };
  const std::string first = history(7);
  CHECK(history(7) == first);
  CHECK(history(13) != first);
}

TEST_CASE_METHOD(Ready<2>, "a promise that is broken is noticed") {
  Promises promises(*this);
  REQUIRE(promises.is_whole());
  SECTION("leases are lost") {
    daemon.disk = {};
    CHECK_THROWS_WITH(restart(), Catch::Contains("has lost"));
  }
  SECTION("machines change units") {
    CHECK_THROWS_WITH(run(api::AssignUnit{1, pod.machine(2).serial}),
                      Catch::Contains("should have"));
  }
  SECTION("an ACK is not on disk") {
    State forgetful = daemon.model().state();
    for (auto& [mac, binding] : forgetful.bindings["r1"]) binding.address = binding.address + 1;
    daemon.disk = {.state = format_state(forgetful), .failure = "it is read-only"};
    CHECK_THROWS_WITH(timeline.pass(3min), Catch::Contains("before that was on disk"));
  }
  SECTION("power is switched") {
    CHECK_THROWS_WITH(run(api::SetPower{"1", false}), Catch::Contains("unasked"));
  }
}

TEST_CASE_METHOD(Ready<2>, "a healthy pod logs nothing, and keeps its leases, as they renew") {
  const size_t logged = daemon.log.size();
  const uint64_t acks = daemon.model().counters().sent.at(dhcp::Type::ack);
  timeline.pass(10min);
  CHECK(daemon.model().counters().sent.at(dhcp::Type::ack) >= acks + 24);
  CHECK(daemon.log.size() == logged);
  CHECK(is_right());
}

}  // namespace gcipu::simulation
