// The tools' operations, on the real model.

#include "ctl/ops/pod_changes.hpp"
#include "ctl/ops/power.hpp"
#include "ctl/vipu/partitions.hpp"
#include "tests/scenarios/admin.hpp"

namespace gcipu::simulation {
namespace {

struct Tools : Administered {
  using Administered::Administered;

  std::string power(PowerVerb verb, int number, const Consent& consent,
                    Caution caution = Caution::always) {
    return command(consent, [&](JobGuard& guard) {
      for (const PowerResult& result :
           change_power(guard, verb, {.caution = caution}, {unit(number)}))
        CHECK(!result.error);
    });
  }
  std::string power_off_in_script(int number) {
    return power(PowerVerb::off, number, {}, Caution::unless_script_finds_no_job);
  }
  /// Asks leave for work that, like an upgrade, needs no consent on idle units.
  std::string upgrade(int number, const Consent& consent = {}) {
    return command(consent, [&](JobGuard& guard) {
      guard.clear({"upgrade", {number}, Caution::unless_idle});
    });
  }
  api::Partition create(const std::string& name, int size,
                        const std::string& maker = calling_account().name) {
    return Partitions(Rack(site)).create(name, size, maker);
  }
  bool is_on(int number) { return pod.machine(number).is_on; }
};

}  // namespace

TEST_CASE_METHOD(Tools, "a dry run gives the impact, and changes nothing") {
  start_job(7, 8, 1h);
  CHECK(power(PowerVerb::off, 2, {.dry_run = true, .yes = true}).empty());
  CHECK(to_text(encode(impact)) ==
        R"({"units":[2],"partitions":["slurm_7"],"stops_controller":false})");
  CHECK((is_on(2) && scheduler.drains == 0 && !unit(2).out_of_service));
}

TEST_CASE_METHOD(Tools, "the question names what breaks, and comes before any drain or lock") {
  create("low", 4);
  controller.make("high", 4);
  scheduler.is_installed = true;
  console.answer = [&] {
    CHECK((scheduler.drains == 0 && Partitions(Rack(site)).try_lock()));
    return "n";
  };
  CHECK(has(power(PowerVerb::off, 2, {.waits_for_jobs = true}), "would stop running jobs"));
  CHECK(has(console.seen(), "This breaks 1 partition: "));
  CHECK((has(console.seen(), "high") && !has(console.seen(), "low") && is_on(2)));

  controller.is_stuck = true;
  power(PowerVerb::cycle, 2, {});
  CHECK(has(console.seen(), "cannot be listed now"));
  CHECK(has(console.seen(), "This breaks 1 partition, by the list of "));
}

TEST_CASE_METHOD(Tools, "a yes does not cover a partition that was made while the question stood") {
  console.answer = [&] {
    controller.make("late", 8);
    return "y";
  };
  CHECK(has(power(PowerVerb::off, 2, {}), "the partition late has just been made"));
  CHECK(is_on(2));
}

TEST_CASE_METHOD(Tools, "the master takes the controller with it, and the admin hears so first") {
  power(PowerVerb::off, 2, {});
  say_what_disabling_costs(*site.daemon, {2}, console);
  CHECK(!has(console.seen(), "controller"));
  CHECK(has(power(PowerVerb::off, 1, {}), "it takes consent"));
  CHECK((impact.stops_controller && has(console.seen(), "controller goes too") && is_on(1)));
  say_what_disabling_costs(*site.daemon, {1}, console);
  CHECK(has(console.seen(), "no job starts while that is disabled"));
}

TEST_CASE_METHOD(Tools, "work on an idle master needs consent while other units have a partition") {
  CHECK(upgrade(1).empty());
  controller.partitions["theirs"] = {{12, 13, 14, 15}};
  CHECK(upgrade(2).empty());
  CHECK(has(upgrade(1), "it takes consent"));
}

TEST_CASE_METHOD(Tools, "a script powers off past the installer's partition, but past no job") {
  create(own_partition, 8, installers_name);
  controller.make("poprun", 4);
  peers = {unit(2).rnic.address.value()};
  CHECK(has(power_off_in_script(2), "give --yes"));
  CHECK(has(console.seen(), "A job on this host is using unit 2"));
  peers.clear();
  CHECK(has(power_off_in_script(3), "give --yes"));
  CHECK(power_off_in_script(2).empty());
  CHECK(power_off_in_script(4).empty());
  CHECK(states() == "ready off ready off");
}

TEST_CASE_METHOD(Tools, "a script does not power off while another tool is making a partition") {
  Partitions other{Rack(site)};
  other.lock();
  CHECK(has(power_off_in_script(4), "give --yes"));
}

TEST_CASE_METHOD(Tools, "a wait for jobs needs no consent, and is only for those in the way") {
  start_job(1, 4, 9h);
  start_job(2, 4, 3min);
  const Time began = timeline.now();
  timeline.after(2min, [&] {
    CHECK((scheduler.drains == 0 && is_on(2) && !unit(3).out_of_service));
    CHECK(has(unit(2).out_of_service.value().reason, "power cycle unit 2"));
  });
  CHECK(power(PowerVerb::cycle, 2, {.waits_for_jobs = true}).empty());
  CHECK((timeline.now() - began > 3min && timeline.now() - began < 10min));
  CHECK(pod.machine(2).web.power_requests == 2);
  CHECK(until([&] { return !unit(2).out_of_service; }, 5s));
}

TEST_CASE_METHOD(Tools, "a wait for jobs also waits for one that another host slips in") {
  start_job(1, 4, 9h);
  start_job(2, 4, 3min);
  const Time began = timeline.now();
  timeline.after(3min, [&] {
    scheduler.jobs.push_back({.id = "3", .ipus = 4});
    controller.partitions[scheduler.jobs.back().partition()] = {{4, 5, 6, 7}};
  });
  timeline.after(20min, [&] {
    controller.partitions.erase(scheduler.jobs.back().partition());
    scheduler.jobs.pop_back();
  });
  CHECK(power(PowerVerb::cycle, 2, {.waits_for_jobs = true}).empty());
  CHECK(timeline.now() - began > 20min);
}

TEST_CASE_METHOD(Tools,
                 "without Slurm, a command can wait until the partitions on its machines go") {
  controller.partitions["poprun"] = {{4, 5, 6, 7}};
  const Time began = timeline.now();
  timeline.after(20min, [&] { controller.partitions.erase("poprun"); });
  CHECK(power(PowerVerb::cycle, 2, {.waits_for_jobs = true}).empty());
  CHECK(timeline.now() - began > 20min);
}

TEST_CASE_METHOD(Tools, "whatever would be refused is refused before the wait") {
  start_job(1, 2, 1h);
  controller.make("poprun", 2);
  const Time began = timeline.now();
  CHECK(has(upgrade(1, {.waits_for_jobs = true}), "would stop running jobs"));
  run(api::BeginMaintenance{"upgrade to 2.6.0"});
  CHECK(has(power(PowerVerb::off, 1, {.yes = true, .waits_for_jobs = true}), "the pod is locked"));
  CHECK((timeline.now() - began < 1s && scheduler.drains == 0));
}

TEST_CASE("on a Pod64, work on a unit that no partition uses has one answer") {
  Tools tools(16, api::FabricKind::switched);
  tools.create("alice", 32);
  CHECK(tools.upgrade(16).empty());
  CHECK(tools.console.seen() == "No partition uses unit 16.");
  CHECK(has(tools.upgrade(8), "would stop running jobs"));
  tools.controller.is_stuck = true;
  CHECK(has(tools.upgrade(16), "would stop running jobs"));
}

TEST_CASE_METHOD(Tools, "a reload drains only for a change that stops jobs") {
  start_job(1, 4, 1min);
  const auto reload_with = [&](const Consent& consent) {
    return command(consent, [](JobGuard& guard) { reload_settings(guard); });
  };
  CHECK(reload_with({.allows_disruption = true}).empty());
  CHECK((reload_with({.dry_run = true}).empty() && has(console.seen(), "would stop no job")));
  daemon.settings.rdma_mtu = 4200;
  CHECK((reload_with({.dry_run = true}).empty() && has(console.seen(), "4200")));
  CHECK(warning("change-pending") == nullptr);
  CHECK(reload_with({}).empty());
  CHECK((scheduler.drains == 0 && warning("change-pending") != nullptr));
  CHECK(reload_with({.waits_for_jobs = true}).empty());
  CHECK((scheduler.drains == 1 && scheduler.jobs.empty() && warning("change-pending") == nullptr));
}

TEST_CASE_METHOD(Tools, "a unit of another's partition is replaced only with consent") {
  controller.make("theirs", 8);
  Partitions(Rack(site)).list();
  pod.machine(2).unplug();
  timeline.pass(30s);
  const auto replace = [](JobGuard& guard) { replace_unit(guard, 2); };
  CHECK(has(command({}, replace), "give --yes"));
  CHECK(unit(2).bmc);
  CHECK(command({.yes = true}, replace).empty());
  CHECK(!unit(2).bmc);
}

TEST_CASE_METHOD(Tools, "one's own partition goes unasked, and no partition drains the pod") {
  scheduler.is_installed = true;
  controller.make("theirs", 4);
  CHECK(create("mine", 8).units == std::vector{3, 4});
  const auto operation = GENERATE(remove_partition, reset_partition);
  const auto on = [&](const char* name, const Consent& consent = {}) {
    return command(consent, [&](JobGuard& guard) { operation(guard, name); });
  };
  CHECK(has(on("nobody"), "there is no partition"));
  CHECK(has(on("theirs"), "give --yes"));
  CHECK(on("mine", {.dry_run = true}).empty());
  CHECK(controller.changes.size() == 1);
  CHECK((on("mine") + on("theirs", {.yes = true})).empty());
  CHECK((controller.changes.size() == 3 && scheduler.drains == 0));
}

TEST_CASE_METHOD(Tools, "a partition that cannot be had, fails or overlaps is not left behind") {
  controller.make("theirs", 4);
  CHECK(has(error_of([&] { create("big", 16); }), "no room"));
  CHECK(has(error_of([&] { create("odd", 3); }), "power of two"));
  CHECK(has(error_of([&] { create("theirs", 1); }), "already"));
  CHECK(controller.changes.empty());
  const bool overlaps = GENERATE(false, true);
  controller.on_change = [&] {
    if (auto* made = find_value(controller.partitions, "new"))
      *made = {controller.partitions.at("theirs").ipus, overlaps ? "ACTIVE" : "ERROR"};
  };
  CHECK(has(error_of([&] { create("new", 4); }),
            overlaps ? "shares IPUs of unit 1" : "not become active"));
  CHECK(controller.partitions.size() == 1);
}

TEST_CASE_METHOD(Tools, "no partition is made during a test of the cluster, and one bars a test") {
  const auto test = [](JobGuard& guard) { test_cluster(guard); };
  controller.on_change = [&] {
    timeline.pass(2min);
    CHECK(has(error_of([&] { create("late", 1); }), "no room"));
  };
  CHECK(command({}, test).empty());
  CHECK(controller.changes == Words{"test cluster da-cluster"});
  controller.make("theirs", 1);
  CHECK(has(command({}, test), "--allow-disruption"));
}

}  // namespace gcipu::simulation
