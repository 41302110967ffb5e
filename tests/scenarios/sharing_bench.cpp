// What sharing a pod costs as it grows, for `./dev bench scale`. Nothing here is timed as a test.

#include "ctl/sched/pool.hpp"
#include "ctl/vipu/partitions.hpp"
#include "daemon/history/account_files.hpp"
#include "tests/scenarios/admin.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace gcipu::simulation {
namespace {

void show_time(int machines, const char* work, const std::function<void()>& action) {
  std::array<double, 3> times{};
  for (double& time : times) {
    const Time began = Clock::now();
    action();
    time = std::chrono::duration<double, std::milli>(Clock::now() - began).count();
  }
  std::ranges::sort(times);
  fmt::print("{} machines, simulated: {}\n    {:.4g} ms\n", machines, work, times[1]);
}

/// As squeue prints them. The queued ones have 1 to 64 IPUs.
std::string queue_of(int running, int queued) {
  std::string lines;
  for (int id = 1; id <= running + queued; ++id) {
    const bool waits = id > running;
    const int ipus = waits ? 1 << (id % 7) : 4;
    lines +=
        fmt::format("{0}|{0}|{1}|1|server1|user{2}|gres:ipu:{3}|{4}|{5}\n", id,
                    waits ? "PENDING" : "RUNNING", id % 100, ipus,
                    slurm::to_list(slurm::licences_for("pod", ipus)), waits ? "Licenses" : "None");
  }
  return lines;
}

TEST_CASE("placing a job and counting licences, in a pod that is half full", "[.][bench]") {
  const auto [machines, queued] = GENERATE(std::pair(64, 100), std::pair(1024, 1000));
  Shared shared(machines);
  shared.timer.reset();
  shared.daemon.is_cross_checked = false;
  for (int id = 1; id <= machines / 2; ++id)
    REQUIRE(shared.controller.make(slurm::Job{std::to_string(id)}.partition(), 4));
  const PodUse use = Partitions(Rack(shared.site)).survey();

  int made = 0;
  show_time(machines, "place a partition, with the daemon's and the controller's work",
            [&] { shared.create(fmt::format("new{}", ++made), 4); });
  const std::string queue = queue_of(machines / 2, queued);
  const slurm::Licences totals = slurm::licences_for("pod", 4 * machines);
  show_time(machines, "a hook reads the queue, counts the licences and explains 8 waits", [&] {
    const slurm::Pool pool{"pod", use, slurm::parse_jobs(queue)};
    REQUIRE(pool.to_reserve(totals).size() == totals.size());
    const std::vector<slurm::Job> waiting = pool.waiting();
    for (size_t i = 0; i < 8; ++i) REQUIRE(pool.why_waiting(waiting.at(i)).starts_with("waits"));
  });
}

TEST_CASE("the report of 30 days, for 100 users", "[.][bench]") {
  constexpr std::time_t first = 1'800'000'000;
  constexpr std::time_t hour = 3600;
  constexpr std::time_t last = first + hour * 24 * 30;
  const int machines = GENERATE(64, 1024);
  const test::ScratchFolder folder;
  AccountFiles accounts(folder.path);
  Usage usage{.observed = hour};
  for (int unit = 1; unit <= machines; ++unit)
    usage.machines[fmt::format("8204721-{:04}", unit)] = {unit, hour, 0, 0, 1e6, 0, hour};
  for (int user = 0; user < 100; ++user) usage.users[fmt::format("user{}", user)] = {hour, 1e6};
  for (usage.start = first; usage.start < last; usage.start += hour) {
    usage.end = usage.start + hour;
    accounts.add(usage);
  }
  accounts.save();
  show_time(machines, "the report of 30 days", [&] {
    REQUIRE(std::ssize(report_of(accounts.read(first, last), first, last).units) == machines);
  });
}

}  // namespace
}  // namespace gcipu::simulation
