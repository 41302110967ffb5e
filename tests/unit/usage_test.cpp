// The accounts' files, the IPUs' attributes, and what the notifiers are told.

#include "common/base/clock.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/notify/digest.hpp"
#include "ctl/vipu/ipus.hpp"
#include "daemon/history/account_files.hpp"
#include "tests/unit/helpers.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace gcipu::test {
namespace {

constexpr std::time_t an_hour = 3600;
constexpr std::time_t a_day = 24 * an_hour;

struct Accounts {
  ScratchFolder folder;
  AccountFiles files{folder.path};
  const std::time_t new_year = parse_timestamp("2026-01-01T00:00:00Z").value();

  /// Each machine draws a kilowatt for that long, from that time of the year.
  void add(std::time_t start, std::time_t length, int machines = 1) {
    const auto time = static_cast<double>(length);
    Usage usage{new_year + start, new_year + start + length - 1, time};
    for (int unit = 1; unit <= machines; ++unit)
      usage.machines[fmt::format("8204721-{:04}", unit)] = {unit, time, 0, 0, 1000 * time, 0, time};
    files.add(usage);
    files.save();
  }
  double days_seen(std::time_t since = -400 * a_day, std::time_t until = 9000 * a_day) const {
    return AccountFiles(folder.path).read(new_year + since, new_year + until).observed / a_day;
  }
};

TEST_CASE_METHOD(Accounts, "the accounts keep their totals, whatever the clock or a crash does") {
  add(0, a_day);
  const std::string first_day = folder.read("history-accounts-2026-01-01");
  for (int day = 1; day < 12; ++day) add(day * a_day, a_day);
  CHECK(days_seen(a_day, 3 * a_day) == Approx(2));
  SECTION("a crash has left a day's file beside its month's") {
    folder.put("history-accounts-2026-01-01", first_day);
    add(12 * a_day, a_day);
  }
  SECTION("the clock goes back") { add(a_day, a_day); }
  SECTION("the clock leaps ten years") { add(3650 * a_day, a_day); }
  CHECK(days_seen() == Approx(13));
}

TEST_CASE_METHOD(Accounts,
                 "accounts of version 1 open whole, and later ones are not written over") {
  folder.put("history-accounts-2026-01",
             peek(SOURCE_DIR "/tests/unit/accounts-1.txt") + "\nm 2 dam\n\nu 1");
  const auto report = report_of(files.read(new_year, new_year + a_day), 0, a_day);
  CHECK(
      report_csv(report, false).ends_with("\n9,8204721-0071,0.750000,2,18.0000,10.0000,86400,0\n"));
  CHECK(report_csv(report, true) == "user,ipu_hours,energy_kwh\n\"'=cmd, x\",10.0000,1.0000\n");
  folder.put("history-accounts-2026-02-01", "gc-ipu-network accounts 2\n");
  CHECK(has(error_of([&] { add(31 * a_day, an_hour); }), "later release"));
}

TEST_CASE_METHOD(Accounts, "the size and speed of two years of 1,024 machines", "[.accounts]") {
  for (int day = 0; day < 760; ++day) add(day * a_day, a_day, 1024);
  for (int hour = 0; hour < 8 * 24; ++hour) add(760 * a_day + hour * an_hour, an_hour, 1024);
  uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path))
    bytes += file.file_size();
  const Time began = Clock::now();
  CHECK(days_seen(738 * a_day, 768 * a_day) == Approx(30));
  WARN((bytes >> 20) << " MiB; a month is read in "
                     << (Clock::now() - began) / std::chrono::milliseconds(1) << " ms");
  CHECK((bytes < 50 << 20 && days_seen() >= 731));
}

TEST_CASE("an IPU's attributes are read from the controller's table, or from Poplar's tools") {
  const api::Status status{.units = {{.unit = 3,
                                      .gateway = api::Part{ip("10.1.2.3")},
                                      .rnic = {{.address = ip("10.1.5.3")}}}}};
  auto ipus = ipus_in_table(
      "Agent | IPU | Attribute | Value\n"
      "ag3 | 0 | ipu error state | no errors\n"
      "    |   | average die temp | 39.2 C\n"
      "ag3 | 1 | IPU error state | memory parity\n"
      "    |   | average die temp | N/A\n"
      "ag3 | 2 | clock | 1330MHz\n"
      "ag9 | 0 | ipu error state | no errors\n",
      status, {{"ag3", "10.1.2.3"}});
  REQUIRE(ipus.size() == 3);
  CHECK((ipus[0].state == api::IpuState::ok && ipus[0].temperature == 39.2));
  CHECK((ipus[1].error == "memory parity" && ipus[1].index == 1 && !ipus[1].temperature));
  CHECK(ipus[2].state == api::IpuState::unknown);

  ipus = ipus_in_inventory(
      "Device:\n id: 0\n board ipu index: 0\n ipu utilisation: 99.96%\n"
      "Device:\n id: 1\n board ipu index: 2\n ipuof host: 10.1.5.3\n user name: bob\n"
      "Device:\n id: 2\n type: Multi\n",
      status);
  REQUIRE(ipus.size() == 2);
  CHECK((!ipus[0].unit && ipus[0].utilisation == 99.96));
  CHECK((ipus[1].unit == 3 && ipus[1].index == 2 && ipus[1].user == "bob"));
}

TEST_CASE("a fan that stops for good is told of, while another flaps") {
  std::vector<api::PastEvent> events;
  std::time_t now = 1'800'000'000;
  for (int flap = 0; flap < 100; ++flap, now += 20) {
    events.push_back({timestamp(now), 2, "fan-stopped", "fan1. Fix: x", api::Level::warning});
    if (flap == 9)
      events.push_back({timestamp(now), 2, "fan-stopped", "fan2. Fix: x", api::Level::warning});
    events.push_back({timestamp(now + 5), 2, "cleared", "cleared: fan1"});
  }
  CHECK(Digest().take(events, now).back().message == "fan2");
}

TEST_CASE("a link that flaps is told three times, and again once it has settled") {
  Digest digest;
  std::vector<Notice> told;
  std::time_t now = 1'800'000'000;
  for (int flap = 0; flap < 100; ++flap, now += 20) {
    append(told, digest.take({{timestamp(now), 2, "no-carrier", "no carrier. Fix: push it in",
                               api::Level::warning},
                              {timestamp(now + 5), 2, "cleared", "cleared: no carrier"}},
                             now + 5));
  }
  REQUIRE(told.size() == 5);
  CHECK((told[0].fix == "push it in" && told[1].code == "no-carrier" && told[4].is_flapping));
  CHECK(digest.take({}, now + 60).empty());
  CHECK(digest.take({}, now + 900).at(0).has_ended);
}

}  // namespace
}  // namespace gcipu::test
