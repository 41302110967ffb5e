#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "common/base/clock.hpp"
#include "ctl/base/client/history.hpp"
#include "ctl/base/views/views.hpp"
#include "daemon/history/history_files.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::test {
namespace {

struct HistoryFolder {
  HistoryFolder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  HistoryFolder(const HistoryFolder&) = delete;
  HistoryFolder& operator=(const HistoryFolder&) = delete;
  ~HistoryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "history-XXXXXX";

  HistoryFiles opened(size_t file_bytes = HistoryFiles::default_file_bytes) const {
    HistoryFiles files(path, file_bytes);
    files.open();
    return files;
  }
  std::string told(const HistoryQuery& query = {}) const {
    return join(transformed(opened().read(query).events, &api::PastEvent::message), " ");
  }
  size_t bytes() const {
    size_t sum = 0;
    for (const auto& entry : std::filesystem::directory_iterator(path)) sum += entry.file_size();
    return sum;
  }
};

api::PastEvent past(const std::string& message, std::optional<int> unit = {},
                    std::optional<std::string> serial = {}) {
  return {"2026-03-01T22:00:00Z", unit, "test", message, {}, std::move(serial)};
}

void store(HistoryFiles files, const std::vector<api::PastEvent>& events) {
  files.add(events, {});
  files.save();
}

api::PastEvent happened(std::optional<int> unit, const std::string& code,
                        const std::string& message, std::optional<std::string> user = {}) {
  return {"2026-03-01T22:00:00Z", unit, code, message, {}, {}, std::move(user)};
}

std::vector<std::string> messages_of(const std::vector<api::PastEvent>& events) {
  return transformed(events, [](const api::PastEvent& event) {
    return event.count == 1 ? event.message : fmt::format("{} x{}", event.message, event.count);
  });
}

/// A word that is new for each number, and has no digit.
std::string word_for(int number) {
  std::string word = std::to_string(number);
  for (char& letter : word) letter = static_cast<char>(letter - '0' + 'a');
  return word;
}

struct InZone {
  explicit InZone(const char* zone) {
    setenv("TZ", zone, 1);
    tzset();
  }
  InZone(const InZone&) = delete;
  InZone& operator=(const InZone&) = delete;
  ~InZone() {
    unsetenv("TZ");
    tzset();
  }
};

constexpr const char* central_europe = "CET-1CEST,M3.5.0,M10.5.0/3";

}  // namespace

TEST_CASE_METHOD(HistoryFolder, "a line that a power cut tore costs no other line") {
  store(opened(), {past("one"), past("two")});
  const std::string file = path + "/" + history_file;
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 20);
  std::ofstream(file, std::ios::app) << std::string(100, '\0');
  store(opened(), {past("three")});
  CHECK(told() == "one three");
}

TEST_CASE_METHOD(HistoryFolder, "the history is bounded, and no source pushes out another") {
  constexpr size_t file_bytes = 16384;
  const std::vector rare{happened(1, "part-state", "unit 1's BMC is down"),
                         happened(1, bmc_log_event, "unit 1's BMC logged: a fault"),
                         happened(2, "fan-stopped", "unit 2's fan1 has stopped"),
                         happened(2, "sensor-warning", "unit 2's ipu0 is too hot"),
                         happened(2, bmc_log_event, "unit 2's BMC logged: a DIMM has failed"),
                         happened(2, "unit-disabled", "unit 2 is disabled: Lüfter defekt", "ann"),
                         happened(2, "command", "a command on unit 2's BMC: reboot", "ann"),
                         happened({}, "link-state", "eno1 has no carrier"),
                         happened({}, "partition-made", "ann has made the partition mine"),
                         happened({}, "started", "the daemon starts")};
  using Noise = std::function<api::PastEvent(int)>;
  const Noise noise = GENERATE(values<Noise>({
      [](int n) { return happened(3, word_for(n % 50), word_for(n)); },
      [](int n) { return happened(3, bmc_log_event, word_for(n)); },
      [](int n) { return happened(2, "link-flap", word_for(n)); },
      [](int n) {
        return happened(2, "sensor-warning", fmt::format("unit 2's inlet is at {} C", n));
      },
      [](int n) {
        return happened(2, bmc_log_event, fmt::format("unit 2's BMC logged: try {}", n));
      },
      [](int n) {
        return happened(2, "command", "a command on unit 2's BMC: " + word_for(n), "cron");
      },
      [](int n) { return happened({}, "pool-exhausted", word_for(n) + " gets no address"); },
      [](int n) { return happened({}, "pod-state", fmt::format("{} machines are ready", n)); },
      [](int n) { return happened({}, "partition-made", fmt::format("root has made job-{}", n)); },
  }));
  store(opened(file_bytes), rare);
  for (int round = 0; round < 3; ++round) {
    std::vector<api::PastEvent> events(200);
    std::ranges::generate(events, [&, n = round * 200]() mutable { return noise(n++); });
    store(opened(file_bytes), events);
  }
  const auto kept = opened().read({.is_for_admin = true}).events;
  REQUIRE(kept.size() > 5 * rare.size());
  CHECK(messages_of({kept.begin(), kept.begin() + std::ssize(rare)}) == messages_of(rare));
  CHECK(kept.back() == noise(599));
  CHECK(bytes() <= file_bytes + 2000);
}

