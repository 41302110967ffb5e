#include "common/text/text.hpp"
#include "ctl/host/import/site_dhcp.hpp"
#include "tests/unit/import_helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

std::string import_error(const std::string& text) {
  return error_of([&] { imported_from(text); });
}

Pin first_machine() {
  return {.unit = 1, .bmc_mac = mac(1), .gateway_mac = mac(2), .rnic_mac = mac(3)};
}

std::vector<int> unused_numbers(const Imported& imported) {
  std::vector<int> numbers;
  for (const UnusedLine& unused : imported.unused) numbers.push_back(unused.line.number);
  return numbers;
}

}  // namespace

TEST_CASE("dhcpd's files are read through includes, groups, comments and any layout") {
  const Imported imported = imported_from(
      "# Rack one.\n"
      "default-lease-time 600;\n"
      "subnet 10.1.0.0 netmask 255.255.252.0 { range 10.1.0.20 10.1.0.99; option ntp-servers "
      "10.1.3.101; }\n"
      "subnet 10.1.5.0 netmask 255.255.255.0 {\n  option interface-mtu 9000;\n}\n"
      "include \"rack/1.conf\";\n" +
          host_block("pdu-a", 9, "10.1.3.200"),
      {{"/etc/rack/1.conf",
        "group{host \"a # b\"{hardware ethernet 2:0:0:0:0:1;fixed-address 10.1.1.1;}\r\n"
        "  HOST b\n{\n fixed-address\n 10.1.2.1 ; # the gateway\n Hardware Ethernet "
        "02:00:00:00:00:02 ; } }\n"
        "# host old { hardware ethernet 02:00:00:00:00:07; fixed-address 10.1.2.1; }\n" +
            host_block("c", 3, "10.1.5.1")}});
  const Settings settings = settings_from(imported.settings);
  CHECK(settings.units == std::vector{first_machine()});
  CHECK(settings.hosts == std::vector<FixedHost>{{"pdu-a", mac(9), ip("10.1.3.200")}});
  CHECK(settings.scheme.newcomers.str() == "10.1.0.20-10.1.0.99");
  CHECK(settings.rdma_mtu == 9000);
  CHECK(settings.ntp_servers == std::vector{ip("10.1.3.101")});
  CHECK(unused_numbers(imported) == std::vector{2});
}

TEST_CASE("dnsmasq's files are read with their fields in any order") {
  const Imported imported = imported_from(
      "log-dhcp\ndhcp-range=set:rdma,10.1.5.0,static,255.255.255.0\ndhcp-option=tag:rdma,26,4200\n"
      "dhcp-host=02:00:00:00:00:01,ipum1bmc,10.1.1.1,infinite # the "
      "BMC\nconf-dir=/etc/more,*.conf\n",
      {{"/etc/more/a.conf",
        "dhcp-host = 10.1.2.1, 12h, 02:00:00:00:00:02\ndhcp-hostsfile=/etc/rnics\n"},
       {"/etc/more/a.conf.bak", "dhcp-host=10.1.2.1,02:00:00:00:00:07\n"},
       {"/etc/rnics", "02-00-00-00-00-03,10.1.5.1\n"}});
  const Settings settings = settings_from(imported.settings);
  CHECK(settings.units == std::vector{first_machine()});
  CHECK(settings.rdma_mtu == 4200);
  CHECK(unused_numbers(imported) == std::vector{1});
}

TEST_CASE("the patterns are learnt from the leases") {
  SECTION("the vendor's for several racks") {
    const Settings settings = settings_from(
        imported_from(host_block("a", 1, "10.1.2.3") + host_block("b", 2, "10.2.2.3")).settings);
    CHECK(settings.units ==
          std::vector<Pin>{{.unit = 19, .bmc_mac = mac(1), .gateway_mac = mac(2)}});
  }
  SECTION("a site's own, with the addresses that the host has") {
    KernelView kernel;
    kernel.links = {{.index = 1, .name = "lan", .addresses = {prefix("172.20.0.1/22")}},
                    {.index = 2, .name = "roce", .addresses = {prefix("172.21.0.99/24")}}};
    const Inventory inventory =
        inventory_of(host_block("m4-bmc", 1, "172.20.1.4") + host_block("m4-gw", 2, "172.20.2.4") +
                     host_block("m4-rnic", 3, "172.21.0.4"));
    const Settings settings = settings_from(import_inventory(inventory, Json(), kernel).settings);
    CHECK((settings.mgmt == "lan" && settings.rnic.at(0) == "roce"));
    CHECK(settings.scheme.addresses.at({4, api::Role::gateway}) == ip("172.20.2.4"));
    CHECK(settings.management_slices() == kernel.links[0].addresses);
  }
}

