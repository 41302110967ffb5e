#include "daemon/clients/health_replies.hpp"

#include "common/text/json.hpp"
#include "daemon/model/watch/sensor_rules.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::test {
namespace {

/// Each sensor of a page as "NAME=VALUE/STATE".
std::string judged(const char* page) {
  const auto all = sensors_in(parse_json(page).value());
  return join(transformed(all, [&](const SensorReading& one) {
    return fmt::format("{}={}/{}", one.name, one.value ? fmt::format("{}", *one.value) : "?",
                       name_of(judge_sensor(one, all).state()));
  }));
}

}  // namespace

TEST_CASE("Thermal is read in its old and its new forms") {
  CHECK(judged(R"({"Temperatures": [
      {"MemberId": "ipu_0", "Name": "ipu 0", "ReadingCelsius": 91.5, "UpperThresholdNonCritical": 90},
      {"MemberId": "1", "Name": "Inlet Temp", "ReadingCelsius": 70, "UpperThresholdFatal": 65},
      {"Name": "no limit", "ReadingCelsius": 40, "UpperThresholdCritical": 0},
      {"Name": "away", "ReadingCelsius": 0, "Status": {"State": "Absent", "Health": "Critical"}},
      {"Name": "unread", "ReadingCelsius": 2147483647, "UpperThresholdCritical": 99}]})") ==
        "ipu_0=91.5/warning, Inlet Temp=70/critical, no limit=40/ok, away=?/ok, unread=?/ok");
  CHECK(judged(R"({"Fans": [{"FanName": "old", "ReadingRPM": 0}, {"Name": "null", "Reading": null},
      {"Name": "duty", "Reading": 0, "ReadingUnits": "Percent"},
      {"Name": "broken", "Reading": 30, "ReadingUnits": "Percent", "Status": {"Health": "Critical"}}]})") ==
        "old=0/critical, null=?/ok, broken=?/critical");
}

TEST_CASE("a supply at 0 W has failed only beside one that works") {
  CHECK(judged(R"({"PowerSupplies": [{"Name": "Supply", "LastPowerOutputWatts": 700},
                                     {"Name": "Supply", "LastPowerOutputWatts": 0}]})") ==
        "ps0_output_power=700/ok, ps1_output_power=0/critical");
  CHECK(
      judged(
          R"({"PowerSupplies": [{"Name": "A", "PowerInputWatts": 0}, {"Name": "B", "PowerInputWatts": 0}]})") ==
      "A_input_power=0/ok, B_input_power=0/ok");
}

TEST_CASE("a Sensor is known by its units or by its type") {
  CHECK(judged(R"({"Members": [
      {"Id": "a", "Reading": 10.5, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": 10.8}}},
      {"Id": "b", "Reading": 3, "ReadingType": "Current"},
      {"Id": "c", "Reading": 0, "ReadingType": "Rotational", "ReadingUnits": "%"},
      {"Id": "d", "Reading": "hot", "ReadingUnits": "Cel"}, 7, null,
      {"Id": "e", "Reading": 45, "ReadingUnits": "%", "SpeedRPM": 0}]})") ==
        "a=10.5/critical, b=3/ok, d=?/ok, e=0/critical");
}

TEST_CASE("units may be words, or have a prefix") {
  CHECK(judged(R"({"Members": [
      {"Id": "a", "Reading": 410, "ReadingUnits": "Watts"},
      {"Id": "b", "Reading": 2, "ReadingUnits": "Amperes"},
      {"Id": "c", "Reading": 10500, "ReadingUnits": "mV", "Thresholds": {"LowerCritical": {"Reading": 10800}}},
      {"Id": "d", "Reading": 1.5, "ReadingUnits": "kW", "ReadingType": "Power"},
      {"Id": "e", "Reading": 104, "ReadingUnits": "[degF]"},
      {"Id": "f", "Reading": 0, "ReadingUnits": "Percent", "ReadingType": "Rotational"},
      {"Reading": 30, "ReadingUnits": "Celsius"}]})") ==
        "a=410/ok, b=2/ok, c=10.5/critical, d=1500/ok, e=40/ok, temperature=30/ok");
}

