// What dhcpd and dnsmasq would serve is kept, or else named. test_takeover.py asks the real ones.

#include "common/text/text.hpp"
#include "ctl/ops/install/answers.hpp"
#include "tests/unit/import_helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

using SiteFiles = std::map<std::string, std::string>;

constexpr const char* pod_subnets =
    "subnet 10.1.0.0 netmask 255.255.252.0 { range 10.1.0.10 10.1.0.250; }"
    "subnet 10.1.5.0 netmask 255.255.255.0 {}\n";
constexpr const char* dnsmasq_pod =
    "port=0\ndhcp-range=10.1.0.10,10.1.0.250,255.255.252.0\ndhcp-host=02:00:00:00:00:01,10.1.1.1\n";

Inventory dhcpd_with(const std::string& more, const std::string& leases = "") {
  MemorySources sources(SiteFiles{{"/db", leases}});
  return read_dhcpd_conf("/conf", pod_subnets + one_machine() + more, sources,
                         {{"dhcpd", "-lf", "/db"}});
}

Inventory dnsmasq_with(const std::string& more, SiteFiles files = {},
                       const std::vector<std::string>& arguments = {"dnsmasq"}) {
  files["/etc/dnsmasq.conf"] = dnsmasq_pod + more;
  MemorySources sources(files);
  return read_dnsmasq_server(arguments, sources);
}

Settings settings_after(const Inventory& inventory) {
  return settings_from(import_inventory(inventory, two_links(), {}).settings);
}

std::string hosts_after(const Inventory& inventory) {
  return join(transformed(settings_after(inventory).hosts, [](const FixedHost& host) {
    return fmt::format("{} at {}", host.mac.bytes.back(), host.address);
  }));
}

/// The refusal, or else what needs consent.
std::string takeover_of(const Inventory& inventory) {
  std::string moves;
  const std::string error = error_of([&] {
    moves = join(
        check_takeover({"it", "it.service", "/conf", inventory}, settings_after(inventory), {}));
  });
  return error == "no error" ? moves : error;
}

}  // namespace

TEST_CASE("dhcpd's leases file is replayed in order") {
  const std::string first = host_block("pdu", 8, "10.1.3.200");
  const std::string gone = "host PDU { dynamic; deleted; }\n";
  const std::string second = host_block("pdu", 9, "10.1.3.201");
  CHECK(hosts_after(dhcpd_with("", first)) == "8 at 10.1.3.200");
  CHECK(hosts_after(dhcpd_with("", first + gone)).empty());
  CHECK(hosts_after(dhcpd_with(first, gone)).empty());
  CHECK(hosts_after(dhcpd_with("", first + gone + second)) == "9 at 10.1.3.201");
  CHECK(hosts_after(dhcpd_with("", first + second)) == "9 at 10.1.3.201");
  CHECK(hosts_after(dhcpd_with("", first + "lease 10.1.0.20 {\n  uid \"\\00")) ==
        "8 at 10.1.3.200");
  CHECK(has(takeover_of(dhcpd_with("", "host pdu { dyn")), "/db:1 says: it is only half written"));
}

TEST_CASE("a lease that was given for good becomes a fixed one") {
  const auto lease = [](const char* more) {
    return fmt::format("lease 10.1.0.250 {{ hardware ethernet 2:0:0:0:0:8; {} }}\n", more);
  };
  const std::string endless = lease("ends never; binding state active;");
  CHECK(hosts_after(dhcpd_with("", lease("binding state free; reserved;"))) == "8 at 10.1.0.250");
  CHECK(hosts_after(dhcpd_with("", endless)) == "8 at 10.1.0.250");
  CHECK(hosts_after(dhcpd_with("", endless + lease("binding state free;"))).empty());
  CHECK(has(takeover_of(dhcpd_with("", lease("binding state active; dynamic-bootp;"))), "BOOTP"));
  CHECK(hosts_after(dnsmasq_with("", {{"/var/lib/misc/dnsmasq.leases",
                                       "0 02:00:00:00:00:08 10.1.0.250 * *\n"
                                       "1900000000 02:00:00:00:00:09 10.1.0.20 * *\n"}})) ==
        "8 at 10.1.0.250");
}

