// A switched pod's manager: where machines get their places, and who is sent a password.
#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {
namespace {

bool is_newcomer(const World& world, const Port& port) {
  return port.address && world.daemon.settings.scheme.newcomers.contains(*port.address);
}

}  // namespace

TEST_CASE_METHOD(Racks<3>,
                 "a pinned machine gets the addresses of its slot, and evidence does the rest") {
  using Keys = std::vector<std::string>;
  boot_with_labels(GENERATE(Keys{"bmc_mac"}, Keys{"bmc_mac", "gateway_mac"},
                            Keys{"bmc_mac", "gateway_mac", "rnic_mac"}));
  REQUIRE(becomes_right(3min));
  const Machine& last = pod.machine(3);
  CHECK(last.bmc.address == ip("10.1.1.3"));
  CHECK(last.gateway.address == ip("10.1.2.3"));
  CHECK(last.rnic.address == ip("10.1.5.3"));
  CHECK(unit(3).serial == last.serial);
  CHECK(pod.addresses_of(management_link) == std::vector<std::string>{"10.1.3.101/22"});
  restart();
  CHECK(becomes_right(10s));
}

TEST_CASE_METHOD(Racks<18>, "a second rack has a network of its own", "[long]") {
  boot_with_labels();
  REQUIRE(becomes_right());
  CHECK((unit(18).rack == 2 && unit(18).slot == 2));
  CHECK(pod.machine(18).bmc.address == ip("10.1.2.2"));
  CHECK(pod.machine(18).gateway.address == ip("10.2.2.2"));
  CHECK(pod.machine(18).rnic.address == ip("10.5.2.2"));

  SECTION("and when it loses power, that is one warning") {
    for (const int position : {17, 18}) pod.machine(position).unplug();
    timeline.pass(15s);
    REQUIRE(codes() == "part-down");
    CHECK(has(status().warnings[0].message, "in rack 2"));
    CHECK(has(status().warnings[0].fix, "its power"));
  }
  SECTION("and RNICs that were heard once are never taken to be out of reach") {
    for (const int position : {17, 18}) pod.set_rdma_cable(position, "");
    timeline.pass(5s);
    restart();
    timeline.pass(1min);
    CHECK(status().state != api::PodState::ready);
    CHECK(has(wait_for_warning("part-down").fix, "RDMA switch"));
  }
}

TEST_CASE_METHOD(Racks<18>, "a rack whose RNICs this server is not cabled to is healthy",
                 "[long]") {
  for (const int position : {17, 18}) pod.set_rdma_cable(position, "");
  boot_with_labels();
  const auto is_healthy = [&] { return status().state == api::PodState::ready && codes().empty(); };
  REQUIRE(until(is_healthy));
  CHECK((unit(16).rnic.reachable && !unit(17).rnic.reachable));
  timeline.pass(1s);
  restart();
  CHECK(until(is_healthy, 5s));

  for (const int position : {17, 18}) pod.set_rdma_cable(position, shared_rdma_link);
  REQUIRE(becomes_right());
  CHECK(unit(17).rnic.reachable);
}

TEST_CASE_METHOD(Racks<2>,
                 "a newcomer gets no password until it is admitted, and moves once it has a slot") {
  boot();
  timeline.pass(1min);
  Machine& second = pod.machine(2);
  CHECK(codes() == "unassigned");
  CHECK(status().unassigned.size() == 4);
  CHECK((is_newcomer(*this, second.bmc) && is_newcomer(*this, second.gateway)));
  CHECK(has(error_of([&] { run(api::Locate{second.bmc.mac.str()}); }), "gcctl unit trust"));
  CHECK(passwords_seen() == 0);

  run(api::Trust{second.bmc.mac.str()});
  run(api::Locate{second.bmc.mac.str()});
  CHECK((second.web.locator_is_lit && second.web.power_requests == 0));
  run(api::AssignUnit{2, second.serial});
  REQUIRE(until(
      [&] {
        return unit(2).state == api::UnitState::ready && second.gateway.address == ip("10.1.2.2") &&
               second.bmc.address == ip("10.1.1.2");
      },
      3min));
  CHECK(pod.machine(1).web.passwords_seen == 0);

  run(api::AssignUnit{.unit = 1, .bmc_mac = pod.machine(1).bmc.mac.str()});
  CHECK(becomes_right(3min));
}

TEST_CASE_METHOD(Racks<2>, "a machine that holds the addresses of a slot has that slot") {
  use_sites_addresses();
  boot();
  REQUIRE(until([&] { return is_right(); }));
  CHECK(has(wait_for_warning("not-admitted").fix, "`gcctl unit trust 1-2`"));
  CHECK(passwords_seen() == 0);
  for (const char* number : {"1", "2"}) run(api::Trust{number});
  CHECK(becomes_right());
  CHECK(until([&] { return unit(2).serial == pod.machine(2).serial; }));
}

