#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {

TEST_CASE_METHOD(Cabled<3>, "a change of subnet waits for consent, and strands no machine") {
  using Addresses = std::vector<std::string>;
  Port& stubborn = pod.machine(2).rnic;
  stubborn.ignores_renewal_time = true;
  boot();
  REQUIRE(becomes_right());
  const Ipv4 first_bmc = *pod.machine(1).bmc.address;

  daemon.settings.subnet = test::prefix("10.55.55.0/24");
  reload();
  restart();
  CHECK(has(wait_for_warning("change-pending").message,
            "eno1 moves from 10.44.44.1/25 to 10.55.55.1/25"));
  timeline.pass(3min);
  CHECK(pod.addresses_of("eno1") == Addresses{"10.44.44.1/25"});

  reload(/*allow_disruption=*/true);
  CHECK(pod.addresses_of("eno1") == Addresses{"10.44.44.1/25", "10.55.55.1/25"});
  restart();
  timeline.pass(10min);
  CHECK(is_right());
  CHECK(wait_for_warning("machines-moving").message.ends_with(": " + stubborn.address->str()));
  CHECK(pod.addresses_of("r2").size() == 2);

  stubborn.start();
  REQUIRE(becomes_right());
  timeline.pass(2s);
  CHECK(pod.addresses_of("eno1") == Addresses{"10.55.55.1/25"});
  CHECK(pod.addresses_of("r2") == Addresses{"10.55.55.161/27"});
  CHECK(pod.machine(1).bmc.address == daemon.settings.subnet.first() + first_bmc.value % 256);
}

TEST_CASE_METHOD(Cabled<3>, "a machine is added without moving the others") {
  const auto is_ready = [&] { return status().state == PodState::ready; };
  const auto links = std::exchange(daemon.settings.rnic, {"r2", "r3"});
  daemon.start();
  for (const int position : {2, 3}) pod.machine(position).plug_in();
  REQUIRE(until(is_ready));
  const std::vector<api::Unit> before = status().units;
  daemon.settings.rnic = links;
  reload();
  pod.machine(1).plug_in();
  REQUIRE(until(is_ready));
  CHECK((unit(1) == before.at(0) && unit(2) == before.at(1)));
  CHECK(holds(3, pod.machine(1)));
  CHECK(unit(3).rnic.address == test::ip("10.44.44.194"));
}

TEST_CASE_METHOD(Ready<2>, "a pod is not ready during a write, or after one has failed") {
  run(api::BeginMaintenance{"upgrade"});
  run(api::BeginWrite{2, "/log"});
  CHECK((status().state == PodState::maintenance && states() == "ready writing"));
  run(api::EndWrite{2, /*verified=*/false});
  run(api::EndMaintenance{});
  restart();
  REQUIRE(until([&] { return states() == "ready write-failed"; }));
  CHECK(status().state == PodState::maintenance);
  run(api::SetUnitEnabled{2, false});
  CHECK((status().state == PodState::ready && states() == "ready disabled"));
}

TEST_CASE_METHOD(Ready<2>, "nothing is renumbered, moved or switched under the lock") {
  run(api::BeginMaintenance{"upgrade"});
  run(api::BeginWrite{2, "/log"});
  CHECK(has(error_of([&] { run(api::AssignUnit{1, pod.machine(2).serial}); }), "locked"));
  CHECK(has(error_of([&] { run(api::SetPower{"2", false}); }), "locked"));
  CHECK(has(error_of([&] { reload(/*allow_disruption=*/true); }), "locked"));
  daemon.settings.units = {{.unit = 1, .serial = pod.machine(2).serial}};
  CHECK(has(error_of([&] { reload(); }), "locked"));
  restart();
  timeline.pass(30s);
  CHECK(holds(2, pod.machine(2)));

  run(api::EndWrite{2, /*verified=*/true});
  run(api::EndMaintenance{});
  CHECK(holds(1, pod.machine(2)));
}

TEST_CASE_METHOD(Ready<2>, "a power request reaches its own machine, once") {
  CHECK(has(run(api::SetPower{"2", false}), "is told to power off"));
  CHECK(until([&] { return states() == "ready off"; }));
  run(api::SetPower{pod.machine(2).serial, true});
  CHECK(becomes_right());
  CHECK((pod.machine(1).web.power_requests == 0 && pod.machine(2).web.power_requests == 2));
}

TEST_CASE_METHOD(Ready<2>, "a power request is judged again at the moment that it acts") {
  pod.machine(1).web.delay = 3s;
  const RequestId request = daemon.send(api::SetPower{"1", false});
  timeline.pass(1s);
  std::string cause;
  SECTION("the BMC is too slow") {
    pod.machine(1).web.delay = 20s;
    cause = "power was not changed";
  }
  SECTION("the lock is taken") {
    run(api::BeginMaintenance{"upgrade"});
    cause = "locked";
  }
  SECTION("the machines are renumbered") {
    run(api::AssignUnit{1, pod.machine(2).serial});
    cause = "renumbered";
  }
  timeline.pass(2min);
  CHECK(has(std::get<Error>(daemon.answers.at(request)).what(), cause));
  CHECK((pod.machine(1).is_on && pod.machine(2).is_on));
}

TEST_CASE_METHOD(Ready<1>, "a change that cannot be saved says so, and is saved later") {
  daemon.disk.failure = "No space left on device";
  CHECK(has(error_of([&] { run(api::SetUnitEnabled{1, false}); }), "a restart would lose it"));
  wait_for_warning("state-not-saved");
  daemon.disk.failure.clear();
  REQUIRE(until([&] { return warning("state-not-saved") == nullptr; }));
  restart();
  CHECK(states() == "disabled");
}

TEST_CASE_METHOD(Ready<1>, "a lease that cannot be saved gets no ACK, even on a link made anew") {
  daemon.disk.failure = "No space left on device";
  Port& newcomer = pod.add_machine(1).bmc;
  newcomer.start();
  REQUIRE(until([&] { return has_logged(newcomer.mac.str() + " on eno1 takes"); }));
  pod.delete_link(management_link);
  timeline.pass(1s);
  pod.add_link(management_link);
  timeline.pass(1min);
  CHECK(!newcomer.address);
  daemon.disk.failure.clear();
  CHECK(until([&] { return newcomer.address.has_value(); }));
}

TEST_CASE_METHOD(Ready<1>, "an address that was set by hand is kept until it is forgotten") {
  Machine& guest = pod.add_machine(1);
  const api::ForgetLease forget{guest.gateway.mac.str()};
  guest.gateway.take(test::ip("10.44.44.4"));
  guest.bmc.start();
  REQUIRE(until([&] { return guest.bmc.address.has_value(); }));
  CHECK(guest.bmc.address == test::ip("10.44.44.5"));
  CHECK(has(error_of([&] { run(forget); }), "still using"));
  guest.gateway.stop();
  timeline.pass(10s);
  run(forget);
  CHECK(!daemon.model().state().bindings.at("eno1").contains(guest.gateway.mac));
}

}  // namespace gcipu::simulation
