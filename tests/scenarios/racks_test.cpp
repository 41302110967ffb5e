// A switched pod's manager: where machines get their places, and who is sent a password.
#include "daemon/model/links/arp.hpp"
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

TEST_CASE_METHOD(Racks<18>,
                 "a rack whose RNICs never answer is a warning, until it is out of reach",
                 "[long]") {
  for (const int position : {17, 18}) pod.set_rdma_cable(position, "");
  boot_with_labels();
  const auto is_healthy = [&] { return status().state == api::PodState::ready && codes().empty(); };
  CHECK(has(wait_for_warning("rack-unheard").message, "rack 2"));
  CHECK(level() != api::CheckLevel::ok);
  timeline.pass(5s);
  restart();
  CHECK(warning("rack-unheard") != nullptr);
  daemon.configure_racks(
      {{"units", labels({"bmc_mac", "gateway_mac"})}, {"racks_out_of_reach", 2}});
  reload();
  REQUIRE(until(is_healthy));
  CHECK((unit(16).rnic.reachable && !unit(17).rnic.reachable));
  CHECK(unit(17).rnic.planned_address == daemon.settings.scheme.addresses.at({17, Role::rnic}));
  timeline.pass(1s);
  restart();
  CHECK(until(is_healthy, 5s));

  for (const int position : {17, 18}) pod.set_rdma_cable(position, shared_rdma_link);
  daemon.configure_racks({{"units", labels({"bmc_mac", "gateway_mac"})}});
  reload();
  REQUIRE(becomes_right());
  CHECK(unit(17).rnic.reachable);
}

