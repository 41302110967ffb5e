#include <unordered_set>
// The settings of a switched pod, and what the tools make of one.
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/selection.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/plans.hpp"
#include "ctl/vipu/clusters.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

Settings racks_with(const std::string& keys) {
  Json settings{{"fabric", "switched"}, {"count", 16}, {"mgmt", "eno1"}, {"rnic", "bond0"}};
  settings.update(Json::parse("{" + keys + "}"));
  return settings_from(settings);
}

api::Status ready_racks(int count, const std::vector<int>& dead = {}) {
  api::Status status{
      .state = api::PodState::ready, .expected = count, .fabric = api::FabricKind::switched};
  for (int unit = 1; unit <= count; ++unit)
    status.units.push_back({.unit = unit,
                            .state = api::UnitState::ready,
                            .rack = rack_of(unit),
                            .slot = slot_of(unit)});
  for (const int unit : dead) {
    status.units.at(static_cast<size_t>(unit) - 1).state = api::UnitState::degraded;
    status.units.at(static_cast<size_t>(unit) - 1).out_of_service = api::OutOfService{"part-down"};
  }
  return status;
}

}  // namespace

TEST_CASE("a switched pod's settings are refused with their cause") {
  const auto [keys, expected] = GENERATE(table<std::string, std::string>({
      {R"("count": 1024)", "no error"},
      {R"("count": 1025)", "1024"},
      {R"("count": null)", "count"},
      {R"("fabric": "swiched")", "one of direct, switched"},
      {R"("rnic": ["r1", "r2"])", "one RDMA link"},
      {R"("subnet": "10.44.44.0/24")", "no use for this"},
      {R"("addresses": {"bmc": "10.1.1.{unit}"})", "gives unit 1's BMC no address"},
      {R"("addresses": {"gateway": "10.1.1.{slot}"})", "also for unit 1's BMC"},
      {R"("addresses": {"bmc": "10.9.1.{slot}"})", "outside the slices of eno1"},
      {R"("addresses": {"newcomers": "10.1.1.10-10.1.1.20"})", "in the range for newcomers"},
      {R"("count": 32, "addresses": {"rnic": "10.5.1.{slot}"})", "the same for every rack"},
      {R"("count": 32, "addresses": {"newcomers": "10.3.16.0-10.3.31.255"})", "no error"},
      {R"("count": 32, "addresses": {"newcomers": "10.3.16.0-10.3.32.0"})", "limit is 4096"},
      {R"("units": [{"unit": 17, "serial": "a1"}])", "\"count\" is 16"},
      {R"("hosts": [{"name": "pdu", "mac": "02:00:00:00:00:01", "address": "10.1.2.3"}])",
       "unit 3's gateway"},
      {R"("hosts": [{"name": "pdu", "mac": "02:00:00:00:00:01", "address": "10.1.3.101"}])",
       "this host's own"},
  }));
  CAPTURE(keys);
  CHECK_THAT(error_of([&given = keys] { racks_with(given); }), Catch::Contains(expected));
}

TEST_CASE("no forwarded port is one of V-IPU's, at any count") {
  std::vector<int> units;
  while (units.size() < max_units) units.push_back(static_cast<int>(units.size()) + 1);
  for (const int base : {7800, 8090, 8091, 9000}) {
    std::set<int> ports{8090, 8092, 9900};
    const Settings settings =
        racks_with(fmt::format(R"("count": 1024, "forward_base_port": {})", base));
    for (const PortForward& forward : port_forwards(settings, units)) ports.insert(forward.port);
    CHECK(ports.size() == 3 + units.size());
  }
}

TEST_CASE("ranges of units are read and written") {
  CHECK(parse_numbers("3-5") == std::vector{3, 4, 5});
  for (const char* other : {"5-3", "0", "1-1025", "8204721-0071", "1-2-3", "-", ""})
    CHECK(!parse_numbers(other));
  CHECK(as_ranges({1, 2, 3, 7, 9, 10}) == "1-3,7,9-10");
}

TEST_CASE("the status of a switched pod fits a screen") {
  for (const int count : {16, 64, 1024}) {
    api::Status status = ready_racks(count, {1, 2, 3, 5, 8, 13});
    status.warnings.assign(6, {"part-down", "no answer", "check its power and its cables"});
    const std::string text = status_view(status);
    CAPTURE(text);
    CHECK(lines_of(text).size() < 24);
    CHECK(std::ranges::all_of(lines_of(text),
                              [](const std::string& line) { return line.size() <= 80; }));
    CHECK(has(text, "Unit 1 (rack 1, slot 1)"));
    CHECK(has(text, "and 2 more"));
  }
  CHECK(lines_of(status_view(ready_racks(64), /*in_full=*/true)).size() > 64);
}

TEST_CASE("a pod has one cluster, or else one for each run of neighbours in a rack") {
  const auto plan = [](int count, const std::vector<int>& dead) {
    const api::Status status = ready_racks(count, dead);
    Words clusters;
    for (const ClusterPlan& one :
         dead.empty() ? std::vector{plan_whole_cluster(status).value()} : plan_runs(status))
      clusters.push_back(fmt::format("{} {} {}", one.name, one.command,
                                     as_ranges(transformed(one.units, &api::Unit::unit))));
    return join(clusters);
  };
  CHECK(!plan_whole_cluster(ready_racks(20)));
  CHECK(plan(8, {}) == "pod create_mesh_cluster 1-8");
  CHECK(plan(16, {}) == "pod create_rack_cluster 1-16");
  CHECK(plan(64, {}) == "pod create_racks_cluster 1-64");
  CHECK(plan(16, {5}) == "units-1-4 create_mesh_cluster 1-4, units-6-16 create_mesh_cluster 6-16");
  CHECK(plan(32, {1}) ==
        "units-2-16 create_mesh_cluster 2-16, units-17-32 create_rack_cluster 17-32");
}

TEST_CASE("the admin's answer must name a slot that is free") {
  api::Status status = ready_racks(32);
  status.units[0].bmc = api::Part{.mac = mac(1)};
  CHECK(read_slot("5", ready_racks(16)) == 5);
  CHECK((read_slot("2 5", status) == 21 && read_slot(" 2,5", status) == 21));
  CHECK(has(error_of([&] { read_slot("21", status); }), "two numbers"));
  CHECK(has(error_of([&] { read_slot("1 17", status); }), "no such slot"));
  CHECK(has(error_of([&] { read_slot("1 1", status); }), "gcctl unit unassign 1"));
}

TEST_CASE("work on many machines is done once each, by a bounded number of threads") {
  std::vector<std::thread::id> workers(100);
  std::atomic<int> calls = 0;
  in_parallel(
      workers.size(),
      [&](size_t i) {
        workers[i] = std::this_thread::get_id();
        ++calls;
      },
      3);
  CHECK(calls == 100);
  CHECK(std::unordered_set(workers.begin(), workers.end()).size() <= 3);
}
