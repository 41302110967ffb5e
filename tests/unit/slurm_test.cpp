#include <random>

#include "common/settings/racks.hpp"
#include "ctl/sched/pool.hpp"
#include "ctl/sched/slurm_settings.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

api::Status pod_of_machines(int count) {
  api::Status status{.fabric = api::FabricKind::switched};
  for (int number = 1; number <= count; ++number)
    status.units.push_back({.unit = number, .state = api::UnitState::ready, .rack = 1});
  for (api::Unit& unit : status.units) unit.agent.emplace().cluster = "c";
  return status;
}

struct Pool64 : slurm::Pool {
  Pool64() : Pool{"ipu-pod-a", {{"c"}, pod_of_machines(16).units}} {}

  slurm::Job& submit(int ipus) {
    const std::string id = std::to_string(jobs.size() + 1);
    return jobs.emplace_back(
        slurm::Job{id, id, "PENDING", ipus, "", "ada", slurm::licences_for(pod, ipus), "Licenses"});
  }

  void take(const std::string& name, int ipus, int first_unit) {
    api::Partition partition{.name = name, .size = ipus, .cluster = "c"};
    partition.ipus.emplace();
    for (int unit = first_unit; ipus > 0; ++unit, ipus -= 4) {
      partition.ipus->push_back(std::min(ipus, 4));
      partition.units.push_back(unit);
    }
    use.partitions.push_back(partition);
  }

  void run_job(int ipus, int first_unit) {
    submit(ipus).state = "RUNNING";
    take(jobs.back().partition(), ipus, first_unit);
  }

  void lose(size_t unit) {
    use.units[unit - 1].out_of_service = api::OutOfService{"unit-off", "it is off"};
  }

  /// Slurm's own rule for licences.
  bool would_start(const std::vector<int>& sizes) const {
    slurm::Licences taken = to_reserve(slurm::licences_for(pod, 64));
    for (const slurm::Job& job : jobs) {
      for (const auto& [name, count] : job.licences) taken[name] += job.is_pending() ? 0 : count;
    }
    for (const int size : sizes) {
      for (const auto& [name, count] : slurm::licences_for(pod, size)) taken[name] += count;
    }
    return std::ranges::all_of(taken, [](auto& one) { return one.second <= 64; });
  }
};

SlurmSite site_with(std::map<std::string, std::string> config) {
  config.emplace("SLURM_VERSION", "22.05.8");
  return {"server[1-4]", config, {.name = "server1"}, {}, "/etc/slurm", true, true};
}

}  // namespace

TEST_CASE("a job is read as each version of Slurm writes it") {
  const auto [request, ipus] = GENERATE(table<std::string, int>({{"N/A", 0},
                                                                 {"ipu:8", 16},
                                                                 {"gres:ipu:8", 16},
                                                                 {"gres/ipu:8", 16},
                                                                 {"gres/ipu=8", 16},
                                                                 {"gres:ipu", 2},
                                                                 {"gres:gpu:1,gres:ipu:bow:4", 8},
                                                                 {"gres:ipu_card:2", 0}}));
  const auto jobs = slurm::parse_jobs("7|7_3|RUNNING|2|r[01-2]n[3,5],z|alice|" + request +
                                      "|matlab,x:4|None\n$(id)|1|RUNNING|1|a|b|ipu:1||None\n");
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].ipus == ipus);
  CHECK(jobs[0].partition() == "slurm_7");
  CHECK(jobs[0].first_node == "r01n3");
  CHECK(slurm::to_list(jobs[0].licences) == "matlab:1,x:4");
}

TEST_CASE("only our own drain is replaced or resumed, and never before a reboot") {
  const auto nodes = slurm::parse_nodes(
      "a|idle|(null)|(null)|none\na|idle|(null)|(null)|none\n"
      "b|drained|x,ipu-pod-b|gpu:2(S:0,1),ipu:64|new disk | ask Ops\n"
      "c|draining|x||gc-ipu-network: unit 2 is off\n"
      "d|drained|x||upgrade [gc-ipu-network maintenance]\n"
      "e|drained|x||no carrier [gc-ipu-network]\nf|draining@|x||no carrier [gc-ipu-network]\n");
  std::string picture;
  for (const slurm::Node& node : nodes)
    picture += node.is_ours_to_resume() ? 'r' : node.is_ours_to_drain() ? 'd' : '-';
  CHECK(picture == "d-r-rd");
  CHECK(nodes.at(1).reason == "new disk | ask Ops");
  CHECK(nodes.at(1).resources == Words{"gpu:2", "ipu:64"});
  CHECK(nodes.at(1).pod() == "ipu-pod-b");
}

TEST_CASE("our note in a job's comment leaves the owner's text") {
  const std::string noted = slurm::with_note("run [7]", "waits");
  CHECK(slurm::note_in(noted) == "waits");
  CHECK(slurm::with_note(noted, "lost") == "run [7] [gc-ipu-network: lost]");
  CHECK(slurm::with_note(noted, "") == "run [7]");
  CHECK(!has(slurm::note_in("[gc-ipu-network: x\nexport A=1]"), "\n"));
}

TEST_CASE("Slurm starts a job only if its IPUs are free together") {
  Pool64 pool;
  CHECK(pool.would_start({64}));
  pool.lose(9);
  pool.run_job(4, 5);
  pool.take("poprun", 2, 10);
  CHECK(!pool.would_start({32}));
  CHECK(pool.would_start({16, 16, 8, 8, 4, 2}));
  CHECK(!pool.would_start({16, 16, 16}));
  CHECK(!pool.would_start({16, 16, 8, 8, 4, 2, 1}));
  // A job that has started and has no partition yet is counted once.
  pool.submit(16).state = "RUNNING";
  CHECK(pool.would_start({16}));
  CHECK(!pool.would_start({16, 16}));
}

