#include "common/text/text.hpp"
#include "ctl/ops/install/vipu_work.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

std::vector<Agent> agents_at(const Words& hosts) {
  return transformed(hosts, [](const std::string& host) { return Agent{"ag-" + host, host}; });
}

PartitionRow partition_row(int size, const char* state) { return {"p", "da-cluster", size, state}; }

Printout listing(const std::string& printed) {
  return {"the master", "list_agents", "vipu-admin list agents", {.out = printed}};
}

std::vector<Agent> agents_in(const std::string& printed) {
  return read_list<Agent>(listing(printed), "agent");
}

}  // namespace

TEST_CASE("V-IPU is set up anew only if what it has is wrong, and not if it is unfinished") {
  const ClusterRow ours{"da-cluster"};
  const ClusterRow other{"theirs"};
  const PartitionRow active = partition_row(8, "ACTIVE");
  const auto both = agents_at({"a", "b"});
  const auto [records, expected] = GENERATE_COPY(table<VipuRecords, std::string>({
      {VipuRecords(), ""},
      {{agents_at({"b"})}, ""},
      {{both, {ours}}, ""},
      {{both, {ours}, {partition_row(8, "PENDING")}}, ""},
      {{both, {ours}, {active}}, ""},
      {{agents_at({"a", "c"})}, "an agent is not one of the pod's gateways"},
      {{agents_at({"a"}), {ours}}, "the cluster lacks some of the machines"},
      {{both, {other}}, "there is another cluster"},
      {{both, {ours, other}}, "there is another cluster"},
      {{both, {ours}, {partition_row(4, "ACTIVE"), partition_row(2, "ERROR")}}, ""},
  }));
  CHECK(find_mismatch(records, {"a", "b"}) == expected);
}

TEST_CASE("the partition is the largest power of two that the machines have IPUs for") {
  const auto [machines, size] =
      GENERATE(table<int, int>({{1, 4}, {2, 8}, {3, 8}, {4, 16}, {7, 16}, {8, 32}}));
  api::Status status;
  for (int unit = 1; unit <= machines; ++unit)
    status.units.push_back({.unit = unit, .state = api::UnitState::ready});
  CHECK(own_partition_size(status) == size);
}

TEST_CASE("V-IPU's tables are read by their headings, with or without borders") {
  const auto bare = read_table("Title\nSize | Partition\n-----\n16   | p\n", {"size"});
  const auto boxed = read_table("+---+\n| Partition | SIZE |\r\n+---+\n| p | 16 |\r\n", {"size"});
  for (const auto& rows : {bare, boxed}) {
    REQUIRE(rows.value().size() == 1);
    CHECK((rows->front().at("partition") == "p" && rows->front().at("size") == "16"));
  }
  CHECK(!read_table("Size | Partition\n16 | p | extra\n", {"size"}));
  CHECK(!read_table("panic: nil pointer\n", {"size"}));
}

TEST_CASE("a list's rows are named by whichever column V-IPU uses for that") {
  const std::string heading = GENERATE("Agent", "Agent ID", "ID", "Name");
  CHECK(agents_in("Host | " + heading + "\n10.0.0.2 | top\n").at(0).name == "top");
}

TEST_CASE("a partition's cells get their types, and only its GCDs may be missing") {
  const auto read = [](const char* text) {
    return read_list<PartitionRow>(listing(text), "partition");
  };
  const PartitionRow row = read("Size | State | Partition | Cluster\n16 | ACTIVE | 7 | c\n").at(0);
  CHECK((row.name == "7" && row.size == 16 && row.is_active() && row.gcds.value_or(0) == 0));
  CHECK(has(error_of([&] { read("State | Partition | Cluster\nACTIVE | p | c\n"); }),
            "not the table"));
}

TEST_CASE("a list may be empty, but nonsense is refused and shown with its command") {
  CHECK(agents_in("").empty());
  CHECK(agents_in("No agents found\n").empty());
  CHECK(has(error_of([] { agents_in("Host | Port\n10.0.0.2 | 8080\n"); }), "no column names"));
  CHECK(has(error_of([] { agents_in("\x1b[2Jgibberish\n"); }),
            "not the table that was expected\n  $ vipu-admin list agents\n  \\x1b[2Jgibberish"));
}

TEST_CASE("Poplar's file must name only the RNICs in use, and each IPU once") {
  api::Status status;
  for (const char* address : {"10.0.0.1", "10.0.0.2"})
    status.units.emplace_back().rnic.address = ip(address);
  status.units[1].state = api::UnitState::disabled;
  const auto check = [&](const char* address, const std::vector<int>& ids) {
    Json devices = Json::array();
    for (const int id : ids) devices.push_back({{"ip", address}, {"device_id", id}});
    return check_partition_file(to_text({{"devices", devices}}), status);
  };
  CHECK(check("10.0.0.1", {0, 1, 2, 3}).devices == 4);
  CHECK(check("10.0.0.1", {0, 1, 2, 3}).fault.empty());
  CHECK(has(check("10.0.0.1", {}).fault, "not JSON with a list of devices"));
  CHECK(has(check("10.0.0.1", {0, 0}).fault, "repeats an IPU"));
  CHECK(has(check("10.0.0.1", {0, 1, 2, 3, 4}).fault, "has too many"));
  CHECK(has(check("10.0.0.2", {0}).fault, "no unit's RNIC"));
}