TEST_CASE("a CSV reads the same however a spreadsheet saves it") {
  const std::string text = GENERATE(
      "unit,serial,bmc_mac\n18,8204721-0071,02:00:00:00:00:01\n",
      "\xef\xbb\xbfUnit,Serial,BMC_MAC\r\n18,8204721-0071,02-00-00-00-00-01\r\n,,\r\n",
      "sep=;\nRack;Slot;Serial number;BMC MAC address\n2;2;\"8204721-0071\"; 020000000001 ",
      "bmc_mac\tunit\tserial\r02:00:00:00:00:01\t18.0\t8204721-0071\r",
      "unit,notes,serial,bmc_mac,\n18,\"said \"\"hot\"\",\nand "
      "loud\",8204721-0071,02:00:00:00:00:01,\n");
  CAPTURE(text);
  const Settings settings = settings_from(imported_from(text).settings);
  CHECK(settings.units == std::vector<Pin>{{18, "8204721-0071", mac(1)}});
  CHECK(settings.count == 18);
}

TEST_CASE("a quote in a CSV's notes costs no row") {
  const std::string note =
      GENERATE("19\" rack", "\"big\" one", "a \"b\" c\"", "\"\"", "5'11\"", "\"19\"\" rack, top\"",
               "\"two\nlines\"", "=\"007\"", "c:\\", "J\xf6rg's");
  CAPTURE(note);
  const Imported imported = imported_from(
      fmt::format("Host list\n#,unit,notes,serial\n7,1,{0},a1\n8,2,,a2\n9,3,{0},=\"a3\"\n", note));
  CHECK(settings_from(imported.settings).units ==
        std::vector<Pin>{{1, "a1"}, {2, "a2"}, {3, "a3"}});
}

TEST_CASE("lines that say nothing are counted, and only the first are listed") {
  std::string comments;
  std::string statements;
  for (size_t i = 0; i < 3 * max_unused_lines; ++i) {
    comments += "#\n";
    statements += "a;";
  }
  const Imported labels = imported_from(comments + "unit,serial\n1,a1\n");
  CHECK(labels.unused.size() == max_unused_lines + 1);
  CHECK(has(labels.unused.back().reason, "the first of 2000 more"));
  const Inventory served = inventory_of(one_machine() + statements + "subnet6 fd00::/64 {}");
  CHECK(served.unused.size() == max_unused_lines + 2);
  CHECK(served.unused.back().loss == Loss::forbids_takeover);
}

TEST_CASE("a fault in an imported file is an error that names its line") {
  const std::string heading = "unit,serial,bmc_mac\n";
  const auto [text, expected] = GENERATE_COPY(table<std::string, std::string>({
      {one_machine() + host_block("x", 1, "10.1.1.2"),
       "main:4: the MAC 02:00:00:00:00:01 is also on /etc/main:1"},
      {one_machine() + host_block("x", 4, "10.1.2.1"),
       "main:4: the address 10.1.2.1 is also on /etc/main:2"},
      {one_machine() + host_block("ipum2bmc", 4, "10.1.1.40"),
       "main:4: ipum2bmc has 10.1.1.40, which does not fit"},
      {one_machine() + host_block("pdu", 4, "10.1.1.2"),
       "main:4: pdu has 10.1.1.2, which the pattern"},
      {one_machine() + host_block("x", 4, "10.1.1.256"),
       "main:4: \"10.1.1.256\" is not an IPv4 address"},
      {"host a {\n hardware ethernet 02:00:00:00:00:01\n fixed-address 10.1.1.1;\n}",
       "main:2: this statement does not end"},
      {"group {\n" + one_machine(), "main:1: the { here is never closed"},
      {one_machine() + "include \"gone\";", "main:4: /etc/gone does not exist"},
      {one_machine() + "include \"main\";", "main:4: /etc/main is included twice"},
      {"dhcp-host=02:00:00:00:00,10.1.1.1", "main:1: \"02:00:00:00:00\" is not a device's MAC"},
      {heading + "1,a1,\n1,a2,", "main:3: unit 1 is also on /etc/main:2"},
      {heading + "#N/A,a1,", "main:2: the unit is \"#N/A\""},
      {heading + "1,#REF!,", "main:2: the serial is the spreadsheet's error"},
      {heading + "1025,a1,", "main:2: the unit is \"1025\""},
      {heading + "1,a1,7.0698E+11", "main:2: the spreadsheet has turned"},
      {heading + "1,\"a1,", "main:2: a quotation starts here"},
      {"serial,bmc_mac\na1,", "main:1: no column says which unit"},
      {"unit,serial,notes\n1,a1,\"\n2,a2,\"\n", "main:2: a quotation starts here, and takes in"},
      {"unit,serial,notes\n1,a1,\"big\n2,a2,\n3,a3,19\"\n",
       "main:2: a quotation starts here, and takes"},
      {"unit,serial,notes\n1,a1,\"big\n2,a2,19\" rack\n",
       "main:2: a quotation starts here, and ends"},
      {"unit,serial,\"notes\n1,a1,19\"\n2,a2,\n", "main:1: a quotation starts here, and takes"},
      {heading + "1,a1,,hot, loud", "main:2: this row has more cells"},
      {heading + "1,a1," + std::string(70000, ' ') + "\n2,a2,", "main:2: the limit is 64 KiB"},
      {"host a {" + std::string(5000, '='), "the limit is 2048 words"},
      {"group " + std::string(5000, '{'), "the limit is 32 levels"},
      {"dhcp-host=" + std::string(5000, ','), "main:1: the limit is 4096 bytes"},
      {heading, "gives no machine a place"},
      {"", "is empty"},
      {"\f\n", "names no machine"},
      {std::string("PK\3\4\0\0", 6), "save it as CSV"},
      {std::string(max_inventory_bytes + 1, '\n'), "the limit is"},
  }));
  CHECK_THAT(import_error(text), Catch::Contains(expected));
}

