#include "ctl/vipu/partition_file.hpp"

#include <set>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/status.hpp"

namespace gcipu {

Json devices_in(const std::string& file) {
  const Json parsed = parse_json(file).value_or(Json());
  Json devices = Json::array();
  for (const Json& device : member(parsed, "devices"))
    devices.push_back(Json::array({member(device, "ip"), member(device, "device_id")}));
  return devices;
}

PartitionFile check_partition_file(std::string_view text, const api::Status& status) {
  const Json file = parse_json(text).value_or(Json());
  const Json& devices = member(file, "devices");
  if (!devices.is_array() || devices.empty()) return {0, "is not JSON with a list of devices"};
  std::map<std::string, std::set<std::string>> ipus_by_rnic;
  for (const api::Unit& unit : status.units) {
    if (!is_disabled(unit) && unit.rnic.address) ipus_by_rnic[unit.rnic.address->str()];
  }
  for (const Json& device : devices) {
    const std::string address = string_member(device, "ip");
    auto* ipus = find_value(ipus_by_rnic, address);
    if (ipus == nullptr)
      return {0, fmt::format("names \"{}\", which is no unit's RNIC", printable(address))};
    if (!ipus->insert(to_text(member(device, "device_id"))).second ||
        ipus->size() > ipus_per_machine) {
      return {0, "repeats an IPU, or has too many, at " + address};
    }
  }
  return {devices.size(), ""};
}

}  // namespace gcipu