TEST_CASE("what is absent or disabled has no value, and an odd value is passed on") {
  const auto all = sensors_in(parse_json(R"({"Fans": [
      {"Name": "a", "Reading": 9000, "Status": {"State": "Absent", "Health": "Critical"}},
      {"Name": "b", "Reading": -110}, {"Name": "c", "Reading": 65535}],
      "Members": [{"Id": "d", "Reading": 1, "ReadingUnits": "RPM", "Enabled": false}],
      "data": {"/sensors/fan/e": {"Value": 9000, "Available": 0}}})")
                                  .value());
  CHECK(transformed(all, &SensorReading::value) ==
        std::vector<std::optional<double>>{{}, -110, 65535, {}, {}});
  CHECK(std::ranges::count(all, SensorState::ok, &SensorReading::health) == 5);
}

TEST_CASE("the subsystems that replace Thermal and Power are read") {
  CHECK(judged(R"({"TemperatureReadingsCelsius": [
      {"DataSourceUri": "/Sensors/temperature_inlet", "Reading": 23}], "Members": [
      {"@odata.id": "/Fans/0", "Name": "Fan 0", "SpeedPercent": {"Reading": 40, "SpeedRPM": 0}},
      {"@odata.id": "/PowerSupplies/1", "Id": "1", "Metrics": {"InputPowerWatts": {"Reading": 400}}}]})") ==
        "inlet=23/ok, Fan 0=0/critical, ps1_input_power=400/ok");
}

TEST_CASE("a sensor on two pages counts once, with the worse health") {
  std::vector<SensorReading> known{{"ps0_input_power", SensorKind::power, 400}};
  add_new_sensors(known, {{.name = "powersupply0_input_power",
                           .kind = SensorKind::power,
                           .health = SensorState::critical}});
  REQUIRE(known.size() == 1);
  CHECK((known[0].value == 400 && known[0].health == SensorState::critical));
  CHECK(sensor_at("/Sensors/power_ps0_input_power", known) != nullptr);
  CHECK(sensor_at("/Sensors/riser_ps0_input_power", known) == nullptr);
}

TEST_CASE("past the limit, the faulty sensors are kept") {
  std::vector<SensorReading> all(300, {"dimm", SensorKind::temperature, 40, {}, {.high = 99}});
  all.back().value = 120;
  make_names_unique(all);
  CHECK(all.size() == max_sensors);
  CHECK(all.front().name == "dimm #300");
}

TEST_CASE("an entry needs no message, and a log may list its newest first") {
  const Json page = parse_json(R"({"Members": [{"@odata.id": "/3"},
      {"Id": "b", "Created": "2020-01-02T00:00:00Z", "SensorType": "Fan", "EntryCode": "Assert"},
      {"Id": "a", "Created": "2020-01-01T00:00:00Z", "Message": "first"}]})")
                        .value();
  auto entries = log_entries_in(page);
  sort_log(entries);
  CHECK(join(transformed(entries, &BmcLogEntry::message), "; ") == "first; Fan, Assert");
  CHECK(join(log_entry_links_in(page)) == "/3");
}

TEST_CASE("the older API's values and limits are scaled") {
  CHECK(judged(R"({"data": {
      "/xyz/openbmc_project/sensors/temperature/inlet": {"Value": 40300, "Scale": -3, "WarningHigh": 40000},
      "/xyz/openbmc_project/sensors/power/ps0_input_power": {"Value": 412000000, "Scale": -6},
      "/xyz/openbmc_project/sensors/fan_tach/fan0": {"Value": 8000, "Functional": false},
      "/xyz/openbmc_project/sensors/fan_tach/fan0/chassis": {"endpoints": []}}})") ==
        "inlet=40.3/warning, ps0_input_power=412/ok, fan0=?/critical");
}

TEST_CASE("a BMC's text cannot reach a terminal as it is") {
  CHECK(judged(R"({"Fans": [{"Name": "a\u001b[2J\n", "Reading": 1}]})") == "a\\x1b[2J=1/ok");
  const auto entries = log_entries_in(parse_json(R"({"Members": [
      {"Id": "4", "Created": "1970-01-01T01:00:10+01:00", "Severity": "Critical", "Message": "x\ny"}]})")
                                          .value());
  REQUIRE(entries.size() == 1);
  CHECK(entries[0].message == "x\\x0ay");
  CHECK(entries[0].time == 10);
  CHECK(entries[0].level == api::Level::error);
}

}  // namespace gcipu::test
