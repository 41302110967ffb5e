#include "common/text/text.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/clients/health_reader.hpp"
#include "daemon/clients/health_replies.hpp"

namespace gcipu {
namespace {

using SensorList = std::vector<SensorReading>;
using ChassisPages = std::vector<std::string>;

/// Each of these costs a request.
constexpr size_t max_single_sensors = 2 * max_sensors;

/// DSP0266 section 7.3.2. The result is empty if the service cannot expand.
std::string expansion_of(const Json& root) {
  const Json& query = member(member(root, "ProtocolFeaturesSupported"), "ExpandQuery");
  const std::string levels = member(query, "Levels") == true ? "($levels=1)" : "";
  if (member(query, "NoLinks") == true) return "?$expand=." + levels;
  return member(query, "ExpandAll") == true ? "?$expand=*" + levels : "";
}

bool is_expanded(const Json& listed) {
  return listed.contains("Reading") || listed.contains("Status");
}

class SensorReader {
 public:
  SensorReader(BmcClient& client, input::HealthRead& found)
      : client_(client), found_(found), pages_(found.pages) {}

  static Task<> read(BmcClient& client, input::HealthRead& found) {
    SensorReader reader(client, found);
    co_await reader.run();
  }

 private:
  Task<> run() {
    const bool is_finding = pages_.may_lack_sensors;
    client_.take_trouble();
    if (is_finding || pages_.has_older_sensors) {
      const Json page =
          co_await client_.get(BmcClient::older_root + std::string("sensors/enumerate"));
      older_ = sensors_in(page);
    }
    const std::string older_trouble = client_.take_trouble();

    const std::vector<ChassisPages> before = pages_.sensors;
    if (is_finding) co_await find_pages();
    for (ChassisPages& chassis : pages_.sensors) co_await read_chassis(chassis, before);
    found_.trouble = client_.take_trouble();

    const bool does_without_older =
        client_.older_api == OlderApi::refuses && !found_.sensors.empty();
    if (found_.trouble.empty() && !does_without_older) found_.trouble = older_trouble;
    add_older_sensors();
    // An older API that shows nothing for a moment must not be forgotten.
    pages_.has_older_sensors = uses_older_ || (pages_.has_older_sensors && older_.empty());
    pages_.may_lack_sensors = !found_.trouble.empty();
    if (found_.trouble.empty() && found_.sensors.size() > max_sensors) {
      found_.trouble = fmt::format(
          "it has more than the {} sensors that are shown, and the faulty ones come first",
          max_sensors);
    }
    make_names_unique(found_.sensors);
  }

  Task<> find_pages() {
    std::vector<ChassisPages> pages;
    try {
      const std::vector<Json> all_chassis = co_await client_.members_of("Chassis");
      for (const Json& chassis : all_chassis) {
        ChassisPages own = co_await pages_of(chassis);
        std::erase(own, "");
        pages.push_back(own);
      }
    } catch (const HttpTimeout&) {
      is_stuck_ = true;
    }
    // The pages that are known may still work while the way to them does not.
    const auto count = [](const std::vector<ChassisPages>& all) {
      size_t sum = 0;
      for (const ChassisPages& own : all) sum += own.size();
      return sum;
    };
    if (!client_.has_trouble() || count(pages) >= count(pages_.sensors)) pages_.sensors = pages;
  }

  /// The pages that give many sensors at once come first, so that few are left to ask for singly.
  Task<ChassisPages> pages_of(const Json& chassis) {
    const std::string thermal = link_path(member(chassis, "Thermal"));
    const std::string power = link_path(member(chassis, "Power"));
    const std::string collection = link_path(member(chassis, "Sensors"));
    const std::string expanded = co_await expanded_form(collection);
    ChassisPages own{expanded, thermal, power, expanded.empty() ? collection : ""};
    // Redfish has replaced Thermal and Power by these.
    if (thermal.empty()) {
      const Json subsystem = co_await client_.get(link_path(member(chassis, "ThermalSubsystem")));
      own.push_back(link_path(member(subsystem, "ThermalMetrics")));
      own.push_back(link_path(member(subsystem, "Fans")));
    }
    if (power.empty()) {
      const Json subsystem = co_await client_.get(link_path(member(chassis, "PowerSubsystem")));
      own.push_back(link_path(member(subsystem, "PowerSupplies")));
    }
    co_return own;
  }

