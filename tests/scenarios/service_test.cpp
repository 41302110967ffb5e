// Whether a job may use each machine, and the pod.
#include "daemon/model/machines/lookup.hpp"
#include "daemon/store/state_file.hpp"
#include "tests/scenarios/watched.hpp"

namespace gcipu::simulation {
namespace {

/// The code of each unit's `out_of_service`, as in "- part-down".
std::string outages(const World& world) {
  return join(transformed(world.status().units,
                          [](const api::Unit& unit) {
                            return unit.out_of_service ? unit.out_of_service->code : "-";
                          }),
              " ");
}

}  // namespace

TEST_CASE_METHOD(Watched, "warnings come worst first, each with its severity and its action") {
  run(api::AssignUnit{1, "8204721-99999"});
  run(api::SetPower{"2", false});
  REQUIRE(until([&] { return codes() == "unit-off pin-unmatched"; }));
  CHECK(status().warnings[0].severity == api::Severity::critical);
  CHECK(status().warnings[0].action == api::Action::power_on);
  CHECK(status().warnings[1].severity == api::Severity::warning);
  CHECK(!status().warnings[1].action);
  CHECK(has_warning(status(), warn.unit_off));
  CHECK(!has_warning(status(), warn.part_down));
}

TEST_CASE_METHOD(Watched, "a fault hides what follows from it, and does not clear it") {
  pod.machine(2).bmc.stop();
  REQUIRE(until([&] { return has_logged("no answer from unit 2's BMC"); }));
  daemon.log.clear();
  pod.set_chain_cable(2, false);
  timeline.pass(1min);
  CHECK(codes() == "no-carrier");
  CHECK(outages(*this) == "part-down part-down");
  CHECK(!has_logged("cleared"));
  pod.set_rdma_cable(1, "");
  CHECK(until([&] { return codes() == "no-carrier no-carrier"; }));
}

TEST_CASE_METHOD(Watched, "a unit is out of service for a reason, since a time that lasts") {
  run(api::SetVipuUnits{{1, 2}});
  Machine& second = pod.machine(2);
  std::string code = "part-down";
  SECTION("its gateway is down") { second.gateway.stop(); }
  SECTION("its RNIC is down") { second.rnic.stop(); }
  SECTION("it is off") {
    second.power_off();
    code = "unit-off";
  }
  SECTION("it is disabled") {
    run(api::DisableUnit{2, "RMA 4471"});
    code = "disabled";
  }
  SECTION("IPUoF is down") {
    second.closed_ports = {ipuof_port};
    code = "ipuof-down";
  }
  SECTION("it is being written") {
    run(api::LockUnits{"upgrade", {2}});
    run(api::BeginWrite{2, "/log"});
    code = "writing";
    SECTION("and goes on") {}
    SECTION("and that fails") {
      run(api::EndWrite{2, /*verified=*/false});
      code = "upgrade-failed";
    }
  }
  timeline.pass(3min);
  REQUIRE(outages(*this) == "- " + code);
  CHECK(level() == (code == "disabled" ? api::CheckLevel::ok : api::CheckLevel::warning));
  CHECK((status().state == PodState::ready) == (code == "disabled"));
  CHECK(status().capacity == api::Capacity{8, 4});
  const api::OutOfService before = *unit(2).out_of_service;
  restart();
  timeline.pass(1min);
  CHECK(unit(2).out_of_service == before);
  CHECK(!unit(1).out_of_service);
}

TEST_CASE_METHOD(Watched, "swapped cables take their units out, and a dead BMC does not") {
  pod.machine(2).bmc.stop();
  CHECK(wait_for_warning("part-down").severity == api::Severity::warning);
  CHECK(outages(*this) == "- -");
  pod.swap_rdma_cables(1, 2);
  CHECK(until([&] { return outages(*this) == "cables-swapped cables-swapped"; }));
}

TEST_CASE_METHOD(Watched, "with the controller down, the check and the state agree") {
  run(api::SetVipuUnits{{1, 2}});
  pod.machine(1).closed_ports = {controller_port};
  wait_for_warning("controller-down", 2min);
  CHECK(level() == api::CheckLevel::critical);
  CHECK(status().state == PodState::degraded);
  CHECK(states() == "ready ready");
  pod.machine(1).closed_ports = {};
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<3>, "the impact of stopping units is their partitions and the controller") {
  run(api::RecordPartitions{{{"low", 8, "active", "c", {1, 2}},
                             {"high", 4, "active", "c", {3}},
                             {"new", 4, "pending", "c"}}});
  const auto impact = [&](const std::vector<int>& units) {
    return impact_of(status(), find_numbers(daemon.model().state(), units));
  };
  CHECK(impact({3}) == api::Impact{{3}, {"high", "new"}, false});
  CHECK(impact({2, 1, 2}) == api::Impact{{1, 2}, {"low", "new"}, true});
  CHECK(impact({}) == api::Impact{});
  CHECK(has(error_of([&] { impact({4}); }), "there is no unit"));
}

TEST_CASE_METHOD(Watched, "a hold lasts while it is renewed, and a renewal leaves no trace") {
  const api::HoldUnits hold{"tool 1", {2}, "power cycle"};
  run(hold);
  CHECK(outages(*this) == "- held");
  CHECK(unit(2).out_of_service->reason == "admin holds it, to power cycle");
  CHECK((level() == api::CheckLevel::warning && status().state == PodState::maintenance));
  timeline.pass(1s);
  daemon.log.clear();
  const size_t written = daemon.disk.bytes_written;
  for (int renewal = 0; renewal < 10; ++renewal) {
    timeline.pass(25s);
    CHECK(outages(*this) == "- held");
    run(hold);
  }
  CHECK(daemon.log.empty());
  CHECK(daemon.disk.bytes_written == written);

  SECTION("it lapses") { timeline.pass(31s); }
  SECTION("its holder ends it") { run(api::HoldUnits{"tool 1"}); }
  SECTION("the daemon restarts") {
    restart();
    timeline.pass(20s);
    CHECK(outages(*this) == "- held");
    timeline.pass(11s);
  }
  CHECK(becomes_right(5s));
}

TEST_CASE_METHOD(Watched, "holds are bounded, need no lock and block no command") {
  CHECK(has(error_of([&] { run(api::HoldUnits{"tool", {3}, "test"}); }), "there is no unit"));
  CHECK(has(error_of([&] { run(api::HoldUnits{"", {1}, "test"}); }), "holder"));
  CHECK(has(error_of([&] { run(api::HoldUnits{"tool", {1}, std::string(121, 'x')}); }), "task"));
  run(api::BeginMaintenance{"upgrade"});
  for (int i = 0; i < 64; ++i) run(api::HoldUnits{std::to_string(i), {1}, "test"});
  CHECK(has(error_of([&] { run(api::HoldUnits{"tool", {1}, "test"}); }), "64 operations"));
  run(api::EndMaintenance{});
  run(api::HoldUnits{"0"});
  CHECK(outages(*this) == "held -");
  CHECK(has(run(api::SetPower{"1", false}), "is told to power off"));
}

TEST_CASE_METHOD(Watched, "a unit is out of service from the moment that it is told to go off") {
  const auto is_back = [&] { return !unit(2).out_of_service; };
  const RequestId request = daemon.send(api::SetPower{"2", false});
  CHECK(outages(*this) == "- powering-off");
  CHECK(level() == api::CheckLevel::warning);
  SECTION("and it goes off") {
    CHECK(!until(is_back, 1min));
    run(api::SetPower{"2", true});
    CHECK(becomes_right(15s));
  }
  SECTION("and it stays on") {
    REQUIRE(until([&] { return daemon.answers.contains(request); }));
    pod.machine(2).power_on();
    CHECK(!until(is_back, 170s));
    CHECK(until(is_back, 15s));
  }
  SECTION("and the request is never sent") {
    web.delay = 20s;
    CHECK(until(is_back, 15s));
  }
}

TEST_CASE_METHOD(Ready<3>, "V-IPU's members keep their place when units are renumbered") {
  CHECK(!status().vipu_units);
  run(api::SetVipuUnits{{1, 2}});
  CHECK(status().vipu_units == std::vector{1, 2});
  run(api::AssignUnit{3, pod.machine(2).serial});
  timeline.pass(2min);
  REQUIRE(holds(3, pod.machine(2)));
  CHECK(status().vipu_units == std::vector{1, 3});
  CHECK(status().warnings.at(0).message == "unit 2 is not in V-IPU");
  run(api::SetVipuUnits{});
  CHECK(!status().vipu_units);
}

TEST_CASE_METHOD(Watched, "V-IPU is outdated by a member that has moved, or has been replaced") {
  run(api::SetVipuUnits{{1, 2}});
  daemon.stop();
  State stored = daemon.disk.load(timeline.now());
  auto& address = stored.vipu->back().gateway_address;
  const auto start = [&] {
    daemon.disk.state = format_state(stored);
    daemon.disk.journal = daemon.disk.seal = "";
    daemon.start();
  };
  SECTION("an earlier release did not store the gateway's address") {
    address.reset();
    start();
    CHECK(becomes_right());
    CHECK(daemon.model().state().vipu->back().gateway_address == pod.machine(2).gateway.address);
  }
  SECTION("the gateway had another address") {
    address = ip("10.44.44.99");
    start();
    CHECK(has(wait_for_warning("vipu-outdated").message, "unit 2 is at another management"));
  }
  SECTION("the machine is replaced") {
    daemon.host.has_partition_file = true;
    start();
    pod.replace_machine(2);
    timeline.pass(20s);
    run(api::ReplaceUnit{2});
    CHECK(has(wait_for_warning("vipu-outdated").message, "unit 2 is no longer the same machine"));
    CHECK(status().vipu_units == std::vector{1});
  }
}

}  // namespace gcipu::simulation
