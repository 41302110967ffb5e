#include "daemon/clients/health_replies.hpp"

#include "common/json.hpp"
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