  /// Some services offer to expand, and then refuse or fail to.
  Task<std::string> expanded_form(std::string collection) {
    const std::string expansion = expansion_of(client_.root());
    if (collection.empty() || expansion.empty()) co_return "";
    const std::string earlier = client_.take_trouble();
    const std::string path = collection + expansion;
    const Json page = co_await client_.get(path);
    client_.take_trouble();
    client_.complain(earlier);
    co_return find_where(member(page, "Members"), is_expanded) != nullptr ? path : std::string();
  }

  Task<> read_chassis(ChassisPages& own, const std::vector<ChassisPages>& before) {
    SensorList known;
    ChassisPages useful;
    for (const std::string& path : own) {
      SensorList more;
      try {
        if (!is_stuck_) co_await read_page(path, known, more);
      } catch (const HttpTimeout&) {
        is_stuck_ = true;
      }
      const bool was_useful = std::ranges::any_of(
          before, [&](const ChassisPages& earlier) { return contains(earlier, path); });
      if (!more.empty() || was_useful || client_.has_trouble()) useful.push_back(path);
      add_new_sensors(known, more);
    }
    own = useful;
    if (found_.sensors.size() < max_sensors_read) append(found_.sensors, known);
  }

  Task<> read_page(std::string path, const SensorList& known, SensorList& more) {
    BmcClient::Pager pager(client_, std::move(path));
    while (pager.has_more() && more.size() < max_sensors_read) {
      const Json page = co_await pager.next();
      if (!page.contains("Members")) append(more, sensors_in(page));
      for (const Json& listed : member(page, "Members")) {
        if (more.size() < max_sensors_read) co_await read_member(listed, known, more);
      }
    }
  }

  Task<> read_member(Json item, const SensorList& known, SensorList& more) {
    if (!is_expanded(item)) {
      const std::string path = link_path(item);
      if (const SensorReading* same = sensor_at(path, known)) co_return more.push_back(*same);
      // One request to the older API is better than one for each member.
      if (const SensorReading* same = sensor_at(path, older_);
          same != nullptr && taken_.insert(same).second) {
        uses_older_ = true;
        co_return more.push_back(*same);
      }
      if (++singles_ > max_single_sensors) {
        co_return client_.complain(fmt::format(
            "it has more than the {} sensors that are asked for one by one", max_single_sensors));
      }
      item = co_await client_.get_member(item);
    }
    // A power supply keeps its readings on a page of their own.
    if (const std::string metrics = link_path(member(item, "Metrics")); !metrics.empty()) {
      Json page = co_await client_.get(metrics);
      item["Metrics"] = std::move(page);
    }
    append(more, sensors_in(item));
  }

  /// bmcweb lists only the sensors that belong to a chassis, and the older API lists them all.
  void add_older_sensors() {
    std::set<std::string>& listed = pages_.redfish_sensors;
    if (listed.size() > max_sensors_read) listed.clear();
    for (const SensorReading& reading : found_.sensors) listed.insert(sensor_key(reading));
    for (const SensorReading& reading : older_) {
      if (listed.contains(sensor_key(reading))) continue;
      found_.sensors.push_back(reading);
      uses_older_ = true;
    }
  }

  BmcClient& client_;
  input::HealthRead& found_;
  BmcPages& pages_;
  SensorList older_;
  /// Those of `older_` that stand for a member. A namesake in a second chassis is another sensor.
  std::set<const SensorReading*> taken_;
  bool uses_older_ = false;
  size_t singles_ = 0;
  bool is_stuck_ = false;
};

}  // namespace

Task<> read_bmc_sensors(BmcClient& client, input::HealthRead& found) {
  return SensorReader::read(client, found);
}

}  // namespace gcipu
