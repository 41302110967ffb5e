#include "tests/scenarios/watched.hpp"

namespace gcipu::simulation {

TEST_CASE_METHOD(Watched, "each fault of a sensor is one warning, and leaves the pod ready") {
  const auto [name, value, code] = GENERATE(
      table<const char*, double, const char*>({{"fan0", 0, "fan-stopped"},
                                               {"ps1_input_power", 0, "power-supply-failed"},
                                               {"ipu0", 91, "sensor-warning"},
                                               {"ipu0", 100, "sensor-critical"}}));
  CHECK(level() == api::CheckLevel::ok);
  const auto sound = std::exchange(value_of(name), value);
  CHECK(has(wait_for_warning(code, 40s).message, "unit 2's"));
  CHECK(codes() == code);
  CHECK(states() == "ready ready");
  CHECK(level() == api::CheckLevel::warning);
  CHECK(daemon.model().sensors().list().sensors.front().name == name);
  value_of(name) = sound;
  CHECK(becomes_right(2min));
}

TEST_CASE_METHOD(Watched, "one bad reading raises nothing, and one at its limit does not flap") {
  value_of("fan0") = 0;
  REQUIRE(until([&] { return shown("fan0").value == 0; }));
  value_of("fan0") = 9000;
  timeline.pass(5min);
  CHECK(times_logged("has stopped") == 0);

  for (int turn = 0; turn < 20; ++turn) {
    value_of("ipu0") = turn % 2 == 0 ? 90 : 89;
    timeline.pass(3min);
    CHECK(codes() == "sensor-warning");
  }
  CHECK(times_logged("ipu0 is at") == 1);
}

TEST_CASE_METHOD(Watched, "a machine that is off, or starting, raises no sensor's warning") {
  run(api::SetPower{"2", false});
  timeline.pass(5min);
  CHECK(codes() == "unit-off");
  CHECK(shown("fan0").state == SensorState::unknown);
  value_of("fan0") = 0;
  run(api::SetPower{"2", true});
  timeline.pass(20s);
  value_of("fan0") = 9000;
  timeline.pass(5min);
  CHECK(times_logged("has stopped") == 0);
}

TEST_CASE_METHOD(Watched, "switching a machine off does not log its stopped fan as mended") {
  value_of("fan0") = 0;
  wait_for_warning("fan-stopped", 40s);
  run(api::SetPower{"2", false});
  timeline.pass(5min);
  CHECK(times_logged("cleared: unit 2's fan fan0") == 0);
  value_of("fan0") = 9000;
  run(api::SetPower{"2", true});
  timeline.pass(5min);
  CHECK(times_logged("cleared: unit 2's fan fan0") == 1);
}

TEST_CASE_METHOD(Watched,
                 "a reading that is missing or stale is unknown, and is not in the power") {
  CHECK(daemon.model().sensors().list().total_power == 1600);
  SECTION("the BMC gives no value") { value_of("ps0_input_power").reset(); }
  SECTION("the BMC no longer lists it") { web.sensors.erase(web.sensors.begin() + 2); }
  SECTION("its page fails") { web.sensor_trouble = "it answered 500"; }
  SECTION("the BMC's web service stalls") { web.mode = WebService::Mode::stalls; }
  SECTION("the machine is gone") { pod.machine(2).unplug(); }
  timeline.pass(80s);
  CHECK(!shown("ps0_input_power").value);
  CHECK(shown("ps0_input_power").state == SensorState::unknown);
  CHECK(daemon.model().sensors().list().total_power == 800);
  CHECK(daemon.model().sensors().list().machines_measured == 1);
}

TEST_CASE_METHOD(Watched, "a fault outlasts sensors that cannot be read, unless it is ignored") {
  value_of("ps1_input_power") = 0;
  wait_for_warning("power-supply-failed");
  web.sensor_trouble = "it answered 500";
  wait_for_warning("sensors-unreadable", 3min);
  CHECK(warning("power-supply-failed") != nullptr);
  daemon.settings.ignored_sensors = {{"ps1"}};
  reload();
  CHECK(codes() == "sensors-unreadable");
}

TEST_CASE_METHOD(Watched, "the sensors are read every 25 s") {
  const int before = web.health_reads;
  timeline.pass(1h);
  CHECK(web.health_reads - before >= 132);
  CHECK(web.health_reads - before <= 145);
}

TEST_CASE_METHOD(Watched, "a machine that falls silent leaves its last readings in the log") {
  value_of("ipu0") = 100;
  wait_for_warning("sensor-critical");
  pod.machine(2).unplug();
  wait_for_warning("part-down");
  timeline.pass(5min);
  CHECK(times_logged("ipu0 100 C, fan0 9000 RPM, 800 W in all") == 1);
  CHECK(unit(2).out_of_service.value().code == "part-down");
}

TEST_CASE_METHOD(Watched, "a BMC's entry is copied once, whatever happens to its log and clock") {
  web.log = {{"1", 5000, api::Level::warning, "first entry"}};
  timeline.pass(2min);
  restart();
  timeline.pass(3min);
  // A BMC that is starting shows no entries for a moment.
  const auto whole = std::exchange(web.log, {});
  timeline.pass(50s);
  web.log = whole;
  web.log.push_back({"2", 10, api::Level::info, "after the clock went back"});
  timeline.pass(3min);
  web.log = {{"1", 20, api::Level::info, "after the log was cleared"}};
  timeline.pass(10min);
  for (const char* text : {"first entry", "clock went back", "log was cleared"})
    CHECK(times_logged(text) == 1);
}

TEST_CASE_METHOD(Watched, "V-IPU's ports are watched only once it has been set up") {
  pod.machine(1).closed_ports = {controller_port};
  pod.machine(2).closed_ports = {ipuof_port};
  timeline.pass(5min);
  CHECK(codes().empty());
  SECTION("by the installer") { run(api::SetVipuUnits{{1, 2}}); }
  SECTION("by an earlier release") { daemon.host.has_partition_file = true; }
  timeline.pass(25s);
  restart();
  CHECK(has(wait_for_warning("ipuof-down", 2min).message, "unit 2"));
  wait_for_warning("controller-down");
  CHECK(until([&] { return states() == "ready ready"; }, 1s));
  CHECK(level() == api::CheckLevel::critical);
  pod.machine(1).closed_ports = pod.machine(2).closed_ports = {};
  CHECK(becomes_right(10s));
}

TEST_CASE_METHOD(Watched, "a change of the units says when V-IPU must be set up again") {
  CHECK(!has(run(api::SetUnitEnabled{2, false}), "V-IPU"));
  run(api::SetUnitEnabled{2, true});
  run(api::SetVipuUnits{{1, 2}});
  run(api::RecordPartitions{{{"p", 8, "active", "c", {1, 2}}}});
  CHECK(has(run(api::DisableUnit{2, "RMA 4471"}), "V-IPU must be set up again"));
  restart();
  CHECK(unit(2).disabled_reason == "RMA 4471");
  CHECK(has(wait_for_warning("vipu-outdated").message, "unit 2 is disabled"));
  CHECK(!has(run(api::SetUnitEnabled{2, true}), "V-IPU"));
  CHECK(!unit(2).disabled_reason);
  CHECK(becomes_right());

  run(api::SetVipuUnits{{1}});
  run(api::RecordPartitions{});
  run(api::SetUnitEnabled{2, false});
  CHECK(has(run(api::SetUnitEnabled{2, true}), "until it is in V-IPU"));
  CHECK(unit(2).out_of_service.value().code == "not-in-vipu");
  run(api::SetUnitEnabled{1, false});
  CHECK(warning("master-disabled") != nullptr);
  CHECK(level() == api::CheckLevel::critical);
}

TEST_CASE_METHOD(Watched, "a job can run without a BMC, and not without a gateway") {
  pod.machine(2).bmc.stop();
  wait_for_warning("part-down");
  CHECK((level() == api::CheckLevel::warning && status().capacity.usable == 8));
  pod.machine(2).gateway.stop();
  CHECK(until([&] { return status().capacity.usable == 4; }));
}

TEST_CASE_METHOD(Watched, "growing RDMA errors are logged, but not at every look") {
  for (uint64_t count = 7; count < 7 + 60; ++count) {
    daemon.host.rdma_errors["r1"]["packet_seq_err"] = count;
    timeline.pass(30s);
  }
  CHECK(times_logged("r1 has new RDMA errors: packet_seq_err +") == 3);
}

TEST_CASE_METHOD(Watched, "a BMC's password changes with no failed login") {
  CHECK(has(error_of([&] { run(change()); }), "no new password"));
  begin_rotation();
  timeline.pass(2min);
  CHECK(web.password == bmc_password);
  CHECK(has(run(change()), "takes its new password"));
  restart();
  timeline.pass(2min);
  CHECK(has(run(change()), "takes its new password"));
  daemon.credentials.parts[pod.machine(2).bmc.mac] = {"root", "the new one"};
  reload();
  timeline.pass(2min);
  CHECK(web.password == "the new one");
  CHECK(web.failed_logins == 0);
  CHECK(shown("fan0").value == 9000);
  CHECK(!has(daemon.disk.state, "the new one"));
}

TEST_CASE_METHOD(Watched, "a daemon that dies in a change of password finds out which one holds") {
  begin_rotation();
  daemon.send(change());
  timeline.pass(GENERATE(range(0, 16)) * 20ms);
  restart();
  CHECK(becomes_right());
  timeline.pass(1min);
  CHECK(has(run(change()), "takes its new password"));
  CHECK(web.password == "the new one");
  CHECK(web.failed_logins <= 1);
}

}  // namespace gcipu::simulation
