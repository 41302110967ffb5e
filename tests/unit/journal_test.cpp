#include "daemon/store/journal.hpp"

#include <random>

#include "common/files/files.hpp"
#include "ctl/host/backup/backup.hpp"
#include "ctl/host/backup/old_links.hpp"
#include "daemon/store/state_folder.hpp"
#include "tests/simulation/daemon.hpp"
#include "tests/unit/helpers.hpp"
#include "tests/unit/scratch_folder.hpp"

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
    if (folder && write.kind != WriteKind::nothing) folder->write(write);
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

  bool is_on_disk() const {
    State stored = disk.load(Time());
    stored.swept = state.swept;
    return format_state(stored) == format_state(state);
  }

  State state;
  SavePlanner planner;
  simulation::Disk disk;
  /// If this is set, it gets each write too.
  std::optional<StateFolder> folder;
};

/// Real files, as a daemon leaves them that is killed with three leases in its journal.
struct Killed : Journalled, ScratchFolder {
  Killed() {
    folder.emplace(path);
    for (const LinkPlan& link : state.links.plan.links) state.swept.insert(link.name);
    planner = SavePlanner();
    save();
    for (uint32_t client = 1; client <= 3; ++client) save(lease(client, client));
    folder.reset();
  }

  /// Which of those three a state has, as in "13".
  static std::string leases_in(State found) {
    std::string clients;
    for (const auto& [mac, binding] : found.management_bindings()) {
      if (mac.bytes[1] == 7) clients += std::to_string(mac.bytes[5]);
    }
    return clients;
  }
};

/// Where a line of the journal starts. The first lease is on line 1.
size_t start_of_line(const std::string& journal, int line) {
  size_t at = 0;
  while (line-- > 0) at = journal.find('\n', at) + 1;
  return at;
}

}  // namespace

TEST_CASE("a version 1 journal opens whole") {
  const auto sample = [](const std::string& name) {
    return read_file(SOURCE_DIR "/tests/samples/0.2.0/stored/" + name, max_state_bytes).value();
  };
  const std::string text = sample("switched-state.json");
  const Mac guest = Mac::parse("02:00:00:00:00:08").value();
  State state = parse_state("state.json", text, Time());
  REQUIRE(!state.management_bindings().contains(guest));
  CHECK(replay_journal(state, text, sample("state.journal"), Time()).empty());
  CHECK(state.management_bindings().contains(guest));
}

