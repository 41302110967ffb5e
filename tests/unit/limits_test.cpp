// Each limit that the manual states: what is just inside it is taken, and what is just past
// refused.
#include "common/settings/credentials.hpp"
#include "common/text/json.hpp"
#include "common/text/serial.hpp"
#include "daemon/dhcp/message.hpp"
#include "daemon/dhcp/shared_pool.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

Json numbered(const char* pattern, int count) {
  Json list = Json::array();
  for (int i = 1; i <= count; ++i) list.push_back(fmt::format(fmt::runtime(pattern), i));
  return list;
}

bool is_taken(const Json& changes) {
  Json settings{{"mgmt", "eno1"}, {"rnic", {"r1", "r2"}}};
  settings.update(changes);
  return error_of([&] { parse_settings("settings.json", to_text(settings)); }) == "no error";
}

}  // namespace

TEST_CASE("each limit of the settings has its edge where the manual says") {
  const auto check = [](const char* key, const Json& inside, const Json& past,
                        Json others = Json::object()) {
    CAPTURE(key, to_text(past));
    others[key] = inside;
    CHECK(is_taken(others));
    others[key] = past;
    CHECK_FALSE(is_taken(others));
  };
  check("rnic", numbered("r{}", 32), numbered("r{}", 33));
  check("rnic", numbered("r{}", 256), numbered("r{}", 257), {{"subnet", "10.44.0.0/16"}});
  check("subnet", "10.44.0.0/16", "10.44.0.0/15");
  check("subnet", "10.44.0.0/24", "10.44.0.0/25");
  check("mgmt", std::string(15, 'e'), std::string(16, 'e'));
  check("rdma_mtu", 1280, 1279);
  check("rdma_mtu", 9216, 9217);
  check("forward_base_port", 1, 0);
  check("forward_base_port", 65534, 65535);
  check("ntp_servers", numbered("10.44.44.{}", 8), numbered("10.44.44.{}", 9));
  check("slices", {{"r1", numbered("10.9.{}.1/24", 8)}}, {{"r1", numbered("10.9.{}.1/24", 9)}});
  check("slices", {{"r1", "10.9.0.1/30"}}, {{"r1", "10.9.0.1/31"}});
  check("units", {{"unit", 1}, {"serial", std::string(64, '7')}},
        {{"unit", 1}, {"serial", std::string(65, '7')}});
}

TEST_CASE("a password may have 256 bytes") {
  const auto error_at = [](size_t size) {
    return error_of([&] {
      parse_credentials("c", to_text({{"bmc", {{"password", std::string(size, 'p')}}}}));
    });
  };
  CHECK(error_at(256) == "no error");
  CHECK(has(error_at(257), "256"));
}

TEST_CASE("JSON may have 32 levels, and 1,024 keys in an object") {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(parse_json(nested(32)).has_value());
  CHECK_FALSE(parse_json(nested(33)).has_value());
  Json object;
  for (const Json& key : numbered("k{}", 1024)) object[key.get<std::string>()] = 0;
  CHECK(parse_json(to_text(object)).has_value());
  object["last"] = 0;
  CHECK_FALSE(parse_json(to_text(object)).has_value());
}

TEST_CASE("512 of a gateway's labels are kept") {
  std::string metrics;
  for (int i = 1000; i < 1513; ++i) metrics += fmt::format("m{{board=\"8204721-{}\"}} 1\n", i);
  CHECK(serial_labels(metrics).size() == 512);
}

TEST_CASE("a DHCP message may have 1,472 bytes, and a link 1,024 strangers") {
  wire::Bytes message = dhcp::encode({.chaddr = mac(1)}).value();
  message.resize(1472);
  CHECK(std::holds_alternative<dhcp::Message>(dhcp::decode(message)));
  message.push_back(0);
  CHECK(std::get<dhcp::Drop>(dhcp::decode(message)) == dhcp::Drop::too_long);

  dhcp::Bindings bindings;
  dhcp::SharedPool pool(bindings);
  pool.policy.slices = {prefix("10.0.0.1/17")};
  for (uint32_t client = 1; client <= 1024; ++client) {
    REQUIRE(pool.may_bind(mac(client), ip("10.0.0.1") + client, false, {}));
    pool.bind(mac(client), ip("10.0.0.1") + client, {});
  }
  CHECK_FALSE(pool.offer(mac(1025), {}, {}).has_value());
}
