#include "common/text/text.hpp"
#include "ctl/ops/install/plans.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

/// A host with an uplink, eno2, and three free links. Nothing is installed on it.
struct BareHost {
  gcipu::Host host;
  HostFacts facts;
  AnswerFlags options{.count = 1, .subnet = "10.44.44.0/24", .mgmt = "eno1", .rnic = {"r1"}};

  BareHost() {
    for (const char* name : {"eno1", "eno2", "r1", "r2"}) {
      host.kernel.links.push_back({static_cast<int>(host.ports.size()) + 1, name});
      host.ports.push_back({host.kernel.links.back()});
    }
    host.ports[1].obstacle = "carries a default route";
  }

  Answers answers() const {
    Console console(stdout, /*may_ask=*/false);
    return gather_answers(options, host, console);
  }

  /// Makes the host as an install with `options` would leave it, and forgets those options.
  void install() {
    host.earlier = answers().settings;
    host.status = api::Status{.subnet = prefix("10.44.44.0/24")};
    host.kernel.links[0].addresses = host.pod_addresses["eno1"] = {prefix("10.44.44.1/25")};
    facts = {.is_enabled = true, .has_state_file = true};
    options = {};
  }

  Words changes(const std::optional<std::string>& credentials = {}) const {
    Answers given = answers();
    given.credentials = credentials;
    Words descriptions;
    for (const Change& change : plan_host(host, given, facts))
      descriptions.push_back(change.description);
    return descriptions;
  }

  Words disruptions() const {
    return host_disruptions(host, settings_from(answers().settings), facts);
  }
  std::string refusal() const {
    return error_of([&] { answers(); });
  }
};

constexpr const char* writes_settings = "write /etc/gc-ipu-network/settings.json";
constexpr const char* applies_settings = "have the daemon apply the settings";
constexpr const char* releases_links = "have any running network manager let go of them";

}  // namespace

TEST_CASE_METHOD(BareHost, "bad answers are refused with their cause") {
  using Edit = void (*)(AnswerFlags&);
  const auto [edit, expected] = GENERATE(table<Edit, std::string>({
      {[](AnswerFlags& o) { o = {.mgmt = "eno1"}; }, "needs --count, --subnet, --rnic"},
      {[](AnswerFlags& o) { o.count = 2; }, R"("rnic" lists 1 link)"},
      {[](AnswerFlags& o) { o.subnet = "10.1.1.0/28"; }, "from /16 to /24"},
      {[](AnswerFlags& o) { o.mgmt = "eno2"; }, "cannot have eno2: it carries a default route"},
      {[](AnswerFlags& o) { o.rnic = {"r7"}; }, "the available links are eno1, r1, r2"},
      {[](AnswerFlags& o) { o.ext_net_if = "eno7"; }, "give another --ext-net-if"},
  }));
  CHECK(refusal() == "no error");
  edit(options);
  CAPTURE(refusal());
  CHECK(has(refusal(), expected));
}

TEST_CASE_METHOD(BareHost, "a subnet that the host routes is refused, unless the pod is on it") {
  host.kernel.routes.push_back({prefix("10.44.0.0/16"), 2});
  CHECK(refusal().ends_with("172.29.44.0/24 is free"));
  host.status = api::Status{.subnet = prefix("10.44.44.0/24")};
  CHECK(refusal() == "no error");
}

TEST_CASE_METHOD(BareHost, "settings that cannot be read are not overwritten unasked") {
  host.earlier_fault = "mistake: unknown key";
  CHECK(refusal() == "mistake: unknown key | correct the file, or remove it");
}

TEST_CASE_METHOD(BareHost, "a flag changes only its own key, and drops slices that no longer fit") {
  options.count = 2;
  options.rnic = {"r1", "r2"};
  install();
  host.earlier["forward_base_port"] = 7900;
  host.earlier["slices"] = {{"r1", {"10.44.44.201/29"}}, {"r2", {"10.44.44.241/28"}}};
  CHECK(answers().settings == host.earlier);

  options.rnic = {"r1"};
  const Settings smaller = settings_from(answers().settings);
  CHECK(smaller.forward_base_port == 7900);
  CHECK((smaller.slices.contains("r1") && !smaller.slices.contains("r2")));
  options.subnet = "10.55.55.0/24";
  CHECK(settings_from(answers().settings).slices.empty());
}

TEST_CASE("a no to forwarding leaves `gcctl forward enable` as allowed as it was") {
  for (const bool was_allowed : {true, false}) {
    Answers answers{{{"allow_port_forwarding", was_allowed}}};
    answers.set_forward(false);
    CHECK(answers.settings.contains("allow_port_forwarding") == !was_allowed);
  }
}

TEST_CASE_METHOD(BareHost, "a first install notes the links before a manager lets go of them") {
  facts.manager_files = {{"/etc/NetworkManager/conf.d/pod.conf", "", "tell NetworkManager"}};
  facts.networkd_must_restart = true;
  facts.new_admin = "ada";
  options.forward = true;
  CHECK(changes("{}") == Words{"give the pod eno1, r1", "tell NetworkManager",
                               "restart systemd-networkd", releases_links, writes_settings,
                               "write the passwords to /etc/gc-ipu-network/credentials.json",
                               "add ada to the group gc-ipu, from their next login",
                               "enable gc-ipu-network.service", "start gc-ipu-network.service"});
}

