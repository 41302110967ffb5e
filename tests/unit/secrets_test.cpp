#include "common/text/secrets.hpp"

#include "common/text/json.hpp"
#include "tests/unit/catch.hpp"

namespace gcipu {
namespace {

std::string hidden(const std::string& text, const std::string& secret = "p@ss w<rd/9") {
  Secrets secrets;
  secrets.add(secret);
  Json value = text;
  secrets.hide_in(value);
  return value;
}

}  // namespace

TEST_CASE("a known secret is hidden however it is escaped") {
  const std::string form =
      GENERATE("p@ss w<rd/9", "P@SS W<RD/9", "p%40ss+w%3Crd%2F9", "p@ss w&lt;rd\\/9",
               "p\\u0040ss\\x20w\\074rd&#47;9", "70 40 73 73 20 77 3c 72 64 2f 39");
  CHECK(hidden("it was " + form + " then") == "it was hidden1 then");
}

TEST_CASE("what is named or shaped like a secret is hidden, and JSON stays JSON") {
  CHECK(hidden("api_token=abc def\nuser=x") == "api_token=hidden1\nuser=x");
  CHECK(hidden("Access key | abc |") == "Access key | hidden1|");
  CHECK(hidden("id 9f86d081884c7d659a2feaa0c55ad015.") == "id hidden1.");
  CHECK(hidden(R"({"Secret": {"Value": "x", "Pin": 1234}, "PasswordChangeRequired": true})") ==
        R"({"Secret":{"Value":"hidden1","Pin":0},"PasswordChangeRequired":true})");
}

TEST_CASE("what our readers need is not taken for a secret") {
  const std::string text =
      GENERATE("/xyz/openbmc_project/inventory/system/chassis/cPortL1_ipu3NM0B",
               "LowerThresholdNonCritical", "xyz.openbmc_project.State.Chassis.PowerState.On",
               "0071.0002.8204721", "70-69-79-da-8c-65", "up 1.2345678901234567e+09",
               "2026-03-01T22:00:00+00:00", "/redfish/v1/Chassis/c0/Sensors/fantach_fan0_0");
  CHECK(hidden(text) == text);
}

}  // namespace gcipu
