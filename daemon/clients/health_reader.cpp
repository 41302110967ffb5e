#include "daemon/clients/health_reader.hpp"

#include "common/text.hpp"
#include "daemon/clients/bmc_replies.hpp"
#include "daemon/clients/health_replies.hpp"

namespace gcipu {
namespace {

constexpr const char* older_sensors = "sensors/enumerate";
constexpr int max_log_pages = 32;

/// DSP0266 section 7.3.2. The result is empty if the service cannot expand.
std::string expansion_of(const Json& root) {
  const Json& query = member(member(root, "ProtocolFeaturesSupported"), "ExpandQuery");
  const std::string levels = member(query, "Levels") == true ? "($levels=1)" : "";
  if (member(query, "NoLinks") == true) return "?$expand=." + levels;
  return member(query, "ExpandAll") == true ? "?$expand=*" + levels : "";
}

/// The other services hold dumps, POST codes and the BMC's whole journal.
bool is_event_log(const std::string& path) {
  const std::string name = lower_case(split(path, '/').back());
  return name == "eventlog" || name == "sel" || name == "log" || name == "log1";
}

bool is_among(const std::vector<SensorReading>& known, const std::string& path) {
  return std::ranges::any_of(known, [&](const SensorReading& one) {
    return path.ends_with("/" + one.name) || path.ends_with("_" + one.name);
  });
}

}  // namespace

Task<input::HealthRead> HealthReader::read(std::optional<Power> power) {
  found_ = {plan_.pages, power};
  found_.pages.system = client_.system_path();
  client_.take_trouble();
  bool has_sensors = false;
  try {
    // The log is looked for first, since a session of the older API may end that of Redfish.
    if (plan_.find_pages) found_.pages.log = co_await find_log();
    if (plan_.read_log && !found_.pages.log.empty()) co_await read_log();
    client_.take_trouble();
    if (plan_.find_pages) co_await find_sensors();
    if (!plan_.find_pages) co_await read_known_sensors();
    found_.trouble = client_.take_trouble();
    has_sensors = true;
    if (plan_.read_log && found_.pages.log.empty()) co_await read_log();
  } catch (const HttpTimeout& timeout) {
    if (!has_sensors) found_.trouble = timeout.what();
  }
  make_names_unique(found_.sensors);
  co_return found_;
}

Task<Json> HealthReader::get_older(std::string path) {
  if (found_.pages.older_api_refuses) co_return Json();
  try {
    co_return co_await client_.get_older(path);
  } catch (const LoginRefused&) {
    // Redfish has just taken this password, so the password is not what is wrong.
    if (found_.pages.system.empty()) throw;
    found_.pages.older_api_refuses = true;
  }
  co_return Json();
}

Task<> HealthReader::try_page(std::string path, Readings& known, std::vector<std::string>& pages) {
  const Json page = co_await client_.get(path);
  // A page that has failed is kept, since it may have sensors once it works.
  const bool has_failed = page.is_null() && !path.empty() && client_.has_trouble();
  if (add_new_sensors(known, sensors_in(page)) || has_failed) pages.push_back(path);
}

Task<> HealthReader::find_sensors() {
  const std::string expansion = expansion_of(client_.root());
  const std::vector<Json> all_chassis = co_await client_.members_of("Chassis");
  std::vector<std::vector<std::string>> pages;
  std::vector<std::string> unexpanded;
  for (const Json& chassis : all_chassis) {
    Readings known;
    std::vector<std::string>& own = pages.emplace_back();
    const std::string collection = link_path(member(chassis, "Sensors"));
    if (!collection.empty() && !expansion.empty()) {
      co_await try_page(collection + expansion, known, own);
      // Some services offer to expand, and then refuse.
      if (known.empty()) own.clear();
      if (known.empty()) client_.take_trouble();
    }
    if (!collection.empty() && known.empty()) unexpanded.push_back(collection);
    co_await try_page(link_path(member(chassis, "Thermal")), known, own);
    co_await try_page(link_path(member(chassis, "Power")), known, own);
    append(found_.sensors, known);
  }

  std::vector<std::string> members;
  for (const std::string& collection : unexpanded) {
    const Json list = co_await client_.get(collection);
    for (const Json& link : member(list, "Members")) {
      if (members.size() < max_sensors && !is_among(found_.sensors, link_path(link)))
        members.push_back(link_path(link));
    }
  }
  // One request to the older API is better than one for each member.
  found_.pages.has_older_sensors = false;
  if (found_.sensors.empty() || !members.empty()) {
    const Json older = co_await get_older(older_sensors);
    found_.pages.has_older_sensors = add_new_sensors(found_.sensors, sensors_in(older));
  }
  Readings singles;
  std::vector<std::string>& single_pages = pages.emplace_back();
  for (const std::string& path : members) {
    if (!is_among(found_.sensors, path)) co_await try_page(path, singles, single_pages);
  }
  append(found_.sensors, singles);
  found_.pages.sensors = pages;
}

Task<> HealthReader::read_known_sensors() {
  for (const std::vector<std::string>& chassis : plan_.pages.sensors) {
    Readings known;
    for (const std::string& path : chassis) {
      const Json page = co_await client_.get(path);
      add_new_sensors(known, sensors_in(page));
    }
    append(found_.sensors, known);
  }
  if (!plan_.pages.has_older_sensors) co_return;
  const Json older = co_await get_older(older_sensors);
  add_new_sensors(found_.sensors, sensors_in(older));
}

Task<std::string> HealthReader::find_log() {
  const std::vector<std::string> collections{"Systems", "Managers"};
  for (const std::string& collection : collections) {
    const std::vector<Json> owners = co_await client_.members_of(collection);
    for (const Json& owner : owners) {
      const Json services = co_await client_.get(link_path(member(owner, "LogServices")));
      const Json* link = find_where(member(services, "Members"),
                                    [](const Json& one) { return is_event_log(link_path(one)); });
      if (link == nullptr) continue;
      const Json service = co_await client_.get(link_path(*link));
      std::string entries = link_path(member(service, "Entries"));
      if (!entries.empty()) co_return entries;
    }
  }
  // A failure must not move us to the other API, whose entries would all look new.
  co_return client_.has_trouble() ? plan_.pages.log : std::string();
}

Task<> HealthReader::read_log() {
  client_.take_trouble();
  std::vector<BmcLogEntry> entries;
  std::string path = found_.pages.log;
  if (path.empty()) {
    const Json older = co_await get_older("logging/enumerate");
    entries = log_entries_in(older);
  }
  for (int pages = 0; pages < max_log_pages && !path.empty(); ++pages) {
    const Json page = co_await client_.get(path);
    if (page.is_null()) co_return;
    append(entries, log_entries_in(page));
    path = local_path(string_member(page, "Members@odata.nextLink"));
  }
  if (client_.has_trouble()) co_return;
  sort_log(entries);
  const auto excess = std::ssize(entries) - static_cast<ptrdiff_t>(max_log_entries);
  if (excess > 0) entries.erase(entries.begin(), entries.begin() + excess);
  found_.log = entries;
}

}  // namespace gcipu
