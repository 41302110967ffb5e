#include "common/text/text.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/clients/health_reader.hpp"
#include "daemon/clients/health_replies.hpp"

namespace gcipu {
namespace {

/// Sensors are read every 30 s and are stale after 75, so this is as long as they can wait.
constexpr auto time_for_logs = std::chrono::seconds(35);
/// This leaves the other logs a moment after one that hangs.
constexpr auto time_for_log_page = std::chrono::seconds(30);
constexpr size_t max_log_page_bytes = size_t{4} << 20;
constexpr size_t max_logs = 16;
/// Each of these costs a request.
constexpr size_t max_single_entries = 512;

/// These hold dumps, POST codes, consoles, the BMC's whole journal, and our own logins.
bool holds_no_events(const std::string& service) {
  const std::string name = lower_case(last_segment(service));
  return std::ranges::any_of(
      std::array{"dump", "postcode", "hostlogger", "journal", "audit"},
      [&](const char* word) { return name.find(word) != std::string::npos; });
}

class LogReader {
 public:
  LogReader(BmcClient& client, input::HealthRead& found)
      : client_(client), found_(found), logs_(found.pages.logs) {}

  static Task<> read(BmcClient& client, input::HealthRead& found) {
    LogReader reader(client, found);
    co_await reader.run();
  }

 private:
  Task<> run() {
    client_.take_trouble();
    if (found_.pages.may_lack_logs) co_await find_logs();
    std::string trouble = client_.take_trouble();
    found_.pages.may_lack_logs = !trouble.empty();
    found_.log.emplace();
    for (BmcLogPage& log : logs_) {
      co_await read_log(log);
      const std::string own = client_.take_trouble();
      if (trouble.empty()) trouble = own;
    }
    // Each log comes first in its turn, so that slow ones cannot use up another's time for good.
    if (Clock::now() >= end_ && !logs_.empty())
      std::rotate(logs_.begin(), logs_.begin() + 1, logs_.end());
    found_.log_trouble = trouble;
  }

  Task<> find_logs() {
    // bmcweb always lists an EventLog, even where its entries are only in the older API.
    std::vector<std::string> paths{BmcClient::older_root + std::string("logging/enumerate")};
    const std::vector<std::string> collections{"Systems", "Managers", "Chassis"};
    try {
      for (const std::string& collection : collections) {
        const std::vector<Json> owners = co_await client_.members_of(collection);
        for (const Json& owner : owners) co_await add_logs_of(owner, paths);
      }
    } catch (const HttpTimeout&) {
      client_.complain("it did not answer in time");
    }
    if (!client_.has_trouble())
      std::erase_if(logs_, [&](const BmcLogPage& log) { return !contains(paths, log.path); });
    for (const std::string& path : paths) {
      if (find_by(logs_, &BmcLogPage::path, path) != nullptr) continue;
      if (logs_.size() == max_logs)
        co_return client_.complain(
            fmt::format("it has more than the {} logs that are read", max_logs));
      logs_.push_back({path});
    }
  }

  Task<> add_logs_of(const Json& owner, std::vector<std::string>& paths) {
    const std::vector<Json> services =
        co_await client_.list(link_path(member(owner, "LogServices")));
    for (const Json& listed : services) {
      if (holds_no_events(link_path(listed))) continue;
      Json service = listed;
      if (!service.contains("Entries")) service = co_await client_.get(link_path(listed));
      const std::string entries = link_path(member(service, "Entries"));
      if (!entries.empty()) paths.push_back(entries);
    }
  }

  /// Returns nothing once the time is up.
  std::optional<ReplyLimits> limits_for(const std::string& path) {
    const Duration left = end_ - Clock::now();
    if (left > Duration())
      return ReplyLimits{std::min<Duration>(left, time_for_log_page), max_log_page_bytes};
    client_.complain(fmt::format("its logs are too slow for {} to be read", printable(path)));
    return std::nullopt;
  }

  /// What has come before a failure is kept.
  Task<> read_log(BmcLogPage& log) {
    std::vector<BmcLogEntry> entries;
    try {
      co_await read_entries(log, entries);
    } catch (const HttpTimeout&) {
      client_.complain("it did not answer in time");
    }
    sort_log(entries);
    if (const auto excess = std::ssize(entries) - static_cast<ptrdiff_t>(max_log_entries);
        excess > 0) {
      entries.erase(entries.begin(), entries.begin() + excess);
      client_.complain(fmt::format("{} has more entries than the newest {}, which are copied",
                                   printable(log.path), max_log_entries));
    }
    log.has_had_entries = log.has_had_entries || !entries.empty();
    append(*found_.log, entries);
  }

  Task<> read_entries(const BmcLogPage& log, std::vector<BmcLogEntry>& entries) {
    std::vector<std::string> links;
    BmcClient::Pager pager(client_, log.path);
    while (pager.has_more() && entries.size() + links.size() < 16 * max_log_entries) {
      const auto limits = limits_for(log.path);
      if (!limits) co_return;
      const Json page = co_await pager.next(*limits);
      if (page.is_null() && log.has_had_entries)
        client_.complain(fmt::format("{} has gone", printable(log.path)));
      append(entries, log_entries_in(page));
      append(links, log_entry_links_in(page));
    }
    if (links.size() > max_single_entries) {
      client_.complain(fmt::format("{} has more than the {} entries that are asked for one by one",
                                   printable(log.path), max_single_entries));
      links.erase(links.begin(), links.end() - max_single_entries);
    }
    // The newest are asked for first, in case the time runs out.
    const auto first = std::ssize(entries);
    for (; !links.empty(); links.pop_back()) {
      const auto limits = limits_for(log.path);
      if (!limits) co_return;
      const Json entry = co_await client_.get(links.back(), *limits);
      const auto one = log_entries_in(Json{{"Members", Json::array({entry})}});
      entries.insert(entries.begin() + first, one.begin(), one.end());
    }
  }

  BmcClient& client_;
  input::HealthRead& found_;
  std::vector<BmcLogPage>& logs_;
  Time end_ = Clock::now() + time_for_logs;
};

}  // namespace

Task<> read_bmc_logs(BmcClient& client, input::HealthRead& found) {
  return LogReader::read(client, found);
}

}  // namespace gcipu