TEST_CASE_METHOD(BareHost, "a second install changes only what is not yet right") {
  using Edit = void (*)(BareHost&);
  const auto [edit, expected] = GENERATE(table<Edit, Words>({
      {[](BareHost&) {}, {}},
      {[](BareHost& h) { h.options.forward = false; }, {}},
      {[](BareHost& h) { h.host.claims["eno2"] = {{"NetworkManager"}}; }, {}},
      {[](BareHost& h) { h.host.claims["r1"] = {{"NetworkManager"}}; }, {releases_links}},
      {[](BareHost& h) { h.facts.is_enabled = false; }, {"enable gc-ipu-network.service"}},
      {[](BareHost& h) { h.facts.nat_rules = 2; }, {"remove 2 NAT rules for the pod's web ports"}},
      {[](BareHost& h) { h.facts.checked.disruptions = {"r1 moves"}; }, {applies_settings}},
      {[](BareHost& h) { h.host.status.reset(); },
       {"give the pod eno1, r1", "start gc-ipu-network.service"}},
      {[](BareHost& h) {
         h.options.rnic = {"r1", "r2"};
       },
       {"give the pod eno1, r1, r2", writes_settings, applies_settings}},
      {[](BareHost& h) { h.options.forward = true; },
       {"give the pod eno1, r1", writes_settings, applies_settings, "switch forwarding on"}},
  }));
  install();
  edit(*this);
  CHECK(changes() == expected);
}

TEST_CASE_METHOD(BareHost, "new passwords reach a daemon that is running") {
  install();
  CHECK(changes("{}").back() == applies_settings);
}

TEST_CASE_METHOD(BareHost, "a take-over keeps the vendor's layout, and replaces its service") {
  install();
  host.status.reset();
  host.is_vendors = facts.has_vendor_unit = true;
  const Words all = changes();
  REQUIRE(all.size() == 5);
  CHECK(all[1] == writes_settings);
  CHECK(all[2].starts_with("replace the vendor's service"));
  CHECK(all[3] == "enable gc-ipu-network.service");

  options.rnic = {"r1", "r2"};
  CHECK(refusal() == "no error");
  options.rnic = {"r2"};
  CHECK(has(refusal(), "take it over with those answers first"));
  options = {.subnet = "10.9.9.0/24"};
  CHECK(has(refusal(), "the vendor's pod is on 10.44.44.0/24, with the links eno1, r1"));
}

TEST_CASE_METHOD(BareHost, "consent is needed only while a job could be running") {
  options.count = 2;
  options.rnic = {"r1", "r2"};
  install();
  options.master = 2;
  CHECK(disruptions().empty());
  facts.has_partition_file = true;
  facts.checked.disruptions = {"r1 moves"};
  CHECK(disruptions() ==
        Words{"r1 moves", "the V-IPU controller moves to unit 2, with a new partition"});
  host.kernel.links[0].addresses.clear();
  CHECK(disruptions().empty());
}

TEST_CASE("the firewall lets in DHCP, the host's own NTP, and each range of ports by source") {
  Settings settings = settings_for(1);
  const auto traffic = [&](const std::string& outside) {
    Words lines;
    for (const Inbound& in : pod_traffic(settings, outside, {7800, 7801, 8080})) {
      lines.push_back(fmt::format("{} {} {}-{} {}", in.link, in.protocol, in.first_port,
                                  in.last_port, in.from ? in.from->str() : "any"));
    }
    return lines;
  };
  CHECK(traffic("") == Words{"eno1 udp 67-67 10.44.44.0/24", "r1 udp 67-67 10.44.44.0/24"});
  CHECK(join(traffic("eno2")).ends_with("eno2 tcp 7800-7801 any, eno2 tcp 8080-8080 any"));

  settings.ntp_servers = {ip("192.0.2.1")};
  CHECK(traffic("").size() == 2);
  settings.ntp_servers = {ip("10.44.44.1")};
  CHECK(traffic("").back() == "eno1 udp 123-123 10.44.44.0/25");

  settings.forward_from = {prefix("192.0.2.9/24"), prefix("198.51.100.0/24")};
  CHECK(join(traffic("eno2"))
            .ends_with("/25, eno2 tcp 7800-7801 192.0.2.0/24, eno2 tcp 8080-8080 192.0.2.0/24, "
                       "eno2 tcp 7800-7801 198.51.100.0/24, eno2 tcp 8080-8080 198.51.100.0/24"));
}

TEST_CASE("the scan is complete once enough parts answer, even if some are in no unit") {
  const api::Part up{.state = api::PartState::up};
  api::Status status{.units = {{.unit = 1, .gateway = up, .rnic = {up}},
                               {.unit = 2, .state = api::UnitState::disabled}}};
  CHECK(!all_parts_answer(status));
  status.unassigned = {{.role = api::Role::gateway, .state = api::PartState::up},
                       {.role = api::Role::bmc, .state = api::PartState::booting}};
  CHECK(!all_parts_answer(status));
  status.unassigned[1].state = api::PartState::up;
  CHECK(all_parts_answer(status));
  status.units[0].rnic.state = api::PartState::down;
  CHECK(!all_parts_answer(status));
}
