#include <filesystem>
#include <fstream>

#include "common/clock.hpp"
#include "ctl/client/history.hpp"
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
};

api::PastEvent past(const std::string& message, std::optional<int> unit = {},
                    std::optional<std::string> serial = {}) {
  return {"2026-03-01T22:00:00Z", unit, "test", message, {}, std::move(serial)};
}

void store(HistoryFiles files, const std::vector<api::PastEvent>& events) {
  files.add(events, {});
  files.save();
}

}  // namespace

TEST_CASE_METHOD(HistoryFolder, "a line that a power cut tore costs no other line") {
  store(opened(), {past("one"), past("two")});
  const std::string file = path + "/" + history_file;
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 20);
  std::ofstream(file, std::ios::app) << std::string(100, '\0');
  store(opened(), {past("three")});
  CHECK(told() == "one three");
}

TEST_CASE_METHOD(HistoryFolder,
                 "the history is bounded, and a noisy BMC pushes out only its like") {
  constexpr size_t file_bytes = 4096;
  store(opened(file_bytes), {past("ours")});
  std::vector<api::PastEvent> noise(1000, past("noise"));
  for (api::PastEvent& event : noise) event.code = bmc_log_event;
  noise.back().message = "newest";
  store(opened(file_bytes), noise);
  size_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(path)) bytes += entry.file_size();
  CHECK(bytes <= 3 * file_bytes);
  CHECK(told().starts_with("ours noise"));
  CHECK(told().ends_with("noise newest"));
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
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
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
       {"", "2", "2ms", "h", "2026-02-30", "01-03-26", "last night", "2026-03-01 25:00"})
    CHECK(has(error_of([&] { parse_since(text, now); }), "is not a time"));
  unsetenv("TZ");
  tzset();
}

}  // namespace gcipu::test