TEST_CASE_METHOD(HistoryFolder, "the history is shared equally when every unit is noisy") {
  constexpr int units = 32;
  std::vector<api::PastEvent> events;
  for (int unit = 1; unit <= units; ++unit) {
    for (int n = 0; n < 20 + unit; ++n) events.push_back(happened(unit, "test", word_for(n)));
  }
  store(opened(size_t{units} * 1400), events);
  for (const int unit : {1, 16, units}) {
    const auto kept = opened().read({.unit = unit}).events;
    CHECK((kept.size() >= 10 && kept.size() <= 13));
    CHECK(kept.back().message == word_for(19 + unit));
  }
}

TEST_CASE_METHOD(HistoryFolder, "the history counts repeats, and ends with what is true now") {
  const std::time_t start = parse_timestamp("2026-03-01T22:00:00Z").value();
  HistoryFiles files = opened(4096);
  const auto log = [&](std::time_t seconds, const char* code, const std::string& message) {
    api::PastEvent event = happened(2, code, message);
    event.time = timestamp(start + seconds);
    files.add({event}, {});
    if (seconds % 7 == 0) files.save();
  };
  for (int n = 0; n < 200; ++n) {
    log(n, "link-state", "down");
    log(n, bmc_log_event, fmt::format("reset ({} by its clock)", timestamp(n)));
    log(n, "link-state", "up");
  }
  log(200, "link-state", "down");
  log(7000, "link-state", "up");

  const auto events = opened().read({}).events;
  CHECK(events == files.read({}).events);
  REQUIRE(events.size() == 3 * 3 + 4);
  CHECK(messages_of({events.begin() + 9, events.end()}) ==
        std::vector<std::string>{"reset (1970-01-01T00:03:19Z by its clock) x197", "up x197",
                                 "down x198", "up"});
  CHECK(events[11].first_time == "2026-03-01T22:00:03Z");
  const InZone zone(central_europe);
  CHECK(has(history_view({events[11]}), "down (198 times since 2026-03-01 23:00:03 CET)"));
}

TEST_CASE_METHOD(HistoryFolder,
                 "the history's pages count a repeat once, though more keep coming") {
  HistoryFiles files = opened();
  const std::vector flaps(10, past("flap"));
  files.add(flaps, {});
  for (int n = 0; n < 1000; ++n) files.add({past(std::to_string(n))}, {});
  auto [events, next, latest] = files.read({});
  files.add(flaps, {});
  append(events, files.read({.after = next.value()}).events);
  int64_t counted = 0;
  for (const api::PastEvent& event : events) counted += event.count;
  CHECK(counted == 1020);
}

TEST_CASE_METHOD(HistoryFolder, "the history keeps each source's share while it cannot be saved") {
  HistoryFiles files(path + "/later", 16384);
  files.add({past("rare", 1)}, {});
  for (int n = 0; n < 500; ++n) files.add({past(word_for(n), 2)}, {});
  CHECK_THROWS_AS(files.save(), Error);
  const auto kept = files.read({}).events;
  CHECK(kept.size() < 100);
  CHECK(kept.front().message == "rare");
}

TEST_CASE_METHOD(HistoryFolder,
                 "the history's older file is read, and its commands are for admins") {
  const std::string older = path + "/" + history_file + older_history_suffix;
  std::ofstream(older)
      << R"j({"id":7,"time":"2026-03-01T22:00:00Z","unit":1,"code":"command","message":"a command )j"
         R"j(on unit 1's BMC: echo \"unit\":2: secret (asked by ann)","level":"info","serial":null,)j"
         R"j("user":"ann"})j"
      << '\n';
  chmod(older.c_str(), 0644);
  const auto check = [&] {
    CHECK(told({.unit = 1}) == "a command on unit 1's BMC (asked by ann)");
    CHECK(has(told({.unit = 1, .is_for_admin = true}), "secret"));
    for (const auto& entry : std::filesystem::directory_iterator(path))
      CHECK(entry.status().permissions() == std::filesystem::perms{0600});
  };
  check();
  for (int n = 0; n < 20; ++n) store(opened(1024), {past(word_for(n), 2)});
  CHECK(!std::filesystem::exists(older));
  check();
}

