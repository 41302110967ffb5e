// `rack_tool repair`.

#include "ctl/ops/repair.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/vipu/controller.hpp"
#include "tests/scenarios/admin.hpp"

namespace gcipu::simulation {
namespace {

/// Has the command that is running end after that time, as Ctrl-C does.
void interrupt_after(Shared& shared, Duration time) {
  shared.timeline.after(time, [] { throw Error("interrupted"); });
}

TEST_CASE_METHOD(Shared, "a repair waits for the job, lights the machine, and can be left") {
  start_job(1, 4, 10min);
  timeline.after(9min,
                 [&] { CHECK((outage(1) == "repair" && !pod.machine(1).web.locator_is_lit)); });
  interrupt_after(*this, 11min + 7s);
  CHECK(has(repair(1), "interrupted"));
  CHECK((pod.machine(1).web.locator_is_lit && has(console.seen(), "rack 1, slot 1")));

  pod.machine(1).unplug();
  restart();
  timeline.pass(10min);
  CHECK((codes() == "repair" && level() == api::CheckLevel::warning));
  Machine& fresh = pod.replace_machine(1);
  fresh.bmc.start();
  timeline.pass(1min);
  CHECK(fresh.web.passwords_seen == 0);
  CHECK(repair(1, fresh.bmc.mac) == "");
  restart();
  reload();
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Shared, "a repair sends no password to a BMC that it is not sure of") {
  Machine& server = pod.add_machine(0);
  server.bmc.start();
  timeline.pass(1min);
  pod.machine(9).unplug();
  timeline.pass(1min);
  SECTION("another's BMC was there before") {
    timeline.after(10min, [&] { pod.replace_machine(9).plug_in(); });
    CHECK(repair(9) == "");
  }
  SECTION("the swap came first") {
    pod.replace_machine(9).plug_in();
    timeline.pass(1min);
    CHECK(repair(9) == "");
  }
  SECTION("the swap came before a restart, so it is not known which BMC is new") {
    pod.replace_machine(9).plug_in();
    timeline.pass(1min);
    restart();
    timeline.pass(1min);
    CHECK(has(repair(9), "--bmc-mac"));
    CHECK(repair(9, pod.machine(9).bmc.mac) == "");
  }
  SECTION("the newcomer could be in another's place") {
    pod.machine(12).unplug();
    timeline.after(1min, [&] { pod.replace_machine(12).plug_in(); });
    CHECK(has(repair(9), "it could be in unit 12's place"));
    console.answer = [&] {
      return has(console.seen(), "BMC MAC " + pod.machine(12).bmc.mac.str()) ? "y" : "n";
    };
    CHECK(repair(12) == "");
  }
  CHECK(server.web.passwords_seen == 0);
}

TEST_CASE_METHOD(Shared, "a spare machine on the bench is not taken for the newcomer") {
  Machine& spare = pod.add_machine(0);
  spare.plug_in();
  timeline.pass(2min);
  pod.machine(9).unplug();
  timeline.pass(1min);
  CHECK(has(repair(9), "--bmc-mac"));
  timeline.after(1min, [&] { pod.replace_machine(9).bmc.start(); });
  timeline.after(10min, [&] { pod.machine(9).plug_in(); });
  timeline.after(8min, [&] { CHECK(mac_of(unit(9).gateway) != spare.gateway.mac); });
  timeline.pass(2min);
  CHECK(repair(9, pod.machine(9).bmc.mac) == "");
  CHECK(spare.web.passwords_seen == 0);
}

TEST_CASE_METHOD(Shared, "a newcomer is withheld, and no plain install vouches for it") {
  pod.machine(9).unplug();
  interrupt_after(*this, 2min + 7s);
  repair(9);
  pod.replace_machine(9).plug_in();
  timeline.pass(2min);
  run(api::ReplaceUnit{9});
  run(api::AssignUnit{.unit = 9, .bmc_mac = pod.machine(9).bmc.mac.str()});
  timeline.pass(5min);
  CHECK(controller.partitions.contains("gcipu_unit_9_1"));
  run(api::SetVipuUnits{numbers_of(status().units)});
  CHECK(outage(9) == "repair");
}

TEST_CASE_METHOD(Shared, "a machine under repair that answers again stays out, until it is kept") {
  pod.machine(9).unplug();
  timeline.after(1min, [&] { pod.machine(9).plug_in(); });
  interrupt_after(*this, 10min + 7s);
  CHECK(has(repair(9), "interrupted"));
  CHECK(outage(9) == "repair");
  SECTION("by its MAC") { CHECK(repair(9, pod.machine(9).bmc.mac) == ""); }
  SECTION("by enabling it") { run(api::SetUnitEnabled{9, true}); }
  CHECK(becomes_right(3min));
}

TEST_CASE("if the controller will not take the new board, only that machine waits") {
  Manners manners = GENERATE(from_range(all_manners));
  manners.takes_new_board = false;
  Shared shared(4, manners);
  shared.create("running", 4);
  shared.timeline.after(1min, [&] { shared.pod.replace_machine(3).plug_in(); });
  CHECK(has(shared.repair(3), "unit 3 is out of service: it has failed its trial"));
  shared.timeline.pass(15min);
  CHECK(has(shared.wait_for_warning("not-in-vipu").fix, "--rebuild-vipu"));
  CHECK(shared.status().capacity.usable == 12);
  CHECK(shared.create("a", 4).units.size() + shared.create("b", 4).units.size() == 2);
  CHECK(shared.controller.partitions.contains("running"));

  shared.run(api::SetVipuUnits{});
  shared.run(api::SetVipuUnits{{1, 2, 3, 4}});
  CHECK(shared.becomes_right(1s));
}

TEST_CASE("in Direct Attach the cable finds the newcomer, and the others' jobs run on") {
  Shared shared(4, {}, api::FabricKind::direct);
  shared.create("running", 8);
  shared.timeline.after(1min, [&] { shared.pod.replace_machine(4).plug_in(); });
  CHECK(shared.repair(4) == "");
  CHECK(shared.becomes_right());
  CHECK(names_of(shared.status().partitions) == Words{"running"});
  CHECK(has(shared.repair(1), "give --yes"));
  CHECK(shared.status().repairs.empty());
  shared.run(api::BeginRepair{1});
  CHECK(has(shared.repair(1), "give --yes"));
}

TEST_CASE("the timer removes nothing that another host has made") {
  Shared shared(18);
  shared.controller.allocations["gcipu_17_17"] = {17};
  shared.controller.partitions["slurm_7"] = {{64, 65, 66, 67}};
  shared.controller.partitions["gcipu_test"] = {{0}};
  shared.tend();
  CHECK(shared.status().partitions.back().units == std::vector{17});
  shared.controller.allocations["gcipu_18_18"] = {18};
  shared.controller.partitions["slurm_8"] = {{68}, "RESETTING"};
  shared.tend();
  CHECK(names_of(shared.status().partitions) == Words{"gcipu_test", "slurm_7", "slurm_8"});
}

TEST_CASE_METHOD(Shared, "a wait for a unit's last job ends with its partition") {
  start_job(1, 2, 3min);
  run(api::DisableUnit{1, ""});
  const Time began = timeline.now();
  wait_until_idle(site, {1}, console);
  CHECK((timeline.now() - began >= 3min && timeline.now() - began < 4min));
}

}  // namespace
}  // namespace gcipu::simulation