TEST_CASE("each way to give a host its address is followed") {
  const std::string host =
      GENERATE("hardware ethernet 2:0:0:0:0:8; fixed-address pdu.site;",
               "hardware ethernet 2:0:0:0:0:8; fixed-address 192.0.2.7, 10.1.3.200, 10.1.3.201;",
               "option dhcp-client-identifier 1:2:0:0:0:0:8; fixed-address 10.1.3.200;",
               "uid \"\\001\\002\\000\\000\\000\\000\\010\"; fixed-address 10.1.3.200;");
  const Inventory inventory = dhcpd_with("shared-network a { group { host pdu {" + host + "} } }");
  CHECK(hosts_after(inventory) == "8 at 10.1.3.200");
  CHECK(takeover_of(inventory).empty());
}

TEST_CASE("dnsmasq's arguments count as its settings do") {
  const SiteFiles files{{"/hosts", "02:00:00:00:00:08,10.1.3.200\n"},
                        {"/d/a", "dhcp-host=02:00:00:00:00:08,10.1.3.200\nconf-dir=/d\n"},
                        {"/etc/ethers", "2:0:0:0:0:8 10.1.3.200\n"}};
  const std::string arguments =
      GENERATE("-kG02:00:00:00:00:08,10.1.3.200", "-u nobody --dhcp-hostsfile /hosts",
               "--dhcp-hostsf=/hosts", "-x /run/Z.pid -7 /d,.bak", "-dZ",
               "-C /d/a --conf-file=/etc/dnsmasq.conf");
  CAPTURE(arguments);
  CHECK(hosts_after(dnsmasq_with("", files, split("dnsmasq " + arguments, ' '))) ==
        "8 at 10.1.3.200");
}

TEST_CASE("what changes no answer does not hold up a takeover") {
  const std::string more = GENERATE(
      "option domain-name \"example.org\"; option domain-name-servers ns1.example.org, "
      "ns2.example.org;",
      "option x code 225 = { boolean, text };",
      "option y code 226 = array of { ip-address, integer 8 };",
      "key k { algorithm hmac-md5; secret c2VjcmV0==; }; omapi-key k; zone a. { primary ::1; }",
      "on commit { set a = binary-to-ascii(10, 8, \".\", leased-address); log(a); }",
      "class \"a\" { match hardware; } subclass \"a\" 1:2:0:0:0:0:8;",
      "option space pxe; option pxe.ip code 1 = ip-address; deny unknown-clients;");
  CAPTURE(more);
  const Inventory inventory = dhcpd_with(more);
  CHECK(takeover_of(inventory).empty());
  REQUIRE(!inventory.unused.empty());
  for (const UnusedLine& unused : inventory.unused) CHECK(!has(unused.line.text, "c2VjcmV0"));
}

TEST_CASE("what dhcpd serves and we cannot is named") {
  const auto [more, expected] = GENERATE(table<std::string, std::string>({
      {"host a { uid \"a\"; fixed-address 10.1.3.9; }", "it has no MAC"},
      {"host a { host-identifier option agent.circuit-id \"p1\"; fixed-address 10.1.3.9; }",
       "no MAC"},
      {"host a { hardware ethernet 2:0:0:0:0:8; fixed-address 10.1.3.9, 10.1.5.99; }", "several"},
      {"host a { hardware ethernet 2:0:0:0:0:8; deny booting; }", "shuts out"},
      {"if exists user-class { filename \"a\"; } else { filename \"b\"; }", "a condition"},
      {"switch (option user-class) { case \"a\": option routers 10.1.3.1; }", "a condition"},
      {"host a { group g { filename \"a\"; } group g; }", "a condition"},
      {"class \"a\" { match hardware; option routers 10.1.3.1; }", "a class"},
      {"option host-name = concat(\"a\", \"b\");", "cannot work out"},
      {"option space a; option a.b code 1 = text; option a.b \"c\";", "cannot work out"},
      {"get-lease-hostnames on;", "options that we cannot"},
      {"failover peer \"a\" { primary; }", "failover"},
      {"range dynamic-bootp 10.1.0.10 10.1.0.250;", "BOOTP"},
  }));
  CHECK_THAT(takeover_of(dhcpd_with(more)),
             Catch::Contains("/conf:5") && Catch::Contains(expected));
}

