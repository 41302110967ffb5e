#include "daemon/clients/bmc_replies.hpp"

#include "common/text/json.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::test {
namespace {

Json system_named(const std::string& id, bool can_reset, const Json& more = Json::object()) {
  Json system{{"Id", id}, {"PowerState", "On"}};
  if (can_reset) system["Actions"]["#ComputerSystem.Reset"]["target"] = "/" + id;
  system.update(more);
  return system;
}

}  // namespace

TEST_CASE("a BMC cannot send us elsewhere, or into a header") {
  CHECK(local_path("https://203.0.113.9/redfish/v1/x#/y") == "/redfish/v1/x");
  CHECK(local_path("HTTPS://bmc:443/a b/") == "/a%20b/");
  CHECK(local_path("/a\r\nX: y").empty());
  CHECK(local_path("a\r\nX: y", "/redfish/v1/").empty());
  CHECK(local_path("Chassis").empty());
}

TEST_CASE("a relative link is followed from its page, or from the root that it names") {
  const auto from_log = [](const char* link) {
    return local_path(link, "/redfish/v1/Systems/1/Log/Entries?$skip=5");
  };
  CHECK(from_log("?$skip=9") == "/redfish/v1/Systems/1/Log/Entries?$skip=9");
  CHECK(from_log("Entries?$skip=9") == "/redfish/v1/Systems/1/Log/Entries?$skip=9");
  CHECK(from_log("../Sel/./Entries") == "/redfish/v1/Systems/1/Sel/Entries");
  CHECK(from_log("Chassis/1") == "/redfish/v1/Chassis/1");
  CHECK(from_log("redfish/v1/Chassis/1") == "/redfish/v1/Chassis/1");
  const Json page = parse_reply(R"({"Members": [{"@odata.id": "a"}]})", "/redfish/v1/Chassis/");
  CHECK(link_path(page["Members"][0]) == "/redfish/v1/Chassis/a");
}

TEST_CASE("a session is found however its BMC names it") {
  const std::string sessions = "/redfish/v1/SessionService/Sessions";
  for (const char* location : {"SessionService/Sessions/7", "Sessions/7", "7", "./7/",
                               "https://bmc/redfish/v1/SessionService/Sessions/7"}) {
    CAPTURE(location);
    CHECK(contains(session_paths(sessions, location, {}), sessions + "/7"));
  }
  CHECK(session_paths(sessions, sessions, {{"Id", "7"}}) == std::vector{sessions + "/7"});
  CHECK(session_paths(sessions, "", {}).empty());
}

TEST_CASE("each form of an ETag is tried") {
  CHECK(join(entity_tags("W/\"1\"", {{"@odata.etag", "\"2\""}})) == "W/\"1\", \"1\", \"2\", *");
  CHECK(join(entity_tags("", {{"@odata.etag", "a\r\nX: y"}})) == "*");
}

TEST_CASE("the older API may enumerate thousands of objects, and give NaN") {
  std::string text = R"({"data": {"/a\":{NaN": {"Value": NaN, "Low": -Infinity, "In": {"x": -1}})";
  for (int id = 0; id < 3000; ++id) text += fmt::format(R"(, "/entry/{}": {{}})", id);
  const Json reply = parse_reply(text + R"(}, "status": "ok"})", "/logging/enumerate");
  CHECK(member(reply, "data").size() == 3001);
  CHECK(to_text(member(member(reply, "data"), "/a\":{NaN")) ==
        R"({"Value":null,"Low":null,"In":{"x":-1}})");
  CHECK(parse_reply(text, "/logging/enumerate").is_null());
}

TEST_CASE("the machine's system is told from a board and a hypervisor") {
  const auto chosen = [](const std::vector<Json>& all) {
    return string_member(machine_system(all), "Id");
  };
  const Json board = system_named("board", false, {{"SerialNumber", "B123456"}});
  CHECK(chosen({board, system_named("1", true)}) == "1");
  CHECK(chosen({system_named("card", true), system_named("system", true)}) == "system");
  CHECK(chosen({system_named("guest", true, {{"SystemType", "OS"}}), system_named("1", false)}) ==
        "1");
  CHECK(chosen({Json(), system_named("system", true)}) == "system");
  CHECK(chosen({board, Json()}).empty());
  CHECK(system_serial({board, system_named("1", true)}).empty());
}

TEST_CASE("a chassis shows another maker only if none shows ours") {
  const Json pdu{{"Id", "1"}, {"Manufacturer", "Raritan"}};
  CHECK(has_foreign_chassis({pdu}));
  CHECK(!has_foreign_chassis({pdu, Json{{"Manufacturer", "Graphcore Ltd"}}}));
  CHECK(!has_foreign_chassis({Json{{"Manufacturer", "Delta"}, {"ChassisType", "Component"}},
                              Json{{"Manufacturer", "N/A"}}}));
}

TEST_CASE("the machine's serial is told from its parts'") {
  const Json supply{{"ChassisType", "RackMount"}, {"Id", "psu0"}, {"SerialNumber", "PSU123456"}};
  const Json box{{"ChassisType", "RackMount"}, {"Id", "1U"}, {"SerialNumber", "8204721-0071"}};
  const Json card{{"ChassisType", "Card"}, {"SerialNumber", "MT2045X1"}};
  CHECK(machine_serial({supply, Json(7), box, card}) == "8204721-0071");
  CHECK(machine_serial({card, Json{{"SerialNumber", 5}}}).empty());
}

}  // namespace gcipu::test