TEST_CASE("an import adds to the settings, and a second changes nothing") {
  const Inventory labels = inventory_of("unit,serial\n1,8204721-0071\n");
  const Json both = import_inventory(labels, imported_from(one_machine()).settings, {}).settings;
  Pin expected = first_machine();
  expected.serial = "8204721-0071";
  CHECK(settings_from(both).units == std::vector{expected});
  CHECK(import_inventory(labels, both, {}).settings == both);
}

TEST_CASE("an import keeps the keys that it has nothing to say about") {
  const Json earlier = Json::parse(R"({"fabric": "switched", "count": 32, "mgmt": "eno1",
    "rnic": "bond0", "racks_out_of_reach": [2], "ignored_sensors": ["ps0", {"unit": 3, "name": "ps1"}]})");
  const std::string text =
      GENERATE("unit,serial\n1,a1\n", "dhcp-host=02:00:00:00:00:01,10.2.1.1\n");
  const Settings settings =
      settings_from(import_inventory(inventory_of(text), earlier, {}).settings);
  CHECK(settings.racks_out_of_reach == std::vector{2});
  CHECK(settings.ignored_sensors == std::vector<IgnoredSensor>{{"ps0"}, {"ps1", 3}});
}

TEST_CASE("the labels of 1,024 machines fit in the settings", "[long]") {
  std::string text = "unit,serial,bmc_mac,gateway_mac,rnic_mac\n";
  for (size_t unit = 1; unit <= max_units; ++unit)
    text += fmt::format("{},8204721-{:04},{},{},{}\n", unit, unit, mac(3 * unit), mac(3 * unit + 1),
                        mac(3 * unit + 2));
  const Json settings = imported_from(text).settings;
  CHECK(to_text(settings, 2).size() < max_typed_file_bytes);
  CHECK(settings_from(settings).scheme.addresses.at({1024, api::Role::rnic}) == ip("10.5.64.16"));
}

TEST_CASE("a DHCP server is taken over only if the settings do all that it does") {
  const Settings settings = settings_from(imported_from(one_machine()).settings);
  const auto verdict = [&](const std::string& more) {
    std::vector<std::string> moves;
    const std::string error = error_of([&] {
      moves = check_takeover(
          {"dhcpd", "isc-dhcp-server.service", "/etc/main", inventory_of(one_machine() + more)},
          settings, {});
    });
    return moves.empty() ? error : moves.front();
  };
  CHECK(verdict("") == "no error");
  CHECK(verdict("subnet 192.0.2.0 netmask 255.255.255.0 {}") == "no error");
  CHECK(has(verdict("subnet 192.0.2.0 netmask 255.255.255.0 { range 192.0.2.50 192.0.2.60; }"),
            "also serves another network: /etc/main:4"));
  CHECK(has(verdict(host_block("desk", 8, "192.0.2.7")), "--role observer"));
  CHECK(has(verdict(host_block("pdu", 8, "10.1.3.200")), "our settings would not"));
  CHECK(has(verdict("host pdu { hardware ethernet 2:0:0:0:0:8; fixed-address pdu.example; }"),
            "gives a name"));
  CHECK(has(verdict("range 10.1.3.1 10.1.3.9;"), "may get another address"));
}
