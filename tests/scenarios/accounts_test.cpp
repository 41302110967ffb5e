// The IPUs' health, and the accounts of what the pod has done.

#include "daemon/history/account_files.hpp"
#include "tests/scenarios/admin.hpp"
#include "tests/scenarios/watched.hpp"

namespace gcipu::simulation {
namespace {

struct Accounted : Watched {
  test::ScratchFolder folder;
  AccountFiles accounts{folder.path};

  Accounted() {
    daemon.on_step = [this](const Effects& effects) {
      for (const Effect& one : effects) {
        if (const auto* addition = std::get_if<effect::AddUsage>(&one))
          accounts.add(addition->usage);
      }
    };
  }

  void draw(int position, double watts) {
    for (SensorReading& sensor : pod.machine(position).web.sensors) {
      if (sensor.kind == SensorKind::power) sensor.value = watts / 2;
    }
  }

  /// Of its eight shifts, two have jobs, one a dead machine, and one no daemon.
  void live_a_day(Duration shift) {
    run(api::RecordPartitions{{{"a", 4, "active", "c", {1}, "Slurm, for alice", {{4}}},
                               {"b", 2, "active", "c", {2}, "bob", {{2}}}}});
    draw(1, 1600);
    timeline.pass(2 * shift);
    run(api::RecordPartitions{});
    draw(1, 800);
    timeline.pass(shift);
    pod.machine(2).unplug();
    timeline.pass(shift);
    pod.machine(2).plug_in();
    timeline.pass(shift);
    daemon.kill();
    timeline.pass(shift);
    daemon.start();
    timeline.pass(2 * shift);
    accounts.save();
  }

  void check_days(int days, std::chrono::hours shift) {
    for (int day = 0; day < days; ++day) live_a_day(shift);
    const auto report = report_of(AccountFiles(folder.path).read(0, 4'000'000'000), 0, 1);
    const auto hours = static_cast<double>(days * shift.count());
    double worst = 0;
    const auto check = [&](double shown, double truth) {
      CHECK(shown == Approx(truth).epsilon(0.01));
      worst = std::max(worst, std::abs(shown / truth - 1));
    };
    REQUIRE((report.units.size() == 2 && report.users.size() == 2));
    check(static_cast<double>(report.observed_seconds), 7 * hours * 3600);
    const auto& [sick, well] = std::tie(report.units[0], report.units[1]);
    CHECK((sick.serial == pod.machine(2).serial && sick.outages == days && well.outages == 0));
    check(sick.availability, 6.0 / 7);
    check(well.availability, 1);
    check(sick.energy_kwh.value(), 6 * 0.8 * hours);
    check(well.energy_kwh.value(), (2 * 1.6 + 5 * 0.8) * hours);
    check(sick.ipu_hours, 4 * hours);
    check(well.ipu_hours, 8 * hours);
    CHECK((report.users[0].user == "alice" && report.users[1].user == "bob"));
    check(report.users[0].ipu_hours, 8 * hours);
    check(report.users[0].energy_kwh, 2 * 1.6 * hours);
    check(report.users[1].energy_kwh, 2 * 0.4 * hours);
    if (days > 1) WARN("the worst figure is off by " << 100 * worst << "%");
  }
};

TEST_CASE_METHOD(Accounted, "a day's faults, jobs and power give the true figures", "[long]") {
  check_days(1, 1h);
}

TEST_CASE_METHOD(Accounted, "a month's do too", "[.month]") { check_days(30, 3h); }

TEST_CASE_METHOD(Accounted, "a partition's energy is its share of its machines', or unknown") {
  run(api::RecordPartitions{{{"b", 2, "active", "c", {2}, "bob", {{2}}}}});
  timeline.pass(100s);
  const auto joules = [&] { return daemon.model().meter().joules_of("b", timeline.now()); };
  CHECK(joules().value() == Approx(400 * 100).epsilon(0.01));
  restart();
  timeline.pass(100s);
  CHECK(!joules());
}

api::RecordIpus errors_in(const std::vector<int>& units) {
  return {transformed(units, [](int unit) {
    return api::Ipu{.unit = unit, .index = 2, .state = api::IpuState::error, .error = "parity"};
  })};
}

TEST_CASE_METHOD(Shared, "an IPU in error takes its machine out, until it reads well again") {
  run(errors_in({9}));
  CHECK(has(wait_for_warning("ipu-error").message, "unit 9's IPU 2 is in error: parity"));
  timeline.pass(1s);
  restart();
  timeline.pass(5min);
  CHECK((outage(9) == "ipu-error" && controller.partitions.contains("gcipu_unit_9_1")));
  run(api::RecordIpus{{{.unit = 9, .index = 2, .state = api::IpuState::ok}}});
  CHECK(becomes_right(4min));
}

TEST_CASE_METHOD(Shared, "the IPUs' errors take out no more than the sensors may") {
  run(errors_in({1, 2, 3, 4, 5, 6}));
  wait_for_warning("sensors-capped");
  CHECK(status().capacity.usable == 48);
}

TEST_CASE_METHOD(Watched, "corrected errors and a job's word cost nothing, and readings age") {
  run(api::RecordIpus{
      {{.unit = 2, .state = api::IpuState::ok, .temperature = 60, .corrected_errors = 1 << 30}}});
  run(api::RecordJobFault{2, "job 7 blames it"});
  CHECK((codes().empty() && !unit(2).out_of_service && has_logged("job 7 blames it")));
  CHECK(daemon.model().ipus().ipus.at(4).temperature == 60);
  timeline.pass(2min);
  CHECK(daemon.model().ipus().ipus.at(4).state == api::IpuState::unknown);
  CHECK(has(error_of([&] { run(errors_in({3})); }), "not a list of IPUs"));
}

}  // namespace
}  // namespace gcipu::simulation
