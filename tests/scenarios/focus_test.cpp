// Most changes have only a few units assessed. tests/simulation/cross_check.cpp checks the result.
#include "ctl/host/backup/backup.hpp"
#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {
namespace {

struct TwoRacks : Racks<20> {
  TwoRacks() {
    boot_with_labels({"serial", "bmc_mac", "gateway_mac", "rnic_mac"});
    REQUIRE(becomes_right(3min));
    run(api::SetVipuUnits{transformed(status().units, &api::Unit::unit)});
    run(api::RecordPartitions{});
    timeline.pass(1min);
  }

  std::vector<int> focus() const {
    return transformed(daemon.model().report().units_in_focus(), &api::Unit::unit);
  }

  void suffer_something(api::RecordPartitions& jobs) {
    const int number = 1 + static_cast<int>(timeline.below(20));
    Machine& machine = pod.machine(number);
    const bool is_bad = timeline.below(3) == 0;
    const std::array<std::function<void()>, 9> changes{
        [&] { is_bad ? machine.unplug() : machine.plug_in(); },
        [&] { is_bad ? machine.power_off() : machine.power_on(); },
        [&] {
          run(api::SetUnitEnabled{number, !is_bad});
        },
        [&] {
          run(api::HoldUnits{"tool", {number}, "test"});
        },
        [&] { machine.web.sensors.front().value = is_bad ? 140 : 40; },
        [&] {
          machine.closed_ports = is_bad ? std::set<uint16_t>{ipuof_port} : std::set<uint16_t>();
        },
        [&] {
          const auto state = is_bad ? api::IpuState::error : api::IpuState::ok;
          run(api::RecordIpus{{{.unit = number, .state = state}}});
        },
        [&] {
          const auto fault = is_bad ? std::optional<std::string>("no agent") : std::nullopt;
          run(api::RecordAgents{.checks = {{number, {"c"}, fault, timeline.below(2) == 0}}});
        },
        [&] {
          const std::string name = fmt::format("job{}", number);
          if (std::erase_if(jobs.partitions, [&](auto& one) { return one.name == name; }) == 0)
            jobs.partitions.push_back({name, 4, "active", "c", {number}, "ann"});
          run(jobs);
        }};
    changes.at(timeline.below(changes.size()))();
  }
};

}  // namespace

TEST_CASE_METHOD(TwoRacks, "a change has only its own unit assessed, and those in trouble") {
  daemon.is_cross_checked = false;
  const std::string state = daemon.disk.state;
  run(api::DisableUnit{3, "RMA 4471"});
  CHECK(focus() == std::vector{3});
  pod.machine(18).unplug();
  REQUIRE(until([&] { return unit(18).state == api::UnitState::degraded; }));
  CHECK(focus() == std::vector{3, 18});
  timeline.pass(10s);
  CHECK(daemon.disk.state == state);
  const std::string went_out = unit(18).out_of_service->since;

  SECTION("and a crash loses neither") {}
  SECTION("and a backup has both") {
    Bundle backup{{state_in_backup, state}, {"state/state.journal", daemon.disk.journal}};
    REQUIRE(fold_journal(backup).empty());
    daemon.disk = {.state = backup.at(state_in_backup)};
  }
  restart();
  timeline.pass(40s);
  CHECK(unit(3).disabled_reason == "RMA 4471");
  CHECK(unit(18).out_of_service->since == went_out);
  CHECK(status().capacity.usable == 72);
  CHECK(codes() == "part-down");
}

TEST_CASE_METHOD(TwoRacks, "a change in the journal that has been altered is left out, and told") {
  daemon.is_cross_checked = false;
  run(api::DisableUnit{3, "RMA 4471"});
  run(api::SetUnitEnabled{3, true});
  run(api::DisableUnit{4, "RMA 4472"});
  daemon.kill();
  std::string& journal = daemon.disk.journal;
  journal.replace(journal.rfind("4472"), 4, "4473");
  daemon.disk.seal.clear();
  daemon.start();
  REQUIRE(until([&] { return is_right(); }));
  CHECK(codes() == "state-damaged");
  CHECK(unit(4).state == api::UnitState::ready);
}

TEST_CASE_METHOD(TwoRacks, "among faults and jobs, a few units give the same as the whole pod",
                 "[long]") {
  api::RecordPartitions jobs;
  for (int turn = 0; turn < 600; ++turn) {
    REQUIRE_NOTHROW(suffer_something(jobs));
    REQUIRE_NOTHROW(timeline.pass(timeline.up_to(turn % 2 == 0 ? 50ms : 15s)));
  }
  CHECK(daemon.cross_checks > 50);
}

}  // namespace gcipu::simulation
