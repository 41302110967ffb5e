#include "common/settings/credentials.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

Settings parse(const std::string& text) { return parse_settings("s.json", text); }

std::string with(const std::string& more) {
  return R"({"mgmt": "eno1", "rnic": ["r1", "r2"], )" + more + "}";
}

std::string with_racks(const std::string& more) {
  return R"({"fabric": "switched", "count": 32, "mgmt": "eno1", "rnic": "r1", )" + more + "}";
}

}  // namespace

TEST_CASE("settings as people type them read the same as clean ones") {
  const std::string clean =
      R"({"count":1,"mgmt":"eno1","rnic":["r1"],"units":[{"unit":1,"bmc_mac":"70:69:79:2a:00:0b"}]})";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  const std::string typed =
      "\xef\xbb\xbf// the pod\r\n{\r\n \"count\": \" 1\", /* one */\r\n \"mgmt \": \" eno1 \",\r\n"
      " \"rnic\": \"r1\",\r\n \"units\": [{\"unit\": \"1\", \"bmc_mac\": \"70-69-79-2A-00-0B\",},],"
      "\r\n}\r\n";
  CHECK(parse(typed) == parse(clean));
  CHECK(parse(utf16) == parse(clean));
  CHECK(has(error_of([&] { parse(utf16.substr(2)); }), "UTF-16 with a byte-order mark"));
  for (size_t at = 0; at < utf16.size(); at += 2) std::swap(utf16[at], utf16[at + 1]);
  CHECK(parse(utf16) == parse(clean));
  CHECK(parse("# J\xf6rg's pod\n" + clean) == parse(clean));
  CHECK(parse(clean).units.at(0).bmc_mac->str() == "70:69:79:2a:00:0b");
}

TEST_CASE("bad settings give the file, the place and the cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "s.json:1:1: the file is empty"},
      {"[]", "expected an object"},
      {"{\n  \"mgmt\": eno1\n}", "s.json:2:11: a word here needs double quotes"},
      {R"({"mgmt": "eno1"})", R"(the key "rnic" is missing)"},
      {R"({"mgmt": "eno1", "rnic": []})", "the list is empty"},
      {R"({"mgmt": "eno1", "rnic": ["eno1"]})", "also the management link"},
      {R"({"mgmt": "eno1", "rnic": ["r1", "r1"]})", "rnic[1]: r1 is listed twice"},
      {R"({"mgmt": "eno1", "rnic": "r1, r2"})", "one link name"},
      {with("\n\"subent\": 1"), R"(s.json:2:1: subent: unknown key; the nearest is "subnet")"},
      {with(R"("mgmt": "eno2")"), "twice"},
      {with(R"("count": 3)"), R"(this is 3, but "rnic" lists 2 links)"},
      {with(R"("count": 2.5)"), "a whole number"},
      {with(R"("subnet": "10.44.44.0/25")"), "from /16 to /24"},
      {with(R"("subnet": "10.44.44.1/24")"), "write 10.44.44.0/24"},
      {with(R"("subnet": "127.0.0.0/24")"), "reserved"},
      {with(R"("ext_net_if": "r1")"), "one of the pod's own links"},
      {with(R"("forward_from": [])"), "the list is empty"},
      {with(R"("forward_base_port": 8091)"), "unit 2 would get port 8092"},
      {with(R"("master_unit": 0)"), "from 1 to 256"},
      {with(R"("ntp_servers": ["8.8.8.8"])"), "machines have no router"},
      {with(R"("units": [{"unit": 1, "link": "r1"}, {"unit": 2, "link": "r1"}])"), "also unit 1's"},
      {with(R"("slices": {"r1": "10.44.44.5/27"})"), "overlaps the management slice"},
      {with("\"units\": " + std::string(100, '[')), "32"},
  };
  for (const auto& one : cases) {
    const std::string error = error_of([&] { parse(one.first); });
    CAPTURE(one.first, error);
    CHECK(has(error, one.second));
    CHECK(error.starts_with("s.json"));
  }
}

TEST_CASE("mangled settings are read or refused, and nothing else happens") {
  const std::string clean = with(R"("subnet": "10.1.0.0/16", "units": [{"unit": 2}] /* c */)");
  Dice dice(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = clean;
    text[dice.below(text.size())] = static_cast<char>(dice.below(256));
    if (dice.one_in(4)) text.resize(dice.below(text.size()));
    const std::string error = error_of([&] { parse(text); });
    if (error == "no error") continue;
    ++refused;
    REQUIRE(printable(error, 1000).size() < 1000);
    REQUIRE(error.starts_with("s.json"));
  }
  CHECK(refused > 2000);
}

TEST_CASE("a unit's own login beats the shared one") {
  const auto credentials = parse_credentials(
      "c.json", R"({"bmc": {"password": " a "}, "units": {"2": {"bmc": {"password": "b"}}}})");
  CHECK(credentials.of_unit(1).bmc == Login{"root", " a "});
  CHECK(credentials.of_unit(2).bmc == Login{"root", "b"});
  CHECK(!parse_credentials("c.json", R"({"bmc": {"password": ""}})").of_unit(1).bmc);
}

