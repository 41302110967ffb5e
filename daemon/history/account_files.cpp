#include "daemon/history/account_files.hpp"

#include <charconv>
#include <cmath>

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"

namespace gcipu {
namespace {

constexpr std::time_t one_hour = 3600;
constexpr std::time_t one_day = 24 * one_hour;
constexpr size_t day_length = 10;
constexpr size_t month_length = 7;
constexpr size_t days_kept_by_the_hour = 8;
constexpr size_t months_kept = 25;
constexpr size_t largest_accounts_file = size_t{64} << 20;
constexpr std::string_view accounts_heading = "gc-ipu-network accounts 1\n";

std::string day_of(std::time_t time) { return timestamp(time).substr(0, day_length); }

/// A line has a letter for its kind, its numbers, and then a name, which may hold spaces.
std::string text_of_usage(const Usage& usage) {
  std::string text = fmt::format("p {} {} {:.0f} \n", usage.start, usage.end, usage.observed);
  for (const auto& [key, use] : usage.machines)
    text +=
        fmt::format("m {} {:.0f} {:.0f} {:.0f} {:.0f} {:.0f} {:.0f} {}\n", use.unit, use.observed,
                    use.unavailable, use.outages, use.joules, use.unmetered, use.ipu_seconds, key);
  for (const auto& [name, use] : usage.users)
    text += fmt::format("u {:.0f} {:.0f} {}\n", use.ipu_seconds, use.joules, name);
  return text;
}

/// Takes the numbers off the front of a line. Returns false if it is damaged.
template <typename... Numbers>
bool take_numbers(std::string_view& line, Numbers&... numbers) {
  const auto take = [&]<typename Number>(Number& number) {
    int64_t value = 0;
    const auto [rest, failure] = std::from_chars(line.begin(), line.end(), value);
    if (failure != std::errc() || rest == line.end() || *rest != ' ') return false;
    line = {rest + 1, line.end()};
    number = static_cast<Number>(value);
    return true;
  };
  return (take(numbers) && ...);
}

}  // namespace

std::string AccountFiles::path_of(const std::string& date) const {
  return fmt::format("{}/{}{}", folder_, accounts_prefix, date);
}

std::set<std::string> AccountFiles::dates(size_t length) const {
  std::set<std::string> found;
  for (const std::string& name : names_in(folder_)) {
    if (name.starts_with(accounts_prefix) && name.size() == accounts_prefix.size() + length)
      found.insert(name.substr(accounts_prefix.size()));
  }
  return found;
}

void AccountFiles::scan(const std::string& date,
                        const std::function<void(const Usage&)>& take) const {
  const std::string text = read_file(path_of(date), largest_accounts_file).value_or("");
  if (text.starts_with(accounts_heading.substr(0, accounts_heading.size() - 2)) &&
      !text.starts_with(accounts_heading))
    throw Error(path_of(date) + " is from a later release",
                "install that release again, or move the file away");
  Usage usage;
  for (size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos; at = end + 1) {
    if (end < at + 2) continue;
    std::string_view line(text.data() + at + 2, end - at - 2);
    MachineUse m;
    UserUse u;
    if (text[at] == 'p') {
      if (usage.end != 0) take(usage);
      usage = {};
      if (!take_numbers(line, usage.start, usage.end, usage.observed)) usage.end = 0;
    } else if (text[at] == 'm' && take_numbers(line, m.unit, m.observed, m.unavailable, m.outages,
                                               m.joules, m.unmetered, m.ipu_seconds)) {
      usage.machines.emplace_hint(usage.machines.end(), line, m);
    } else if (text[at] == 'u' && take_numbers(line, u.ipu_seconds, u.joules)) {
      usage.users.emplace_hint(usage.users.end(), line, u);
    }
  }
  if (usage.end != 0) take(usage);
}

AccountFiles::Records AccountFiles::load(const std::string& date, std::time_t step) const {
  Records records;
  scan(date, [&](const Usage& usage) { records[usage.end / step].add(usage); });
  return records;
}

void AccountFiles::store(const std::string& date, const Records& records) const {
  std::string text(accounts_heading);
  for (const auto& [time, usage] : records) text += text_of_usage(usage);
  write_file_durably(path_of(date), text, 0600);
}

void AccountFiles::add(const Usage& usage) { unsaved_[usage.end / one_hour].add(usage); }

void AccountFiles::save() {
  while (!unsaved_.empty()) {
    const auto& [hour, usage] = *unsaved_.begin();
    const std::string day = day_of(usage.end);
    const bool is_new = !exists(path_of(day));
    Records hours = load(day, one_hour);
    // A day's own file stands for all of that day, and the clock may have gone back to an old one.
    if (const Usage old =
            is_new ? value_or_empty(load(day.substr(0, month_length), one_day), usage.end / one_day)
                   : Usage();
        old.end != 0)
      hours[old.end / one_hour] = old;
    hours[hour].add(usage);
    store(day, hours);
    unsaved_.erase(unsaved_.begin());
    if (is_new) fold_old_days(day);
  }
}

/// The month's record is set, and not added to, so a crash in between counts nothing twice.
void AccountFiles::fold_old_days(const std::string& today) const {
  std::set<std::string> days = dates(day_length);
  days.erase(today);
  for (; days.size() >= days_kept_by_the_hour; days.erase(days.begin())) {
    const std::string month = days.begin()->substr(0, month_length);
    Records records = load(month, one_day);
    for (auto& [day, usage] : load(*days.begin(), one_day)) records[day] = std::move(usage);
    store(month, records);
    remove_file_durably(path_of(*days.begin()));
  }
  for (auto months = dates(month_length); months.size() > months_kept; months.erase(months.begin()))
    remove_file_durably(path_of(*months.begin()));
}

Usage AccountFiles::read(std::time_t since, std::time_t until) const {
  Usage total;
  const auto count = [&](const Usage& usage) {
    const std::time_t start = std::min(usage.start, usage.end - 1);
    const std::time_t overlap = std::min(until, usage.end) - std::max(since, start);
    if (overlap > 0)
      total.add(usage, static_cast<double>(overlap) / static_cast<double>(usage.end - start));
  };
  const auto is_wanted = [&](const std::string& date) {
    // A record may begin on the day before it ends.
    return date >= day_of(since).substr(0, date.size()) && date <= day_of(until + one_hour);
  };
  const std::set<std::string> days = dates(day_length);
  for (const std::string& month : dates(month_length)) {
    if (is_wanted(month))
      scan(month, [&](const Usage& usage) {
        if (!days.contains(day_of(usage.end))) count(usage);
      });
  }
  for (const std::string& day : days) {
    if (is_wanted(day)) scan(day, count);
  }
  for (const auto& [hour, usage] : unsaved_) count(usage);
  return total;
}

api::GetReport::Reply report_of(const Usage& usage, std::time_t since, std::time_t until) {
  const auto hours = [](double seconds) { return seconds / one_hour; };
  const auto kwh = [&](double joules) { return hours(joules) / 1000; };
  api::GetReport::Reply report{.observed_seconds = std::llround(usage.observed),
                               .since = timestamp(since),
                               .until = timestamp(until)};
  report.unobserved_seconds = std::max<int64_t>(0, until - since - report.observed_seconds);
  for (const auto& [key, use] : usage.machines) {
    if (use.observed <= 0) continue;
    report.units.push_back(
        {use.unit, key.starts_with(Usage::unit_key) ? std::nullopt : std::optional(key),
         std::clamp(1 - use.unavailable / use.observed, 0.0, 1.0), std::llround(use.outages),
         use.joules > 0 ? std::optional(kwh(use.joules)) : std::nullopt, hours(use.ipu_seconds),
         std::llround(use.observed), std::llround(use.unmetered)});
  }
  for (const auto& [name, use] : usage.users)
    report.users.push_back({name, hours(use.ipu_seconds), kwh(use.joules)});
  std::ranges::sort(report.units, {}, [](const api::MachineUsage& one) {
    return std::tuple(one.availability, -one.outages, one.unit);
  });
  std::ranges::stable_sort(report.users, std::greater{}, &api::UserUsage::ipu_hours);
  return report;
}

}  // namespace gcipu