TEST_CASE("what dnsmasq serves and we cannot is named") {
  const auto [more, expected] = GENERATE(table<std::string, std::string>({
      {"dhcp-host=02:00:00:00:00:08,02:00:00:00:00:09,10.1.3.9", "exactly one MAC"},
      {"dhcp-host=02:00:00:*:*:*,10.1.3.9", "exactly one MAC"},
      {"dhcp-host=id:pdu,10.1.3.9", "exactly one MAC"},
      {"dhcp-host=pdu,10.1.3.9", "exactly one MAC"},
      {"dhcp-host=02:00:00:00:00:08,ignore", "shuts out"},
      {"dhcp-option=tag:b,3,10.1.3.1\ndhcp-vendorclass=set:a,APC\ntag-if=set:b,tag:a",
       "a client sends"},
      {"dhcp-option=tag:a,3,10.1.3.1\ndhcp-host=02:00:00:*:*:*,set:a", "a client sends"},
      {"dhcp-option=vendor:APC,1,1", "cannot work out"},
      {"enable-tftp", "no enable-tftp"},
      {"dhcp-range=fd00::10,fd00::20", "IPv6"},
      {"dhcp-script=/bin/true", "script"},
  }));
  CHECK_THAT(takeover_of(dnsmasq_with(more)),
             Catch::Contains("dnsmasq.conf:4") && Catch::Contains(expected));
  CHECK(takeover_of(dnsmasq_with("")).empty());
  CHECK(has(takeover_of(dnsmasq_with("port=53")), "have this host as their DNS server"));
  CHECK(takeover_of(dnsmasq_with("port=53\ndhcp-option=6,10.1.3.1")).empty());
}

TEST_CASE("an option that the settings lack holds up a takeover, until it is imported") {
  const Inventory inventory = dhcpd_with("option routers 10.1.3.1;");
  const Json earlier = import_inventory(dhcpd_with(""), two_links(), {}).settings;
  const auto verdict = [&](const Json& settings) {
    return error_of([&] {
      check_takeover({"it", "it.service", "/conf", inventory}, settings_from(settings), {});
    });
  };
  CHECK(has(verdict(earlier), "sends the option routers"));
  const Json later = import_inventory(inventory, earlier, {}).settings;
  CHECK(verdict(later) == "no error");
  CHECK(import_inventory(inventory, later, {}).settings == later);
}

TEST_CASE("options that parts share hold for their replacements, and a name does not") {
  std::string text = "use-host-decl-names on; option domain-name \"pod\";";
  for (const size_t rack : {1U, 2U}) {
    text += fmt::format("group {{ option routers 10.1.0.{};", rack) +
            host_block(fmt::format("bmc{}", rack), rack, fmt::format("10.1.{}.1", rack)) + "}";
  }
  const Settings settings = settings_after(inventory_of("option ip-forwarding off;\n" + text));
  const auto options = [&](size_t client) {
    return options_json(settings.options_for(mac(client), ip("10.1.2.1")));
  };
  CHECK(to_text(options(7)) == R"({"routers":["10.1.0.2"],"domain_name":"pod","ip_forwarding":0})");
  CHECK(options(2).at("host_name") == "bmc2");
}

TEST_CASE("an install adds the old server's options, keeps other keys, and takes no bond's port") {
  gcipu::Host host;
  host.kernel.links = {{.index = 1, .name = "eno1"}, {.index = 2, .name = "bond0"}};
  for (const KernelLink& link : host.kernel.links) host.ports.push_back({link});
  host.earlier = import_inventory(dhcpd_with(""), two_links(), {}).settings;
  host.earlier.update(Json::parse(
      R"({"racks_out_of_reach": [1], "ignored_sensors": [{"unit": 1, "name": "ps1"}]})"));
  host.dhcp_servers = {{"it", "it.service", "/conf", dhcpd_with("option routers 10.1.3.1;")}};
  Console console(stdout, /*may_ask=*/false);
  const auto answers = [&] { return gather_answers({}, host, console); };

  Json settings = answers().settings;
  CHECK(settings_from(settings).options_for(mac(1), ip("10.1.1.1")).contains(option_code::routers));
  settings.erase("dhcp_options");
  CHECK(settings == host.earlier);
  host.claims["eno1"] = {{"ifupdown", "is a port of bond1", true}};
  CHECK(has(error_of(answers), "cannot have eno1: it is a port of bond1"));
}
