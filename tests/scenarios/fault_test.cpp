// A fault costs its own machine, and nothing more.

#include "ctl/ops/power.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/partitions.hpp"
#include "tests/scenarios/admin.hpp"

namespace gcipu::simulation {
namespace {

/// Asks for ever smaller partitions until none is to be had, and returns how many IPUs it got.
int take_all_there_is(Shared& shared, int barred_unit) {
  int got = 0;
  for (int size = 256; size >= 1; size /= 2) {
    try {
      for (;; got += size) {
        const api::Partition made = shared.create(fmt::format("job{}", got), size);
        REQUIRE(!contains(made.units, barred_unit));
      }
    } catch (const Error& refusal) {
      CAPTURE(refusal.what());
      CHECK((dynamic_cast<const NoRoom*>(&refusal) != nullptr ||
             size > shared.status().capacity.total));
    }
  }
  return got;
}

bool has_touched(const Shared& shared, const std::string& partition) {
  return std::ranges::count_if(shared.controller.changes, [&](const std::string& change) {
           return change.ends_with(" " + partition);
         }) != 1;
}

void fail_and_repair(int count, int sick, const Manners& manners, bool dies) {
  CAPTURE(count, sick, dies, manners.has_allocations, manners.on_dead_agent);
  Shared shared(count, manners);
  const int running = shared.create("running", 4).units.at(0) == sick ? 0 : 4;
  if (running == 0) shared.remove("running");
  if (dies) shared.pod.machine(sick).unplug();
  if (!dies) shared.set_heat(sick, 100);
  shared.timeline.pass(30s);
  CHECK(shared.outage(sick) == (dies ? "part-down" : "sensor-critical"));
  CHECK(shared.status().capacity.usable == 4 * count - 4);
  CHECK(shared.level() == api::CheckLevel::warning);
  CHECK(running + take_all_there_is(shared, sick) == 4 * count - 4);

  const size_t partitions = shared.status().partitions.size();
  shared.timeline.after(5min, [&] { shared.pod.replace_machine(sick).plug_in(); });
  CHECK(shared.repair(sick) == "");
  CHECK(shared.becomes_right(1s));
  CHECK(!shared.pod.machine(sick).runs_controller);
  CHECK(shared.controller.partitions.size() == partitions);
  CHECK(shared.create("last", 4).units == std::vector{sick});
  for (const api::Partition& partition : shared.status().partitions)
    CHECK((!has_touched(shared, partition.name) && !partition.broken));
}

TEST_CASE("a Pod64 has 60 IPUs half a minute after a fault, and one command mends it") {
  fail_and_repair(16, 9, GENERATE(from_range(all_manners)), GENERATE(true, false));
}

TEST_CASE("a withholding that fails on a dead neighbour does not stand for its own machine") {
  Shared shared(4, {.has_allocations = false, .on_dead_agent = Manners::OnDeadAgent::fails});
  shared.timer.reset();
  REQUIRE(shared.create("running", 1).units == std::vector{1});
  shared.run(api::DisableUnit{1, ""});
  shared.pod.machine(2).unplug();
  shared.timeline.pass(30s);
  CHECK(shared.create("next", 1).units == std::vector{3});
}

TEST_CASE("a Pod256 has 252", "[long]") { fail_and_repair(64, 23, {}, true); }

TEST_CASE("so it is for each machine of both, with each controller", "[.][placing]") {
  const int count = GENERATE(16, 64);
  for (size_t sick = 1; std::cmp_less_equal(sick, count); ++sick) {
    for (const bool dies : {true, false})
      fail_and_repair(count, static_cast<int>(sick), all_manners[sick % all_manners.size()], dies);
  }
}

TEST_CASE("the controller's other clients are kept off a machine that is out, until it is back") {
  Shared shared(4, GENERATE(from_range(all_manners)));
  shared.create("alice", 2);
  shared.run(api::DisableUnit{1, "noisy"});
  shared.set_heat(3, 100);
  shared.timeline.pass(61s);
  CHECK(names_of(shared.status().partitions) == Words{"alice"});
  shared.remove("alice");
  for (const char* name : {"a", "b"}) CHECK(shared.controller.make(name, 4));
  CHECK(!shared.controller.make("c", 1));
  CHECK(shared.controller.partitions.at("a").ipus.at(0) == 4);

  shared.run(api::SetUnitEnabled{1, true});
  shared.timeline.pass(31s);
  CHECK(shared.controller.make("c", 4));
  CHECK(names_of(shared.status().partitions) == Words{"a", "b"});
}

TEST_CASE_METHOD(Shared, "partitions are packed so that large ones still fit") {
  CHECK(create("a", 1).units == std::vector{1});
  CHECK(create("b", 8).units == std::vector{3, 4});
  CHECK(create("c", 2).units == std::vector{1});
  CHECK(create("d", 4).units == std::vector{2});
  CHECK(status().capacity == api::Capacity{64, 64, 49, 32});
  pod.machine(16).unplug();
  timeline.pass(10s);
  CHECK(create("e", 4).units == std::vector{15});
  for (const char* name : {"a", "b", "c", "d", "e"}) remove(name);
  CHECK(controller.allocations.empty());
}

TEST_CASE("no partition spans two releases, and an agent that does not match is out") {
  Shared shared(8, GENERATE(from_range(all_manners)));
  shared.pod.machine(2).ipuof_version = "1.13.0";
  shared.pod.machine(8).vipu_version = "1.19.0";
  for (const int unit : {2, 8}) shared.run(api::SetPower{std::to_string(unit), false});
  shared.timeline.pass(20s);
  for (const int unit : {2, 8}) shared.run(api::SetPower{std::to_string(unit), true});
  shared.timeline.pass(2min);
  CHECK(shared.outage(2) + shared.outage(8) == "agent-mismatch");
  CHECK(shared.create("a", 8).units.front() > 2);

  shared.timeline.pass(10min);
  shared.pod.machine(8).vipu_version = "1.18.1";
  CHECK(shared.becomes_right());
}

TEST_CASE_METHOD(Shared, "a partition that has lost a machine stays broken until it is reset") {
  create("a", 8);
  pod.set_chain_cable(2, false);
  timeline.pass(1min);
  pod.set_chain_cable(2, true);
  pod.set_switch(shared_rdma_link, false);
  timeline.pass(1min);
  pod.set_switch(shared_rdma_link, true);
  CHECK(controller.partitions.size() <= 2);
  REQUIRE(becomes_right(5min));
  CHECK(!status().partitions.at(0).broken);

  pod.machine(2).unplug();
  timeline.pass(10s);
  pod.machine(2).plug_in();
  timeline.pass(10s);
  restart();
  REQUIRE(becomes_right(5min));
  CHECK(has(status().partitions.at(0).broken.value_or(""), "unit 2 stopped answering"));
  Partitions(Rack(site)).reset("a");
  CHECK(!status().partitions.at(0).broken);
}

TEST_CASE_METHOD(Shared,
                 "a machine returns after a while and a trial, but not a third time in a day") {
  const auto fail = [&] {
    pod.machine(9).unplug();
    timeline.pass(20s);
    pod.machine(9).plug_in();
    timeline.pass(100s);
  };
  for (int time = 1; time <= 2; ++time) {
    fail();
    CHECK(outage(9) == "recovering");
    CHECK(becomes_right(1min));
    CHECK(times_logged("unit 9 has passed its trial") == time);
  }
  fail();
  const std::string since = unit(9).out_of_service.value().since;
  restart();
  timeline.pass(10min);
  CHECK((outage(9) == "quarantined" && unit(9).out_of_service->since == since));
  CHECK(has(wait_for_warning("quarantined").message, "no answer from unit 9"));
  run(api::SetUnitEnabled{9, true});
  CHECK(becomes_right(35s));
}

TEST_CASE_METHOD(Shared, "neither a switch's faults nor an admin's work count against a machine") {
  for (int time = 0; time < 3; ++time) {
    pod.set_switch(management_link, false);
    timeline.pass(40s);
    pod.set_switch(management_link, true);
    REQUIRE(becomes_right(90s));
    command({.yes = true},
            [&](JobGuard& guard) { change_power(guard, PowerVerb::cycle, {}, {unit(5)}); });
    REQUIRE(becomes_right(40s));
  }
}

TEST_CASE("a fault that only the controller sees costs that machine, and no request") {
  Shared shared(4, GENERATE(from_range(all_manners)));
  const bool has_agent = GENERATE(false, true) && shared.controller.manners.has_allocations;
  Machine& machine = shared.pod.machine(1);
  machine.runs_agent = machine.has_bad_ipu = has_agent;
  CHECK(shared.create("a", 8).units.front() > 1);
  if (shared.controller.manners.has_allocations) CHECK(shared.outage(1) == "trial-failed");
  machine.runs_agent = true;
  machine.has_bad_ipu = false;
  CHECK(shared.becomes_right(3min));
}

TEST_CASE_METHOD(Shared, "sensors take out a quarter of the pod at most, worst first") {
  pod.machine(1).web.sensors.at(1).value = pod.machine(1).web.sensors.at(2).value = 0;
  pod.machine(2).bmc.stop();
  for (int position = 11; position <= 16; ++position) set_heat(position, 45 + 5 * position);
  timeline.pass(1min);
  const auto out =
      filtered(status().units, [](auto& one) { return one.out_of_service.has_value(); });
  CHECK(numbers_of(out) == std::vector{13, 14, 15, 16});
  CHECK(has(wait_for_warning("sensors-capped").message, "units 11-12 are in service"));
  CHECK(level() == api::CheckLevel::warning);

  for (int position = 11; position <= 16; ++position) set_heat(position, 55);
  CHECK(!until([&] { return status().capacity.usable < 48; }, 8min));
  CHECK(status().capacity.usable == 64);
}

TEST_CASE("in Direct Attach, only the master or a machine of the one partition stops every job") {
  Shared shared(4, {}, api::FabricKind::direct);
  shared.run(api::DisableUnit{4, ""});
  CHECK(shared.level() == api::CheckLevel::ok);
  shared.pod.machine(3).power_off();
  shared.timeline.pass(30s);
  CHECK(shared.level() == api::CheckLevel::warning);
  SECTION("the master") { shared.pod.machine(1).power_off(); }
  SECTION("the partition") {
    Partitions(Rack(shared.site)).create(own_partition, 8, installers_name);
    shared.pod.machine(2).power_off();
  }
  shared.timeline.pass(30s);
  CHECK(shared.level() == api::CheckLevel::critical);
  for (const int position : {1, 2}) shared.pod.machine(position).power_on();
  CHECK(shared.until([&] { return shared.level() == api::CheckLevel::warning; }, 20s));
}

TEST_CASE_METHOD(Shared, "work on one machine holds that one, and a written one awaits V-IPU") {
  scheduler.is_installed = true;
  const std::string error = command({}, [&](JobGuard& guard) {
    guard.clear({"upgrade unit 1", {1}, Caution::unless_idle});
    run(api::LockUnits{"upgrade", {1}});
    run(api::BeginWrite{1, "/log"});
    CHECK((scheduler.drains == 0 && level() == api::CheckLevel::warning));
    CHECK((controller.make("theirs", 4) && controller.partitions.at("theirs").ipus.at(0) == 4));
    CHECK(create("ours", 32).units.front() == 9);
    pod.machine(1).runs_controller = true;
    run(api::EndWrite{1, true});
    run(api::EndMaintenance{});
    CHECK(unit(1).out_of_service.value().trial_due);
    mend_vipu(guard, {1}, Caution::unless_idle);
  });
  CHECK((error.empty() && outage(1).empty() && !pod.machine(1).runs_controller));
}

TEST_CASE("the cluster keeps a dead machine's place if it may, and else both sides of the gap") {
  const bool may = GENERATE(true, false);
  Shared shared(16, {.clusters_dead_agents = may});
  shared.timer.reset();
  shared.pod.machine(9).unplug();
  shared.timeline.pass(20s);
  shared.run(api::SetVipuUnits{});
  Gateway controller = reach_controller(Rack(shared.site));
  make_clusters(controller, shared.site.status(), shared.daemon.settings.scheme, shared.console,
                [](auto&, auto& work) { work(); });
  CHECK(names_of(controller.clusters()) ==
        (may ? Words{"pod"} : Words{"units-1-8", "units-10-16"}));
  CHECK(contains(shared.controller.changes, "test cluster units-10-16"));
  shared.run(api::SetVipuUnits{clustered_units(shared.status(), controller.records())});
  CHECK(take_all_there_is(shared, 9) == 60);

  shared.pod.machine(9).plug_in();
  shared.timeline.pass(3min);
  shared.tend();
  CHECK(shared.codes() == (may ? "" : "not-in-vipu"));
  CHECK(shared.outage(9) == shared.codes());
}

}  // namespace
}  // namespace gcipu::simulation