TEST_CASE_METHOD(HistoryFolder,
                 "the history follows a machine by its serial, and keeps its order") {
  const std::string moved = "8204721-0071";
  const std::string other = "8204721-0072";
  auto early = past("stepped-back", 3, moved);
  early.time = "2026-02-01T00:00:00Z";
  store(opened(), {past("was-1", 1, moved), past("neighbour", 3, other),
                   past("replaced", 3, "8204721-0001"), past("pod"), early});
  CHECK(told({.serial = moved}) == "was-1 stepped-back");
  CHECK(told({moved, 3, {moved, other}}) == "was-1 replaced stepped-back");
  CHECK(told({.serial = moved, .since = "2026-03-01T22:00:00Z"}) == "was-1");
}

TEST_CASE_METHOD(HistoryFolder, "a long history comes in pages, with no line lost or repeated") {
  std::vector<api::PastEvent> events;
  for (int i = 0; i < 2500; ++i) {
    events.push_back(past(std::to_string(i)));
    if (i % 3 == 0) events.back().code = bmc_log_event;
  }
  store(opened(), events);
  std::vector<api::PastEvent> read;
  for (std::optional<int64_t> next = 0; next;) {
    const auto page = opened().read({.after = *next});
    append(read, page.events);
    next = page.next;
  }
  CHECK(transformed(read, &api::PastEvent::message) ==
        transformed(events, &api::PastEvent::message));
}

TEST_CASE("--since takes an age, a day or a date, in the host's zone") {
  const InZone zone(central_europe);
  // The clocks went forward on the day before this.
  const std::time_t now = parse_timestamp("2026-03-30T10:00:00Z").value();
  for (const auto& [text, expected] :
       std::map<std::string, std::string>{{"2h", "2026-03-30T08:00:00Z"},
                                          {" 90 minutes ago", "2026-03-30T08:30:00Z"},
                                          {"1W", "2026-03-23T10:00:00Z"},
                                          {"Yesterday", "2026-03-28T23:00:00Z"},
                                          {"today", "2026-03-29T22:00:00Z"},
                                          {"2026-03-01", "2026-02-28T23:00:00Z"},
                                          {"2026-03-29 22:15", "2026-03-29T20:15:00Z"},
                                          {"2026-03-01T22:00:00-05:00", "2026-03-02T03:00:00Z"},
                                          {"4000000000w", "1970-01-01T00:00:00Z"}})
    CHECK(timestamp(parse_since(text, now)) == expected);
  for (const char* text :
       {"", "2", "2ms", "h", "2026-02-30", "01-03-26", "last night", "2026-03-01 25:00",
        "2026-03-01 22:00 EST", "2026-03-01 22:00+130", "2026-03-01-22:00", "26-03-01T22:00:00Z"})
    CHECK(has(error_of([&] { parse_since(text, now); }), "is not a time"));
}

TEST_CASE("--since misses nothing when the clocks change") {
  const auto check = [](const char* name, const std::map<std::string, std::string>& cases) {
    const InZone zone(name);
    for (const auto& [text, expected] : cases) {
      CAPTURE(name, text);
      CHECK(timestamp(parse_since(text, 1604250000)) == expected);
    }
  };
  check(central_europe, {{"2020-10-25 01:59", "2020-10-24T23:59:00Z"},
                         {"2020-10-25 02:30", "2020-10-25T00:30:00Z"},
                         {"2020-10-25 03:00", "2020-10-25T02:00:00Z"},
                         {"2020-10-25 02:30:00 CEST", "2020-10-25T00:30:00Z"},
                         {"2020-10-25 02:30:00 CET", "2020-10-25T01:30:00Z"},
                         {"2020-10-25 02:30+01:00", "2020-10-25T01:30:00Z"},
                         {"2020-10-25T02:30:00.5+0100", "2020-10-25T01:30:00Z"},
                         {"2020-10-25 02:30 -03", "2020-10-25T05:30:00Z"},
                         {"2020-10-25T02:30Z", "2020-10-25T02:30:00Z"},
                         {"2020-10-25 UTC", "2020-10-25T00:00:00Z"},
                         {"2020-03-29 02:30", "2020-03-29T01:00:00Z"}});
  // In Cuba, midnight is skipped in spring, and comes twice in autumn. That day is today here.
  check("CST5CDT,M3.2.0/0,M11.1.0/1", {{"2020-03-08", "2020-03-08T05:00:00Z"},
                                       {"2020-11-01", "2020-11-01T04:00:00Z"},
                                       {"today", "2020-11-01T04:00:00Z"}});
  // In Ireland it is the winter that counts as the changed time.
  check("IST-1GMT0,M10.5.0,M3.5.0/1", {{"2020-10-25 01:30", "2020-10-25T00:30:00Z"}});
}

}  // namespace gcipu::test
