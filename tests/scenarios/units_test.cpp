#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {

TEST_CASE_METHOD(Ready<2>, "a machine that is off or gone is shown, and can be left out") {
  pod.machine(2).power_off();
  REQUIRE(until([&] { return states() == "ready off"; }));
  CHECK(status().state == api::PodState::degraded);

  pod.machine(2).unplug();
  timeline.pass(10s);
  CHECK(states() == "ready degraded");
  CHECK(has(wait_for_warning("part-down").message, "BMC, gateway, RNIC"));
  run(api::SetUnitEnabled{2, false});
  restart();
  CHECK(until([&] { return status().state == api::PodState::ready && codes().empty(); }));

  run(api::SetUnitEnabled{2, true});
  pod.machine(2).plug_in();
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<4>, "a pulled chain cable is one warning that names it") {
  pod.set_chain_cable(3, false);
  timeline.pass(10s);
  CHECK(states() == "degraded degraded degraded ready");
  REQUIRE(status().warnings.size() == 1);
  CHECK(status().warnings[0].fix == "check the management cable from unit 4 into unit 3");
  CHECK(has(status().warnings[0].message, "unit 3 or below since 1970-"));
  pod.set_chain_cable(3, true);
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<1>, "a dark link is not logged as cleared when its machine dies") {
  daemon.log.clear();
  pod.set_rdma_cable(1, "");
  REQUIRE(until([&] { return has_logged("RDMA link, has no carrier"); }));
  pod.machine(1).unplug();
  REQUIRE(until([&] { return has_logged("no answer from unit 1's BMC"); }));
  timeline.pass(10s);
  CHECK(!has_logged("cleared"));
  pod.set_rdma_cable(1, "r1");
  pod.machine(1).plug_in();
  CHECK(becomes_right());
  CHECK(!unit(1).bmc->down_since);
  CHECK(has_logged("cleared"));
}

TEST_CASE_METHOD(Ready<3>, "swapped cables are reported until they are moved back or accepted") {
  const auto swap = [&] {
    pod.swap_rdma_cables(1, 3);
    REQUIRE(until([&] { return codes() == "cables-swapped cables-swapped"; }));
  };
  swap();
  CHECK(states() == "degraded ready degraded");
  SECTION("moved back") { pod.swap_rdma_cables(1, 3); }
  SECTION("accepted") {
    CHECK(has(status().warnings[0].fix, "`gcctl unit assign 1 --serial 8204721-0001 --link r3`"));
    run(api::AssignUnit{.unit = 1, .serial = pod.machine(1).serial, .link = "r3"});
    run(api::AssignUnit{.unit = 3, .serial = pod.machine(3).serial, .link = "r1"});
    REQUIRE(becomes_right());
    SECTION("and then undone") {
      swap();
      run(api::UnassignUnit{1});
      run(api::UnassignUnit{3});
    }
  }
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<2>, "a replacement takes the number, the addresses and the port") {
  const bool is_told_first = GENERATE(true, false);
  const api::Status before = status();
  CHECK(has(error_of([&] { run(api::ReplaceUnit{1}); }), "still answers"));
  Machine& fresh = pod.replace_machine(1);
  timeline.pass(10s);
  if (!is_told_first) {
    fresh.plug_in();
    CHECK(has(wait_for_warning("new-machine").fix, "gcctl unit replace 1"));
    timeline.pass(10s);
    CHECK(fresh.web.passwords_seen == 0);
  }
  run(api::ReplaceUnit{1});
  if (is_told_first) fresh.plug_in();
  REQUIRE(becomes_right(5min));
  CHECK(fresh.bmc.address == before.units[0].bmc->address);
  CHECK(fresh.gateway.address == before.units[0].gateway->address);
  CHECK(fresh.rnic.address == before.units[0].rnic.address);
  CHECK(status().forwarding == before.forwarding);
}

TEST_CASE_METHOD(Ready<1>, "no unit is replaced while the host's own cable is out") {
  pod.set_chain_cable(1, false);
  timeline.pass(1min);
  CHECK(has(error_of([&] { run(api::ReplaceUnit{1}); }), "management link is down"));
}

TEST_CASE_METHOD(Cabled<3>, "what has no evidence is unassigned until it is pinned") {
  for (const int position : {1, 2, 3}) pod.machine(position).metrics_name_serial = false;
  boot();
  timeline.pass(30s);
  CHECK(codes() == "unassigned unassigned unassigned");
  CHECK((!unit(1).bmc && !unit(2).bmc && !unit(3).bmc));
  CHECK_THROWS_AS(run(api::AssignUnit{.unit = 1, .bmc_mac = pod.machine(1).gateway.mac.str()}),
                  Error);
  run(api::AssignUnit{1, pod.machine(1).serial});
  run(api::AssignUnit{.unit = 3, .bmc_mac = pod.machine(3).bmc.mac.str()});
  restart();
  REQUIRE(becomes_right());
  CHECK(daemon.model().state().units[1].bmc->evidence == Evidence::elimination);
}

TEST_CASE_METHOD(Cabled<2>, "gateways that ignore the ARP probe are joined by their labels") {
  for (const int position : {1, 2}) pod.machine(position).rnic.also_answers_for = nullptr;
  boot();
  timeline.pass(30s);
  CHECK(status().unassigned.size() == 4);
  daemon.settings.units = {{.unit = 2, .serial = pod.machine(2).serial}};
  reload();
  CHECK(until([&] { return is_right(); }));
  CHECK(has(error_of([&] {
              run(api::AssignUnit{1, pod.machine(2).serial});
            }),
            "settings.json pins unit 2"));
}

TEST_CASE_METHOD(Ready<2>, "a pin that matches nothing is shown") {
  run(api::AssignUnit{2, "8204721-99999"});
  const api::Warning unmatched = wait_for_warning("pin-unmatched");
  CHECK(has(unmatched.message, "8204721-99999"));
  CHECK(has(unmatched.fix, "`gcctl unit unassign 2`"));
  run(api::UnassignUnit{2});
  CHECK(becomes_right());
}

}  // namespace gcipu::simulation
