#include "daemon/store/journal.hpp"

#include <random>

#include "common/files.hpp"
#include "tests/simulation/daemon.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

using WriteKind = SavePlanner::Write::Kind;

struct Journalled {
  explicit Journalled(int version = 2)
      : state(parse_state(
            "state.json",
            read_file(fmt::format("{}/tests/samples/state-v{}.json", SOURCE_DIR, version),
                      max_state_bytes)
                .value(),
            Time())) {
    save();
  }

  WriteKind save(std::optional<LeaseKey> only = {}) {
    planner.note({1, std::move(only)});
    const SavePlanner::Write write = planner.next(state);
    disk.write(write);
    return write.kind;
  }

  LeaseKey lease(uint32_t client, uint32_t place) {
    const Mac mac{{2, 7, 0, 0, static_cast<uint8_t>(client >> 8), static_cast<uint8_t>(client)}};
    const Ipv4 address = ip("10.1.8.0") + place;
    std::erase_if(state.management_bindings(),
                  [&](const auto& one) { return one.second.address == address; });
    state.management_bindings()[mac] = {address, ip("10.1.3.101")};
    return {state.links.plan.management().name, mac};
  }

  bool is_on_disk() const { return format_state(disk.load(Time())) == format_state(state); }

  State state;
  SavePlanner planner;
  simulation::Disk disk;
};

}  // namespace

TEST_CASE("a version 1 journal opens whole") {
  const auto sample = [](const std::string& name) {
    return read_file(SOURCE_DIR "/tests/samples/0.2.0/stored/" + name, max_state_bytes).value();
  };
  const std::string text = sample("switched-state.json");
  const Mac guest = Mac::parse("02:00:00:00:00:08").value();
  State state = parse_state("state.json", text, Time());
  REQUIRE(!state.management_bindings().contains(guest));
  replay_journal(state, text, sample("state.journal"), Time());
  CHECK(state.management_bindings().contains(guest));
}

TEST_CASE_METHOD(Journalled, "a lease adds one line to the journal, and any other change ends it") {
  CHECK(save(lease(1, 1)) == WriteKind::add_to_journal);
  CHECK(std::ranges::count(disk.journal, '\n') == 2);
  CHECK(is_on_disk());
  CHECK(save() == WriteKind::nothing);

  const std::string obsolete = disk.journal;
  lease(1, 2);
  state.forwarding = !state.forwarding.value_or(false);
  CHECK(save() == WriteKind::replace_state);
  CHECK(disk.journal.empty());
  // A crash may come before the journal is removed.
  disk.journal = obsolete;
  CHECK(is_on_disk());
}

TEST_CASE("Direct Attach keeps no journal, which 0.1.0 could not read") {
  Journalled direct(1);
  CHECK(direct.save(direct.lease(1, 1)) == WriteKind::replace_state);
}

TEST_CASE_METHOD(Journalled, "half a last line is ignored, and a damaged line is named") {
  save(lease(1, 1));
  disk.journal += R"({"link":"eno1","ma)";
  CHECK(is_on_disk());
  disk.journal += "\n";
  CHECK_THROWS_WITH(disk.load(Time()), Catch::Contains("line 3 of state.journal"));
}

TEST_CASE_METHOD(Journalled, "the journal is folded into the state just past 64 KiB") {
  for (uint32_t turn = 0; disk.journal.size() <= 65536; ++turn)
    REQUIRE(save(lease(1, turn)) == WriteKind::add_to_journal);
  CHECK(save(lease(1, 1)) == WriteKind::replace_state);
  CHECK(is_on_disk());
}

TEST_CASE_METHOD(Journalled, "leases that come, move and go read back as they were saved") {
  std::mt19937 random(GENERATE(1U, 2U));
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  for (int turn = 0; turn < 150; ++turn) {
    const LeaseKey key = lease(below(5), below(5));
    if (below(4) == 0) state.bindings[key.first].erase(key.second);
    if (below(2) == 0) save(key);
    if (below(3) != 0) continue;
    save();
    REQUIRE(is_on_disk());
  }
  CHECK(!disk.journal.empty());
}