TEST_CASE_METHOD(Racks<2>, "the only rack is warned of too, if its RNICs never answer") {
  for (const int position : {1, 2}) pod.set_rdma_cable(position, "");
  boot_with_labels();
  wait_for_warning("rack-unheard");
  CHECK(level() == api::CheckLevel::critical);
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

TEST_CASE_METHOD(Racks<2>, "a dry run refuses whatever the reload would") {
  boot_with_labels();
  REQUIRE(becomes_right());
  input::Configuration draft = daemon.configuration();
  std::string cause;
  SECTION("other pins under the lock") {
    run(api::BeginMaintenance{"upgrade"});
    draft.settings.units.pop_back();
    cause = "cannot change while the pod is locked";
  }
  SECTION("a slice that the host routes elsewhere") {
    const Prefix slice = Prefix::parse("10.9.0.1/16").value();
    draft.settings.slices[management_link].push_back(slice);
    draft.host.kernel.routes.push_back({.destination = slice.network()});
    cause = "overlaps";
  }
  CHECK(has(error_of([&] { daemon.model().pending_after(draft); }), cause));
  CHECK(has(error_of([&] { run(input::Reload{draft}); }), cause));
}

TEST_CASE_METHOD(Racks<2>, "machines that have their addresses change slots only with consent") {
  boot_with_labels();
  REQUIRE(becomes_right());
  Json swapped = labels({"bmc_mac", "gateway_mac"});
  std::swap(swapped[0]["unit"], swapped[1]["unit"]);
  daemon.configure_racks({{"units", swapped}});
  const auto foreseen = daemon.model().pending_after(daemon.configuration());
  CHECK(has(reload(), "pending"));
  CHECK(foreseen == daemon.model().pending());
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

TEST_CASE_METHOD(Racks<2>,
                 "machines that were given the wrong slots leave them, and move unasked") {
  boot();
  const auto assign = [&](int number, int position) {
    run(api::AssignUnit{.unit = number, .bmc_mac = pod.machine(position).bmc.mac.str()});
  };
  assign(1, 2);
  REQUIRE(until(
      [&] { return holds(1, pod.machine(2)) && pod.machine(2).rnic.address == ip("10.1.5.1"); },
      5min));
  run(api::RecordPartitions{{{"job", 4, "active", "c", {1}}}});
  CHECK(has(error_of([&] { run(api::VacateUnit{1}); }), "the partition job may be using unit 1"));
  run(api::RecordPartitions{});
  run(api::VacateUnit{1});
  restart();
  timeline.pass(5min);
  CHECK((!unit(1).bmc && !unit(1).gateway && !unit(1).rnic.mac));
  assign(1, 1);
  assign(2, 2);
  CHECK(becomes_right(15min));
  CHECK(pod.machine(1).rnic.address == ip("10.1.5.1"));
  CHECK(daemon.model().state().story.vacated.empty());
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

TEST_CASE_METHOD(Racks<1>, "live strangers that fill the newcomers' range give way to a new BMC") {
  const bool is_replacement = GENERATE(false, true);
  daemon.configure_racks({{"units", is_replacement ? labels({"bmc_mac"}) : Json()},
                          {"addresses", {{"newcomers", "10.1.0.10-10.1.0.19"}}}});
  daemon.start();
  if (is_replacement) {
    pod.machine(1).plug_in();
    REQUIRE(becomes_right(3min));
  }
  for (int count = 0; count < 12; ++count) pod.add_guest().start();
  CHECK(!has(wait_for_warning("pool-exhausted").fix, "lease forget"));
  timeline.pass(11min);
  Machine& fresh = is_replacement ? pod.replace_machine(1) : pod.machine(1);
  fresh.bmc.start();
  CHECK(until([&] { return is_newcomer(*this, fresh.bmc); }, 12min));
}

TEST_CASE_METHOD(Racks<1>, "a second manager adds none of the first one's addresses") {
  Port& management = pod.add_guest();
  Machine& other = pod.add_machine(9);
  other.rdma_link = shared_rdma_link;
  management.take(ip("10.1.3.101"));
  other.rnic.take(daemon.settings.slices.at(shared_rdma_link).front().address);
  int frames_from_an_address = 0;
  daemon.on_step = [&](const Effects& effects) {
    for (const Effect& effect : effects) {
      const auto* frame = std::get_if<effect::SendFrame>(&effect);
      if (frame == nullptr) continue;
      const auto arp = decode_arp(frame->payload);
      if (!arp || !arp->sender.is_zero()) ++frames_from_an_address;
    }
  };
  boot_with_labels();
  CHECK(has(wait_for_warning("address-conflict", 1s).fix, "observer"));
  timeline.pass(1min);
  // The first one reboots.
  management.stop();
  other.rnic.stop();
  timeline.pass(20min);
  CHECK((pod.addresses_of(management_link).empty() && pod.addresses_of(shared_rdma_link).empty()));
  CHECK(frames_from_an_address == 0);
  reload();
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Racks<1>, "an address that a device has taken is added once that has gone") {
  Port& squatter = pod.add_guest();
  squatter.take(ip("10.1.3.101"));
  const bool is_cabled_later = GENERATE(false, true);
  pod.set_switch(management_link, !is_cabled_later);
  boot_with_labels();
  timeline.pass(10s);
  pod.set_switch(management_link, true);
  wait_for_warning("address-conflict");
  CHECK(pod.addresses_of(management_link).empty());
  squatter.stop();
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Racks<2>, "parts of two machines never make a ready unit") {
  boot_with_labels({"bmc_mac"});
  REQUIRE(becomes_right(3min));
  Json crossed = labels({"bmc_mac", "gateway_mac", "rnic_mac"});
  const char* part = GENERATE("bmc_mac", "rnic_mac");
  std::swap(crossed[0][part], crossed[1][part]);
  daemon.configure_racks({{"units", crossed}});
  reload();
  CHECK(has(wait_for_warning("parts-mismatched").message, "unit 1 is not one machine"));
  CHECK(states() == "degraded degraded");
  if (part != std::string("bmc_mac")) return;
  CHECK(has(error_of([&] { run(api::SetPower{"1", false}); }), "not one machine"));
  CHECK((pod.machine(1).is_on && pod.machine(2).is_on));
}

TEST_CASE_METHOD(Racks<2>, "an assignment throws no live machine out without consent") {
  boot();
  const auto bmc_of = [&](int position) { return pod.machine(position).bmc.mac.str(); };
  run(api::AssignUnit{.unit = 1, .bmc_mac = bmc_of(1)});
  timeline.pass(20s);
  run(api::Trust{bmc_of(2)});
  timeline.pass(3min);
  CHECK(has(error_of([&] {
              run(api::ReassignUnit{2, {}, bmc_of(2), pod.machine(1).gateway.mac.str()});
            }),
            "parts of two machines"));
  for (const api::AssignUnit& slip :
       {api::AssignUnit{.unit = 1, .bmc_mac = bmc_of(2)},
        api::AssignUnit{.unit = 1, .bmc_mac = "02:00:00:00:07:07"},
        api::AssignUnit{1, pod.machine(2).serial}, api::AssignUnit{1, "8204721-9999"}}) {
    CHECK(has(error_of([&] { run(slip); }), "still answers"));
    CHECK(holds(1, pod.machine(1)));
  }
  run(api::ReassignUnit{.unit = 1, .bmc_mac = bmc_of(2)});
  CHECK(unit(1).bmc->mac == pod.machine(2).bmc.mac);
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
  for (const char* unsafe : {"a\x1b[2J",
                             "L\xfc"
                             "fter",
                             "\xc2\x9b"
                             "2J",
                             "\xef\xbf\xbf"})
    CHECK(has(error_of([&] { run(api::DisableUnit{2, unsafe}); }), "not plain text"));
  const std::string reason = GENERATE("RMA 4471", "Lüfter defekt", "风扇故障 🔧");
  run(api::DisableUnit{2, reason});
  restart();
  CHECK(unit(2).disabled_reason == reason);
  CHECK(warning("state-damaged") == nullptr);
}

}  // namespace gcipu::simulation
