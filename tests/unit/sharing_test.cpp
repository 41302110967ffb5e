#include <random>

#include "ctl/sched/exports.hpp"
#include "ctl/vipu/partition_plan.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

std::vector<api::Unit> ready_units(int count) {
  std::vector<api::Unit> units;
  for (int number = 1; number <= count; ++number)
    units.push_back({.unit = number,
                     .state = api::UnitState::ready,
                     .rack = rack_of(number),
                     .agent = {{"c"}}});
  return units;
}

api::Partition holding(const std::map<int, int>& ipus) {
  api::Partition partition{.name = "theirs", .cluster = "c", .ipus = std::vector<int>()};
  for (const auto& [unit, count] : ipus) {
    partition.size += count;
    partition.units.push_back(unit);
    partition.ipus->push_back(count);
  }
  return partition;
}

PodUse pod16_with(const std::vector<api::Partition>& partitions) {
  return {{"c"}, ready_units(4), partitions};
}

std::string refusal_of(const PodUse& use, int size) try {
  return as_ranges(choose_spots(use, size).front().units);
} catch (const Error& error) {
  return fmt::format("{}{}; {}", dynamic_cast<const NoRoom*>(&error) != nullptr ? "later: " : "",
                     error.what(), error.fix());
}

}  // namespace

TEST_CASE("a size that cannot be had is refused with those that can") {
  const PodUse gapped = pod16_with({holding({{2, 4}}), holding({{4, 1}})});
  CHECK(find_room(gapped).at(0).free == 11);
  CHECK(find_room(gapped).at(0).units == std::vector{1, 3, 4});
  CHECK(refusal_of(gapped, 4) == "1");
  CHECK(refusal_of(gapped, 2) == "4");
  CHECK(refusal_of(gapped, 8) ==
        "later: there is no room for a partition of 8 IPUs; these sizes can be had now: 1, 2, 4");
  for (const int size : {-4, 0, 3, 12})
    CHECK(refusal_of(gapped, size).starts_with("a partition's size is a power of two"));
  CHECK(refusal_of(gapped, 32).starts_with("no cluster has 32 IPUs"));
  CHECK(has(refusal_of(pod16_with({holding({{1, 4}, {2, 4}, {3, 4}, {4, 4}})}), 1),
            "no IPU is free"));
  CHECK(has(refusal_of({}, 1), "no cluster"));
}

TEST_CASE("a pending partition and a machine that is out take room") {
  PodUse use = pod16_with({{"new", 8, "pending", "c"}});
  CHECK(find_room(use).at(0).largest == 8);
  use.units[3].out_of_service = api::OutOfService{"unit-off"};
  CHECK(find_room(use).at(0).largest == 4);
  CHECK(find_flaw(use, holding({{4, 4}})).value().unit == 4);
  CHECK(has(refusal_of(use, 8), "unit 4 is out of service"));
}

TEST_CASE("a partition that shares IPUs is found out") {
  const api::Partition made = holding({{1, 2}});
  CHECK(!find_flaw(pod16_with({made, holding({{1, 2}})}), made));
  CHECK(has(find_flaw(pod16_with({made, holding({{1, 4}})}), made).value().text,
            "shares IPUs of unit 1"));
}

TEST_CASE("a partition stays in its cluster, and has a part of one rack or whole racks") {
  PodUse use{{"c"}, ready_units(36), {holding({{4, 4}, {28, 1}})}};
  CHECK(refusal_of(use, 32) == "9-16");
  CHECK(refusal_of(use, 64).starts_with("later"));
  use.partitions.clear();
  CHECK(refusal_of(use, 16) == "33-36");
  CHECK(refusal_of(use, 128) == "1-32");
  use.units[20].agent->cluster = "other";
  CHECK(refusal_of(use, 128).starts_with("later"));
}

TEST_CASE("the largest size on offer always fits in free neighbours") {
  std::minstd_rand random(GENERATE(1U, 2U, 3U));
  for (int round = 0; round < 200; ++round) {
    std::map<int, int> taken;
    std::string picture;
    for (int unit = 1; unit <= 8; ++unit) {
      taken[unit] = random() % 3 == 0 ? static_cast<int>(random() % 5) : 0;
      picture += taken[unit] == 0
                     ? "...."
                     : "|" + std::string(static_cast<size_t>(4 - taken[unit]), '.') + "|";
    }
    const auto largest = static_cast<size_t>(Room(ready_units(8), {holding(taken)}).largest());
    CAPTURE(picture, largest);
    CHECK(has(picture, std::string(largest, '.')));
    CHECK(!has(picture, std::string(std::max<size_t>(2 * largest, 1), '.')));
  }
}

TEST_CASE("a partition's name is one short, plain word") {
  for (const std::string& name : Words{"p", "alice_2-b", std::string(63, 'a')})
    CHECK(is_partition_name(name));
  for (const std::string& name : Words{"", "-f", "a b", "$(id)", "é", std::string(64, 'a')})
    CHECK(!is_partition_name(name));
}

TEST_CASE("the exports count what this host can use, and show each card") {
  api::Status status{.units = ready_units(4), .fabric = api::FabricKind::switched};
  status.units[0].out_of_service = api::OutOfService{"disabled"};
  status.units[1].rnic.reachable = false;
  status.cards = {{"0000:1a:00.0", "C2", "ipu_driver", 8, api::CardState::ok, "/dev/ipu0"},
                  {.address = "0000:1b:00.0", .state = api::CardState::missing}};
  const ExportContext context{"server1", "10.1.3.101"};
  CHECK(has(node_features(status, context), "graphcore-pod-ipus=8\n"));
  CHECK(has(node_features(status, context), "graphcore-pcie-ipus=1\n"));
  CHECK(has(operator_values(status, context), "vipuControllers: \"10.1.3.101:8090:"));
  CHECK(has(operator_values(status, context), "graphcore-controller: \"10.1.3.101\"\n"));
}
