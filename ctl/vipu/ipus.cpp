#include "ctl/vipu/ipus.hpp"

#include "common/files/peek.hpp"
#include "ctl/vipu/clusters.hpp"

namespace gcipu {
namespace {

std::optional<std::string> attribute(const Row& attributes, const char* key) {
  const std::string value = value_or_empty(attributes, key);
  if (contains(std::array{"", "n/a", "-", "unknown"}, lower_case(value))) return std::nullopt;
  return printable(value, 100).substr(0, 100);
}

/// Reads a value such as "39.2 C" or "99.96%".
std::optional<double> measure(const Row& attributes, const char* key) {
  const std::string text = attribute(attributes, key).value_or("");
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return end != text.c_str() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// An IPU that does not give its index has its place among those of its machine.
class IpuList {
 public:
  void add(std::optional<int> unit, const Row& attributes) {
    constexpr int most_in_a_host = 256;
    api::Ipu ipu{unit, counts_[unit]++};
    const auto on_board = parse_integer(attribute(attributes, "board ipu index").value_or(""));
    if (unit && on_board && *on_board >= 0 && std::cmp_less(*on_board, ipus_per_machine))
      ipu.index = static_cast<int>(*on_board);
    if (ipu.index >= (unit ? static_cast<int>(ipus_per_machine) : most_in_a_host)) return;
    if (const auto state = attribute(attributes, "ipu error state")) {
      ipu.state = lower_case(*state) == "no errors" ? api::IpuState::ok : api::IpuState::error;
      if (ipu.state == api::IpuState::error) ipu.error = state;
    }
    ipu.partition = attribute(attributes, "ipuof partition id");
    ipu.user = attribute(attributes, "user name");
    ipu.utilisation = measure(attributes, "ipu utilisation");
    ipu.temperature = measure(attributes, "average die temp");
    ipu.corrected_errors =
        parse_integer(attribute(attributes, "link correctable error count").value_or(""));
    api::Ipu* same = find_where(
        ipus, [&](const api::Ipu& one) { return one.unit == unit && one.index == ipu.index; });
    if (same == nullptr) return ipus.push_back(std::move(ipu));
    // If the indexes are not as we take them to be, a good reading must not hide an error.
    if (ipu.state > same->state) *same = std::move(ipu);
  }

  std::vector<api::Ipu> ipus;

 private:
  std::map<std::optional<int>, int> counts_;
};

}  // namespace

std::vector<api::Ipu> ipus_in_table(std::string_view text, const api::Status& status,
                                    const std::vector<Agent>& agents) {
  std::map<std::string, int> units;
  for (const api::Unit& unit : status.units) {
    if (const Agent* agent = agent_of(unit, agents)) units[agent->name] = unit.unit;
  }
  // The first two cells are empty after an IPU's first row.
  std::vector<std::pair<std::pair<std::string, std::string>, Row>> found;
  std::pair<std::string, std::string> place;
  for (Row row :
       read_table(text, {"agent", "ipu", "attribute", "value"}).value_or(std::vector<Row>())) {
    if (!row["agent"].empty()) place.first = row["agent"];
    if (!row["ipu"].empty()) place.second = row["ipu"];
    if (found.empty() || found.back().first != place) found.emplace_back(place, Row());
    if (const auto number = parse_integer(place.second))
      found.back().second.emplace("board ipu index",
                                  std::to_string(*number % int64_t{ipus_per_machine}));
    found.back().second.emplace(lower_case(row["attribute"]), row["value"]);
  }
  IpuList list;
  for (const auto& [its_place, attributes] : found) {
    if (units.contains(its_place.first)) list.add(units.at(its_place.first), attributes);
  }
  return list.ipus;
}

std::vector<api::Ipu> ipus_in_inventory(std::string_view text, const api::Status& status) {
  std::vector<Row> devices(1);
  for (const std::string& line : lines_of(text)) {
    const size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string key = lower_case(trim(line.substr(0, colon)));
    if (devices.back().contains(key)) devices.emplace_back();
    devices.back()[key] = trim(line.substr(colon + 1));
  }
  IpuList list;
  // The tools list groups of IPUs as devices too, and those have no board.
  for (const Row& attributes :
       filtered(devices, [](const Row& row) { return row.contains("board ipu index"); })) {
    const auto host = attribute(attributes, "ipuof host");
    const auto is_its = [&](const api::Unit& unit) {
      return unit.rnic.is_at(Ipv4::parse(host.value_or("")));
    };
    const api::Unit* unit = find_where(status.units, is_its);
    if (!host) list.add(std::nullopt, attributes);
    if (unit != nullptr) list.add(unit->unit, attributes);
  }
  return list.ipus;
}

void read_ipus(const Rack& rack, bool asks_controller) {
  constexpr auto limit = std::chrono::seconds(15);
  const api::Status& status = rack.status();
  std::vector<api::Ipu> ipus;
  if (asks_controller) {
    Gateway controller = reach_controller(rack);
    if (const Finished answer = controller.attempt("list_ipus", {}, limit).finished;
        answer.succeeded())
      ipus = ipus_in_table(answer.out, status, controller.agents());
  }
  const bool has_health = std::ranges::any_of(
      ipus, [](const api::Ipu& ipu) { return ipu.state != api::IpuState::unknown; });
  if (!has_health || !status.cards.empty()) {
    const Finished answer = rack.this_host().run(from_profile("list_host_ipus"), limit);
    append(ipus, filtered(ipus_in_inventory(answer.succeeded() ? answer.out : "", status),
                          [&](const api::Ipu& ipu) { return !ipu.unit || !has_health; }));
  }
  // A request to the daemon may have 64 KiB.
  for (const auto& batch : in_batches(ipus, 64)) rack.daemon().call(api::RecordIpus{batch});
}

}  // namespace gcipu