TEST_CASE("Slurm would start a job only if the tools would find it room") {
  std::minstd_rand random(1);
  for (int round = 0; round < 300; ++round) {
    Pool64 pool;
    for (int unit = 1; unit <= 16; ++unit) {
      const auto chance = random() % 16;
      if (chance == 0) pool.lose(static_cast<size_t>(unit));
      if (chance == 1) pool.take("theirs", 3, unit);
      if (chance == 2) pool.run_job(1 << random() % 3, unit);
    }
    CAPTURE(round);
    const int largest = find_room(pool.use).at(0).largest;
    // A run of machines has an aligned block of at least half its length.
    CHECK(pool.would_start({largest / 2}));
    CHECK(!pool.would_start({2 * largest}));
  }
}

TEST_CASE("machines are emptied for a large job, and small ones use the others") {
  Pool64 pool;
  pool.run_job(16, 1);
  pool.run_job(4, 16);
  CHECK(pool.would_start({16, 16, 8, 4}));
  const slurm::Job large = pool.submit(32);
  CHECK(name_units(pool.kept_units()) == "units 9-16");
  CHECK(pool.would_start({16}));
  CHECK(!pool.would_start({16, 1}));
  CHECK(pool.units_to_spare({.ipus = 16}) == pool.kept_units());
  CHECK(has(pool.why_waiting(large), "32 IPUs on neighbouring machines, until other jobs end"));

  pool.use.partitions.pop_back();
  pool.jobs.erase(pool.jobs.begin() + 1);
  CHECK(pool.would_start({32, 16}));
}

TEST_CASE("a job that waits for a repair keeps no machine from others") {
  Pool64 pool;
  pool.lose(9);
  const slurm::Job whole = pool.submit(64);
  CHECK(pool.kept_units().empty());
  CHECK(pool.would_start({32, 16, 8, 4}));
  CHECK(has(pool.why_waiting(whole), "unit 9 is out of service (it is off)"));
}

TEST_CASE("the export keeps every value of the site's") {
  SlurmSite site = site_with({{"GresTypes", "gpu"},
                              {"Licenses", "matlab:2"},
                              {"Prolog", "/etc/slurm/prolog.d/*"},
                              {"PrologFlags", "Alloc,Contain"},
                              {"JobSubmitPlugins", "require_timelimit"},
                              {"AccountingStorageType", "accounting_storage/slurmdbd"},
                              {"AccountingStorageTRES", "cpu,gres/gpu"}});
  site.own = {"server1", "idle", {"fast", "ipu-pod-10.1.3.101"}, {"gpu:1", "ipu:16"}};
  CHECK(has(slurm_settings(pod_of_machines(2), site),
            "\nNodeName=server[1-4] Gres=ipu:8 Features=ipu-pod-server1\n"));
  site.node_list = "server1";
  const std::string text = slurm_settings(pod_of_machines(2), site);
  for (const char* line :
       {"GresTypes=gpu,ipu", "PrologFlags=Alloc,Contain", "JobSubmitPlugins=require_timelimit,lua",
        "AccountingStorageTRES=cpu,gres/gpu,gres/ipu", "Epilog=/etc/slurm/gc-ipu/epilog",
        "NodeName=server1 Gres=gpu:1,ipu:8 Features=fast,ipu-pod-server1"})
    CHECK(has(text, fmt::format("\n{}\n", line)));
  CHECK(has(text, "\nLicenses=matlab:2,ipu-pod-server1:8,ipu-pod-server1_by2:8,"));
  CHECK(has(text, "# Keep your Prolog"));
  for (const char* key : {"\nProlog=", "\nSelectType=", "\nHealthCheck"}) CHECK(!has(text, key));
}

TEST_CASE("the export names no file that a node may lack") {
  SlurmSite site = site_with({});
  site.has_copy = site.has_filter = false;
  const std::string text = slurm_settings(pod_of_machines(4), site);
  CHECK(has(text, "/share/gc-ipu-network/slurm/prolog\n"));
  CHECK(!has(text, "JobSubmitPlugins="));
  CHECK(!has(text, "AccountingStorageTRES="));
  site.others = {{.name = "gpu1"}};
  CHECK_THROWS_WITH(slurm_settings(pod_of_machines(4), site), Catch::Contains("would drain them"));
}

TEST_CASE("the export suits the version of Slurm, and shows each card") {
  api::Status status = pod_of_machines(4);
  status.units[0].out_of_service = api::OutOfService{"disabled"};
  status.units[1].rnic.reachable = false;
  status.cards = {{"0000:1a:00.0", "C2", "ipu_driver", 8, api::CardState::ok, "/dev/ipu0"},
                  {.address = "0000:1b:00.0", .state = api::CardState::missing}};
  const auto for_version = [&](const char* version) {
    return slurm_settings(status, site_with({{"SLURM_VERSION", version}}));
  };
  CHECK(has(for_version("22.05.8"), "Add ipu_card:1 to the Gres of server1 alone"));
  CHECK(has(for_version("22.05.8"), "0000:1b:00.0 is missing, and is left out"));
  CHECK(has(for_version("20.11.0"), "MultipleFiles=/dev/ipu0,"));
  CHECK(has(for_version("19.05.5"), "Count=12 Flags=CountOnly\n"));
  CHECK(has(for_version("19.05.5"), "NodeName=server1 Name=ipu_card File=/dev/ipu0\n"));
  CHECK(has(for_version("17.11.2"), "Count=12\n"));
  CHECK_THROWS_WITH(for_version("15.08.7"), "this is Slurm 15.08.7");
}
