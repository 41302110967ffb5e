#include "common/files/files.hpp"
#include "common/text/json.hpp"
#include "ctl/host/backup/backup.hpp"
#include "ctl/host/receipt/snapshot.hpp"
#include "ctl/host/survey/firewall.hpp"
#include "ctl/host/survey/manager_parts.hpp"
#include "ctl/machines/profile.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

TEST_CASE("a version 1 receipt opens whole") {
  const std::string text = read_file(SOURCE_DIR "/tests/samples/receipt-v1.json", 1 << 20).value();
  const Snapshot snapshot = parse_snapshot("receipt.json", text);
  const auto unit = std::ranges::find(snapshot.paths, "/etc/systemd/system/gc-ipu-network.service",
                                      &Snapshot::Path::path);
  REQUIRE(unit != snapshot.paths.end());
  CHECK(unit->content.bytes == "[Service]\n");
  auto expected = nlohmann::json::parse(text);
  expected.update(R"({"version": 2, "openings": [], "dhcp_servers": []})"_json);
  CHECK(nlohmann::json::parse(format_snapshot(snapshot)) == expected);
  CHECK(has(error_of([&] { parse_snapshot("receipt.json", text.substr(0, 200)); }), "damaged"));
}

TEST_CASE("a version 1 backup opens whole") {
  const std::string release = GENERATE("0.2.0", "0.3.0");
  const Bundle files =
      read_backup(SOURCE_DIR "/tests/samples/" + release + "/stored/backup.tar.gz");
  for (const char* name : {settings_in_backup, credentials_in_backup, state_in_backup})
    CHECK(parse_json(files.at(name)));
}

TEST_CASE("a version 2 receipt opens whole") {
  const std::string text = read_file(SOURCE_DIR "/tests/samples/receipt-v2.json", 1 << 20).value();
  const Snapshot snapshot = parse_snapshot("receipt.json", text);
  CHECK(snapshot.openings.at(1).command() ==
        "ufw allow in on eno2 proto tcp from 0.0.0.0/0 to 0.0.0.0/0 port 7800:7803");
  auto expected = nlohmann::json::parse(text);
  expected.emplace("dhcp_servers", nlohmann::json::array());
  CHECK(nlohmann::json::parse(format_snapshot(snapshot)) == expected);
}

TEST_CASE("a receipt with any value that cannot be read is refused whole") {
  Json file = Json::parse(read_file(SOURCE_DIR "/tests/samples/receipt-v1.json", 1 << 20).value());
  const auto [place, value, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"/paths/0/kind", R"("socket")", "damaged"},
      {"/paths/0/kind", R"("unknown")", "damaged"},
      {"/paths/0/content", R"("5g")", "damaged"},
      {"/paths/0/mode", "null", "damaged"},
      {"/links/0/ours", R"(["no address"])", "damaged"},
      {"/service", "{}", "damaged"},
      {"/members", R"("ada")", "damaged"},
      {"/version", "3", "from a later release"},
      {"/paths/0/a_later_key", "1", "no error"},
  }));
  CAPTURE(place, value);
  file[Json::json_pointer(place)] = Json::parse(value);
  CHECK(has(error_of([&] { parse_snapshot("receipt.json", to_text(file)); }), expected));
}

TEST_CASE("a later run adds to the receipt, but never replaces the earliest state") {
  Snapshot all{.service = Snapshot::Service{},
               .links = {{"eno1", false, 1500, {}, {prefix("10.44.44.1/25")}}},
               .paths = {{"/etc/pod/settings"}}};
  all.merge({.service = Snapshot::Service{.active = true},
             .links = {{"eno1", true, 9000, {}, {prefix("10.55.55.1/25")}}},
             .paths = {{"/etc/pod/settings", PathKind::file}, {"/etc/pod"}}});
  CHECK(!all.service.value().active);
  REQUIRE((all.links.size() == 1 && all.paths.size() == 2));
  CHECK(all.links[0].mtu == 1500);
  CHECK(all.links[0].ours == std::vector{prefix("10.44.44.1/25"), prefix("10.55.55.1/25")});
  CHECK(all.paths[0].path == "/etc/pod");
  CHECK(all.paths[1].kind == PathKind::absent);
}

TEST_CASE("no version of networkd is given a match that it would skip") {
  const auto card = [](const char* name, const char* address) {
    return KernelLink{.name = name, .hardware = {Mac::parse(address), "mlx5_core", "0000:81:00.0"}};
  };
  const std::vector links{card("eno1", "02:00:00:00:00:01"), card("enp9s0", "02:00:00:00:00:02")};
  // 0 is a version that could not be read.
  for (const int version : {0, 219, 237, 244}) {
    const auto files = networkd::drop_ins(links, version);
    REQUIRE(files.size() == 2);
    CHECK(has(files[0].content.value(), "[Match]\nMACAddress=02:00:00:00:00:01\n\n"));
    CHECK(has(files[1].content.value(), "[Match]\nMACAddress=02:00:00:00:00:02\n\n"));
  }
  CHECK(has(networkd::drop_ins(links, 245).at(0).content.value(),
            "[Match]\nPermanentMACAddress=02:00:00:00:00:01 02:00:00:00:00:02\n\n"));
}

TEST_CASE("a chain that many jumps lead to is walked once") {
  std::string chains = "*filter\n:INPUT DROP [0:0]\n";
  std::string rules = "-A INPUT -j c0\n";
  for (int depth = 0; depth < 15; ++depth) {
    chains += fmt::format(":c{} - [0:0]\n", depth);
    for (int i = 0; i < 10; ++i) rules += fmt::format("-A c{} -j c{}\n", depth, (depth + 1) % 15);
  }
  rules += "-A c0 -p tcp --dport 7800 -j ACCEPT\n";
  const Firewall firewall = parse_iptables("iptables", chains + rules);
  CHECK(!find_blockage(firewall, "input", {"eno2", "tcp", 7800}));
  CHECK(find_blockage(firewall, "input", {"eno2", "tcp", 7801}));
}

TEST_CASE("rules in the style of ufw are followed through their chains") {
  const Firewall firewall = parse_iptables("iptables", R"(*filter
:INPUT DROP [0:0]
:before - [0:0]
:not-local - [0:0]
:user - [0:0]
-A INPUT -j before
-A before -i lo -j ACCEPT
-A before -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
-A before -m conntrack --ctstate INVALID -j DROP
-A before -j not-local
-A before -j user
-A not-local -m addrtype --dst-type LOCAL -j RETURN
-A not-local -j DROP
-A user -s 203.0.113.9/32 -j DROP
-A user ! -i eno+ -p tcp -m tcp --dport 7801 -j ACCEPT
-A user -p tcp -m tcp --dport 7802 -m comment --comment "no -j ACCEPT" -j REJECT
-A user -s 192.0.2.0/24 -p tcp -m tcp --dport 7800 -j ACCEPT
)");
  const auto cause = [&](uint16_t port) {
    return find_blockage(firewall, "input", {"eno2", "tcp", port}).value_or(Blockage{"open"}).cause;
  };
  CHECK(cause(7800) == "open");
  CHECK(has(cause(7801), "drop policy"));
  CHECK(has(cause(7802), "--dport 7802"));
}

TEST_CASE("a name from a machine reaches the shell as one literal word") {
  CHECK(from_profile("create_agent", {{"name", "a; {address}"}, {"address", "10.0.0.2"}}) ==
        "vipu-admin create agent 'a; {address}' --host 10.0.0.2 --port 8080");
}