TEST_CASE("no error about credentials quotes a password") {
  for (const char* text :
       {R"({"bmc": {"password": hunter2}})", R"({"bmc": "hunter2"})",
        R"({"bmc": {"password": ["hunter2"]}})", R"({"bmc": {"password": "hunter2)",
        R"({"bmc": {"root": "hunter2"}})", R"({"bmc": {"password": "hunter2\q"}})"}) {
    const std::string error = error_of([&] { parse_credentials("c.json", text); });
    CAPTURE(error);
    CHECK(error.starts_with("c.json:1:"));
    CHECK(!has(error, "unter"));
  }
}

TEST_CASE("a sensor is ignored on all units or on one, and a rack can be out of reach") {
  CHECK(
      parse(with(R"("ignored_sensors": ["ps0", {"Unit": "2", "name": "ps1"}])")).ignored_sensors ==
      std::vector<IgnoredSensor>{{"ps0"}, {"ps1", 2}});
  CHECK(has(error_of([] { parse(with(R"("ignored_sensors": {"name": "ps1"})")); }), "\"unit\""));
  CHECK(parse(with_racks(R"("racks_out_of_reach": 2)")).racks_out_of_reach == std::vector{2});
  CHECK(has(error_of([] { parse(with_racks(R"("racks_out_of_reach": [3])")); }), "from 1 to 2"));
  CHECK(has(error_of([] { parse(with(R"("racks_out_of_reach": [1])")); }), "no use for this"));
}

TEST_CASE("the narrowest rule gives a client its DHCP option") {
  const Settings settings = parse(with_racks(R"("dhcp_options": [
    {"for": "02-00-00-00-00-01", "routers": "10.1.0.3"},
    {"for": "10.1.1.1-10.1.1.16", "routers": "10.1.0.2"},
    {"for": "BMC", "routers": "10.1.0.1", "domain_name": "pod"}])"));
  const auto options = [&](size_t client, const char* address) {
    return to_text(options_json(settings.options_for(mac(client), ip(address))));
  };
  CHECK(options(1, "10.1.1.1") == R"({"routers":["10.1.0.3"],"domain_name":"pod"})");
  CHECK(options(2, "10.1.1.2") == R"({"routers":["10.1.0.2"],"domain_name":"pod"})");
  CHECK(options(3, "10.1.2.1") == R"({"routers":["10.1.0.1"],"domain_name":"pod"})");
  CHECK(options(4, "10.2.1.1") == "{}");
}

TEST_CASE("a DHCP option that no reply could carry is refused") {
  const auto [keys, expected] = GENERATE(table<std::string, std::string>({
      {R"("for": "pdus")", "expected bmc, gateway"},
      {R"("for": "bmc", "router": "10.1.0.1")", "the nearest is \"routers\""},
      {R"("for": "bmc", "routers": [])", "is empty"},
      {R"("for": "bmc", "routers": "10.1.0.1", "3": "01")", "given twice"},
      {R"("for": "bmc", "51": "00:00:00:01")", "sets this option itself"},
      {R"("for": "bmc", "1": "ff")", "cannot have 1 bytes"},
      {R"("for": "bmc", "225": "text")", "expected bytes"},
      {R"("for": "bmc", "root_path": ")" + std::string(1025, 'x') + "\"", "the limit is"},
  }));
  const std::string text = with_racks("\"dhcp_options\": {" + keys + "}");
  CHECK_THAT(error_of([&] { parse(text); }), Catch::Contains(expected));
}

TEST_CASE("text helpers") {
  CHECK(natural_less("enp9s0", "enp10s0"));
  CHECK(!natural_less("enp129s0f1", "enp129s0f0"));
  CHECK(printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\\x0a");
  CHECK(shell_word("a b'c") == R"('a b'\''c')");
  CHECK(!Ipv4::parse("10.44.44.256"));
  CHECK(!parse_json(std::string(33, '[') + std::string(33, ']')));
  CHECK(parse_json(std::string(32, '[') + std::string(32, ']')));
}

TEST_CASE("True is true, and an empty file of credentials holds none") {
  const auto text =
      R"({"mgmt": "Eno1", "rnic": "r1", "allow_port_forwarding": True, "count": NULL})";
  CHECK(parse_settings("s", text).allow_port_forwarding == true);
  CHECK(parse_settings("s", text).mgmt == "Eno1");
  CHECK(parse_credentials("c", "\xef\xbb\xbf\r\n") == Credentials());
}

TEST_CASE("a subnet has room for one machine in every eight addresses") {
  CHECK(rdma_half(prefix("10.44.44.0/24")) == prefix("10.44.44.128/25"));
  CHECK(subnet_capacity(prefix("10.44.44.0/24")) == 32);
  CHECK(subnet_capacity(prefix("10.44.40.0/21")) == 256);
}

TEST_CASE("each unit's BMC has a forwarded port, and the master's gateway has two") {
  const Settings settings{.forward_base_port = 65533, .master_unit = 3};
  std::vector<std::string> forwards;
  for (const PortForward& forward : port_forwards(settings, {1, 3, 4})) {
    forwards.push_back(fmt::format("{} {} to unit {}:{}", name_of(forward.service), forward.port,
                                   forward.unit, forward.target_port));
  }
  CHECK(join(forwards) ==
        "bmc 65533 to unit 1:443, bmc 65535 to unit 3:443, web 8092 to unit 3:8092, "
        "envoy 9900 to unit 3:9900");
}
