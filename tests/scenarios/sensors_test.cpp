// What cannot be seen is never shown as well.
#include "tests/scenarios/watched.hpp"

namespace gcipu::simulation {

TEST_CASE_METHOD(Watched, "a sensor that is lost is a warning, and an empty bay is none") {
  web.sensors.push_back({"fan1", SensorKind::fan});
  timeline.pass(5min);
  CHECK(codes().empty());
  const auto whole = web.sensors;
  const std::string name = GENERATE("fan0", "ipu0", "ps1_input_power");
  SECTION("it has no value") { value_of(name).reset(); }
  SECTION("it is not listed") {
    std::erase_if(web.sensors, [&](auto& s) { return s.name == name; });
  }
  SECTION("it goes while the daemon is stopped") {
    daemon.stop();
    std::erase_if(web.sensors, [&](auto& s) { return s.name == name; });
    daemon.start();
  }
  CHECK(has(wait_for_warning("sensor-missing", 40s).message, "unit 2's " + name.substr(0, 3)));
  CHECK(shown(name).state == SensorState::unknown);
  timeline.pass(1s);
  restart();
  timeline.pass(1h);
  CHECK(codes() == "sensor-missing");
  web.sensors = whole;
  CHECK(becomes_right(2min));
}

TEST_CASE_METHOD(Watched, "sensors that come late, or that new firmware renames, are not lost") {
  const auto whole = web.sensors;
  web.mode = WebService::Mode::stopped;
  timeline.pass(1min);
  web.sensors.resize(1);
  web.mode = WebService::Mode::answers;
  SECTION("late") {
    timeline.pass(80s);
    web.sensors = whole;
  }
  SECTION("renamed") { web.firmware = "2.9.0"; }
  timeline.pass(10min);
  CHECK(!has_logged("gives no reading"));
}

TEST_CASE_METHOD(Watched, "a reading that cannot be true is unknown") {
  const auto [name, value, is_true] =
      GENERATE(table<const char*, double, bool>({{"fan0", -110, false},
                                                 {"fan0", 65535, false},
                                                 {"fan0", 32767, false},
                                                 {"fan0", 24000, true},
                                                 {"ipu0", -128, false},
                                                 {"ps0_input_power", 65535, false}}));
  value_of(name) = value;
  timeline.pass(40s);
  CHECK(shown(name).state == (is_true ? SensorState::ok : SensorState::unknown));
  CHECK(shown(name).value.has_value() == is_true);
  CHECK(codes() == (is_true ? "" : "sensor-missing"));
}

TEST_CASE_METHOD(Watched, "a BMC that shows no sensors, or no log, is a warning until it does") {
  const WebService sound = web;
  std::string code = "sensors-unreadable";
  SECTION("it lists none") { web.sensors.clear(); }
  SECTION("its log fails") {
    web.log_trouble = "it answered 500";
    code = "log-unreadable";
  }
  CHECK(has(wait_for_warning(code, 3min).message, "unit 2's"));
  timeline.pass(5s);
  restart();
  CHECK(!until([&] { return level() == api::CheckLevel::ok; }, 10min));
  CHECK(codes() == code);
  web = sound;
  CHECK(becomes_right(2min));
}

TEST_CASE_METHOD(Watched, "only a good reading clears a fault") {
  const auto [name, value, code] = GENERATE(table<const char*, double, const char*>(
      {{"fan0", 0, "fan-stopped"}, {"ipu0", 100, "sensor-critical"}}));
  const auto sound = std::exchange(value_of(name), value);
  wait_for_warning(code);
  SECTION("not a power cycle") {
    run(api::SetPower{"2", false});
    timeline.pass(GENERATE(10s, 300s));
    run(api::SetPower{"2", true});
  }
  SECTION("not a loss of mains") {
    pod.machine(2).unplug();
    timeline.pass(1min);
    restart();
    pod.machine(2).plug_in();
  }
  SECTION("not a loss of the BMC") { pod.machine(2).bmc.stop(); }
  SECTION("not a loss of the sensor") { value_of(name).reset(); }
  SECTION("not disabling the unit") { run(api::SetUnitEnabled{2, false}); }
  CHECK(!until(
      [&, name = name] {
        return level() == api::CheckLevel::ok || shown(name).state == SensorState::ok;
      },
      5min));
  CHECK(warning(code) != nullptr);
  CHECK(times_logged(fmt::format("{} {}", name, value == 0 ? "has stopped" : "is at 100")) == 1);
  value_of(name) = sound;
  pod.machine(2).bmc.start();
  CHECK(until([&] { return codes().empty(); }, 3min));
}

TEST_CASE_METHOD(Watched,
                 "a machine's sensors are unknown from its power-off until they are judged") {
  const bool is_disabled = GENERATE(false, true);
  run(api::SetUnitEnabled{2, !is_disabled});
  pod.machine(2).power_off();
  timeline.pass(8s);
  CHECK(shown("fan0").state == SensorState::unknown);
  timeline.pass(1min);
  value_of("ipu0") = 100;
  pod.machine(2).power_on();
  CHECK(!until([&] { return shown("fan0").state != SensorState::unknown; }, 40s));
  CHECK(warning("sensor-critical") != nullptr);
  CHECK(until([&] { return shown("fan0").state == SensorState::ok; }, 2min));
}

TEST_CASE_METHOD(Watched, "a disabled machine that has power is still watched") {
  run(api::SetUnitEnabled{2, false});
  value_of("fan0") = 0;
  wait_for_warning("fan-stopped");
  CHECK(level() == api::CheckLevel::warning);
}

TEST_CASE_METHOD(Watched, "a sensor can be ignored on one unit alone") {
  daemon.settings.ignored_sensors = {{"fan0", 2}};
  reload();
  value_of("fan0") = pod.machine(1).web.sensors.at(1).value = 0;
  timeline.pass(2min);
  REQUIRE(codes() == "fan-stopped");
  CHECK(status().warnings.front().unit == 1);
}

}  // namespace gcipu::simulation
