// A restart of the daemon does not change the story.
#include "tests/scenarios/watched.hpp"

namespace gcipu::simulation {
namespace {

/// Restarts the daemon, and checks that it comes back to the same status and logs nothing.
void check_quiet_restart(World& world) {
  world.timeline.pass(3min);
  const api::Status before = world.status();
  const api::CheckLevel level = world.level();
  world.daemon.log.clear();
  world.restart();
  const auto looks_better = [&] {
    const bool has_forgotten =
        before.state == PodState::degraded && world.status().state != before.state;
    return has_forgotten || world.level() < level;
  };
  CHECK(!world.until(looks_better, 5min));
  CAPTURE(world.logged());
  CHECK(world.daemon.log.empty());
  CHECK(world.status().state == before.state);
  CHECK(world.status().units == before.units);
  CHECK(world.status().warnings == before.warnings);
}

}  // namespace

TEST_CASE_METHOD(Watched, "a restart repeats nothing and forgets nothing") {
  run(api::SetVipuUnits{{1, 2}});
  Machine& second = pod.machine(2);
  SECTION("a healthy pod") {}
  SECTION("a dead machine") { second.unplug(); }
  SECTION("a dead BMC") { second.bmc.stop(); }
  SECTION("a broken chain") { pod.set_chain_cable(1, false); }
  SECTION("a dark RDMA link") { pod.set_rdma_cable(2, ""); }
  SECTION("a machine that is off") { run(api::SetPower{"2", false}); }
  SECTION("a disabled machine") { run(api::SetUnitEnabled{2, false}); }
  SECTION("the controller") { pod.machine(1).closed_ports = {controller_port}; }
  SECTION("IPUoF") { second.closed_ports = {ipuof_port}; }
  SECTION("a stopped fan") { value_of("fan0") = 0; }
  SECTION("a hot IPU") { value_of("ipu0") = 100; }
  SECTION("sensors that fail") { web.sensor_trouble = "it answered 500"; }
  SECTION("a refused password") { web.password = "another"; }
  SECTION("a new certificate") { web.certificate = "another"; }
  SECTION("a new SSH key") {
    for (const char* key : {"ssh-ed25519 AAAA", "ssh-ed25519 BBBB"})
      run(api::OfferHostKey{second.gateway.mac.str(), key});
  }
  check_quiet_restart(*this);
}

TEST_CASE_METHOD(Racks<2>, "a restart repeats nothing in a switched pod") {
  boot_with_labels();
  REQUIRE(becomes_right(3min));
  SECTION("that is healthy") {}
  SECTION("that has a dead machine") { pod.machine(2).unplug(); }
  SECTION("that has a dead switch") { pod.set_switch(shared_rdma_link, false); }
  check_quiet_restart(*this);
}

TEST_CASE_METHOD(Watched, "a dead machine keeps its last hour of readings across a restart") {
  pod.machine(2).unplug();
  timeline.pass(1h);
  const auto trend = [&] {
    return daemon.model().sensors().trend_of(daemon.model().state().units[1]);
  };
  const api::GetTrend::Reply before = trend();
  REQUIRE(before.readings.back().temperature == 55);
  const Unit& dead = daemon.model().state().units[1];
  const auto fan = daemon.model().sensors().trend_of(dead, "fan0");
  CHECK((fan.size() == before.readings.size() && fan.back().value > 0));
  const Mac gateway = dead.gateway->mac;
  const auto outage = daemon.model().state().story.service.at(gateway).last_outage;
  CHECK(has(outage.value().reason, "unit 2"));
  restart();
  timeline.pass(1min);
  CHECK(daemon.model().state().story.service.at(gateway).last_outage == outage);
  CHECK(trend().readings == before.readings);
  CHECK(trend().limits.size() == before.limits.size());
  CHECK(shown("fan0").state == SensorState::unknown);

  pod.machine(2).plug_in();
  REQUIRE(becomes_right());
  pod.machine(2).unplug();
  timeline.pass(1min);
  CHECK(daemon.model().state().story.service.at(gateway).last_outage != outage);
}

TEST_CASE_METHOD(Watched, "what changed while the daemon was stopped is told once") {
  run(api::SetVipuUnits{{1, 2}});
  value_of("fan0") = 0;
  wait_for_warning("fan-stopped");
  daemon.stop();
  daemon.log.clear();
  SECTION("a fault has ended") {
    value_of("fan0") = 9000;
    daemon.start();
    timeline.pass(1min);
    CHECK(logged() == "cleared: unit 2's fan fan0 has stopped");
  }
  SECTION("a machine has died") {
    pod.machine(2).unplug();
    daemon.start();
    timeline.pass(10s);
    CHECK(status().state == PodState::degraded);
    for (const char* news : {"unit 2's BMC at", "no answer from unit 2", "the pod is degraded"})
      CHECK(times_logged(news) == 1);
    CHECK(!has_logged("unit 1"));
    CHECK(!has_logged("cleared"));
  }
  SECTION("the controller has stopped") {
    pod.machine(1).closed_ports = {controller_port};
    daemon.start();
    wait_for_warning("controller-down", 1s);
  }
}

TEST_CASE_METHOD(Watched, "a service is down until its port is found open") {
  run(api::SetVipuUnits{{1, 2}});
  pod.machine(2).closed_ports = {ipuof_port};
  wait_for_warning("ipuof-down", 2min);
  timeline.pass(5s);
  run(api::SetPower{"2", false});
  timeline.pass(20s);
  run(api::SetPower{"2", true});
  CHECK(!until([&] { return !unit(2).out_of_service; }, 5min));
  CHECK(!has_logged("cleared: IPUoF"));
}

TEST_CASE_METHOD(Ready<1>, "a damaged state is reported until a reload, not until a restart") {
  daemon.stop();
  daemon.disk.state = "{";
  daemon.start();
  timeline.pass(10s);
  restart();
  CHECK(warning("state-damaged") != nullptr);
  reload();
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<1>, "a device that uses a part's address is found again after a restart") {
  pod.add_guest().take(*pod.machine(1).bmc.address);
  wait_for_warning("address-conflict");
  check_quiet_restart(*this);
}

}  // namespace gcipu::simulation