TEST_CASE("a journal with changes opens whole") {
  const auto sample = [](const std::string& name) {
    return read_file(SOURCE_DIR "/tests/samples/0.3.0/stored/" + name, max_state_bytes).value();
  };
  const std::string text = sample("changed-state.json");
  State state = parse_state("state.json", text, Time());
  REQUIRE(!state.units.at(1).disabled);
  CHECK(replay_journal(state, text, sample("changes.journal"), Time()).empty());
  CHECK(state.units.at(1).disabled_reason == "RMA 4471");
  CHECK(state.story.out_since.contains(2));
  CHECK(state.devices.size() == 4);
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

TEST_CASE("Direct Attach adds a lease to the journal too") {
  Journalled direct(1);
  CHECK(direct.save(direct.lease(1, 1)) == WriteKind::add_to_journal);
  CHECK(direct.is_on_disk());
}

TEST_CASE_METHOD(Killed, "the spare has every lease, even one that no journal ever had") {
  folder.emplace(path);
  lease(4, 4);
  state.forwarding = !state.forwarding.value_or(false);
  REQUIRE(save() == WriteKind::replace_state);
  save(lease(5, 5));
  folder.reset();
  put("state.json", "{");
  CHECK(leases_in(StateFolder(path).state) == "12345");
}

TEST_CASE_METHOD(Killed,
                 "a journal that may have lost a lease is warned of, and the rest is kept") {
  using Edit = void (*)(std::string&);
  const auto [name, edit, left] = GENERATE(table<std::string, Edit, std::string>({
      {"zeros", [](std::string& j) { j.assign(j.size(), '\0'); }, ""},
      {"empty", [](std::string& j) { j.clear(); }, ""},
      {"a zeroed end", [](std::string& j) { j.replace(j.size() - 9, 9, 9, '\0'); }, "12"},
      {"cut within a line", [](std::string& j) { j.resize(j.size() - 9); }, "12"},
      {"cut after a line", [](std::string& j) { j.resize(start_of_line(j, 2)); }, "1"},
      {"cut after the heading", [](std::string& j) { j.resize(start_of_line(j, 1)); }, ""},
      {"a bad middle line", [](std::string& j) { j[start_of_line(j, 2)] = '\0'; }, "13"},
      {"another digit", [](std::string& j) { j[j.find("10.1.8.2") + 7] = '9'; }, "123"},
      {"another heading", [](std::string& j) { j[j.find(':') + 2] = 'z'; }, "123"},
      {"no heading", [](std::string& j) { j.erase(0, start_of_line(j, 1)); }, "123"},
      {"a bad line after all", [](std::string& j) { j += "{\"link\n"; }, "123"},
  }));
  CAPTURE(name);
  std::string journal = read("state.journal");
  edit(journal);
  put("state.journal", journal);
  StateFolder found(path);
  CHECK(has(found.damage, "state.journal"));
  CHECK(found.state.swept.empty());
  CHECK(leases_in(found.state) == left);

  found.write(SavePlanner(found.text).next(found.state));
  found.lock = {};
  const StateFolder mended(path);
  CHECK(mended.damage.empty());
  CHECK(leases_in(mended.state) == left);
}

TEST_CASE_METHOD(Killed, "a file of the state that is gone or cannot be read is warned of") {
  const auto [names, left] = GENERATE(table<std::vector<std::string>, std::string>({
      {{"state.journal"}, ""},
      {{"state.json"}, "123"},
      {{"state.json", "state.journal"}, ""},
  }));
  const bool is_unreadable = GENERATE(false, true);
  for (const std::string& name : names) {
    std::filesystem::remove(path + "/" + name);
    if (is_unreadable) std::filesystem::create_directory(path + "/" + name);
  }
  const StateFolder found(path);
  CHECK(has(found.damage, names.front()));
  CHECK(found.state.swept.empty());
  CHECK(leases_in(found.state) == left);
  CHECK_NOTHROW(found.write(SavePlanner(found.text).next(found.state)));
}

TEST_CASE_METHOD(Killed, "with no spare, a missing state is learnt afresh, and not an unread one") {
  for (const char* name : {"/state.json", "/state.json.bak"}) std::filesystem::remove(path + name);
  CHECK(has(StateFolder(path).damage, "is missing; the pod is learnt afresh"));
  std::filesystem::create_directory(path + "/state.json");
  CHECK(has(error_of([&] { const StateFolder found(path); }), "cannot read"));
}

TEST_CASE_METHOD(Killed, "what a crash itself leaves is no damage, though the links are swept") {
  SECTION("half a line") { put("state.journal", read("state.journal") + R"({"link":"eno1","ma)"); }
  SECTION("a seal that has not reached the disk") {
    put(journal_seal_name, GENERATE(std::string(), std::string(12, '\0')));
  }
  SECTION("a line that is not sealed yet") {
    const std::string journal = read("state.journal");
    JournalSeal earlier;
    earlier.add(journal.substr(0, start_of_line(journal, 3)));
    put(journal_seal_name, earlier.str());
  }
  SECTION("a journal that has just been folded") {
    std::filesystem::remove(path + "/" + journal_seal_name);
    put("state.json", format_state(state));
  }
  const StateFolder found(path);
  CHECK(found.damage.empty());
  CHECK(found.state.swept.empty());
  CHECK(leases_in(found.state) == "123");
}

TEST_CASE_METHOD(Killed, "a backup's state has the journal's leases, under the links' new names") {
  Words omissions;
  const Bundle files = gather_state(path, omissions);
  CHECK(omissions.empty());
  REQUIRE(files.size() == 1);
  Json saved = Json::parse(files.at(state_in_backup));
  saved["of_a_later_release"] = 1;
  rename_in_state(saved, {{state.links.plan.management().name, "ens5"}});
  CHECK(saved.contains("of_a_later_release"));
  const State restored = parse_state("state.json", to_text(saved), Time());
  CHECK(restored.links.plan.management().name == "ens5");
  CHECK(leases_in(restored) == "123");
  CHECK(restored.swept.empty());
}

TEST_CASE_METHOD(Killed, "a backup names a damaged journal, and refuses a damaged state") {
  Words omissions;
  put("state.journal", std::string(300, '\0'));
  CHECK(gather_state(path, omissions).contains(state_in_backup));
  CHECK(has(join(omissions), "state.journal is damaged"));
  put("state.json", read("state.json").substr(0, 200));
  CHECK(has(error_of([&] { gather_state(path, omissions); }), "state.json is damaged"));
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
    Bundle backup{{state_in_backup, disk.state}, {"state/state.journal", disk.journal}};
    if (disk.journal.empty()) continue;
    REQUIRE(fold_journal(backup).empty());
    REQUIRE(format_state(parse_state("", backup.at(state_in_backup), Time())) ==
            format_state(state));
  }
  CHECK(!disk.journal.empty());
}