TEST_CASE_METHOD(Racks<2>, "machines that have their addresses change slots only with consent") {
  boot_with_labels();
  REQUIRE(becomes_right());
  Json swapped = labels({"bmc_mac", "gateway_mac"});
  std::swap(swapped[0]["unit"], swapped[1]["unit"]);
  daemon.configure_racks({{"units", swapped}});
  CHECK(has(reload(), "pending"));
  timeline.pass(5min);
  CHECK(has(wait_for_warning("change-pending").message, "moves from 10.1."));
  CHECK(pod.machine(1).rnic.address == ip("10.1.5.1"));
  CHECK(pod.machine(1).bmc.address == ip("10.1.1.1"));

  SECTION("the edit is undone") {
    daemon.configure_racks({{"units", labels({"bmc_mac", "gateway_mac"})}});
    reload();
    CHECK(becomes_right(5s));
  }
  SECTION("consent is given") {
    reload(/*allow_disruption=*/true);
    until([&] { return holds(1, pod.machine(2)) && holds(2, pod.machine(1)) && codes().empty(); },
          15min);
    CHECK(codes().empty());
    CHECK(pod.machine(1).bmc.address == ip("10.1.1.2"));
    CHECK(pod.machine(1).rnic.address == ip("10.1.5.2"));
    CHECK(pod.machine(2).rnic.address == ip("10.1.5.1"));
  }
}

TEST_CASE_METHOD(Racks<2>, "a replacement takes the addresses of its slot") {
  boot();
  const auto assign = [&](int number) {
    run(api::AssignUnit{.unit = number, .bmc_mac = pod.machine(number).bmc.mac.str()});
  };
  assign(1);
  assign(2);
  REQUIRE(becomes_right(3min));
  Machine& fresh = pod.replace_machine(1);
  fresh.plug_in();
  timeline.pass(30s);
  CHECK(fresh.web.passwords_seen == 0);
  run(api::ReplaceUnit{1});
  assign(1);
  REQUIRE(becomes_right(5min));
  CHECK(fresh.rnic.address == ip("10.1.5.1"));
}

TEST_CASE_METHOD(Racks<2>, "hosts get their fixed leases, and strangers cannot crowd the pod out") {
  Port& pdu = pod.add_guest();
  daemon.configure_racks(
      {{"units", labels({"bmc_mac", "gateway_mac"})},
       {"addresses", {{"newcomers", "10.1.0.10-10.1.0.19"}}},
       {"hosts", {{{"name", "pdu"}, {"mac", pdu.mac.str()}, {"address", "10.1.3.200"}}}}});
  daemon.start();
  std::vector<Port*> strangers;
  while (strangers.size() < 20) strangers.emplace_back(&pod.add_guest())->start();
  timeline.pass(30s);
  CHECK(std::ranges::count_if(strangers, [&](Port* one) { return is_newcomer(*this, *one); }) >= 8);
  CHECK(std::ranges::none_of(strangers,
                             [&](Port* one) { return one->address && !is_newcomer(*this, *one); }));

  pdu.start();
  for (const int position : {1, 2}) pod.machine(position).plug_in();
  CHECK(until([&] { return is_right() && pdu.address == ip("10.1.3.200"); }));
  CHECK(!daemon.model().state().devices.contains(pdu.mac));
}

TEST_CASE_METHOD(Racks<1>, "an address that is right is left alone, and so are the site's others") {
  const int index = pod.kernel().find(management_link)->index;
  for (const char* address : {"172.16.0.5/24", "10.1.3.101/22"})
    pod.change_link({LinkChange::Kind::add_address, management_link, index, test::prefix(address)});
  std::vector<std::string> changed;
  daemon.on_step = [&](const Effects& effects) {
    for (const Effect& effect : effects) {
      const auto* change = std::get_if<LinkChange>(&effect);
      if (change != nullptr && change->kind != LinkChange::Kind::set_up)
        changed.push_back(change->link);
    }
  };
  boot_with_labels();
  CHECK(becomes_right());
  CHECK(changed == std::vector<std::string>{shared_rdma_link});
}

TEST_CASE_METHOD(Racks<1>, "a switched pod does not get the uplink by a slip") {
  daemon.configure_racks({{"mgmt", "uplink"}, {"allow_port_forwarding", false}});
  daemon.start();
  CHECK(has(wait_for_warning("link-refused").message, "default route"));
  CHECK(pod.addresses_of("uplink").size() == 1);
}

TEST_CASE_METHOD(Ready<1>, "a host that has served one fabric refuses the other") {
  daemon.configure_racks();
  CHECK(has(error_of([&] { reload(true); }), "has served a direct one"));
  CHECK(is_right());
}

TEST_CASE_METHOD(Racks<2>, "a slot keeps the reason that it was disabled for") {
  boot_with_labels();
  REQUIRE(becomes_right(3min));
  run(api::DisableUnit{2, "RMA 4471"});
  restart();
  CHECK(unit(2).disabled_reason == "RMA 4471");
}

}  // namespace gcipu::simulation
