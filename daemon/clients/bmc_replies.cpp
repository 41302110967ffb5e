#include "daemon/clients/bmc_replies.hpp"

#include <algorithm>
#include <array>

#include "common/base/containers.hpp"
#include "common/text/json.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

bool is_our_maker(const std::string& maker) {
  const std::string name = lower_case(maker);
  return name.find("openbmc") != std::string::npos || name.find("graphcore") != std::string::npos;
}

std::string serial_in(const Json& resource) {
  return real_serial(string_member(resource, "SerialNumber"));
}

bool is_part(const Json& chassis) {
  constexpr std::array<std::string_view, 4> part_types{"Card", "Component", "Expansion", "Module"};
  return contains(part_types, string_member(chassis, "ChassisType"));
}

/// Older OpenBMC calls every board a rack-mounted chassis, so the type cannot decide alone.
int chassis_rank(const Json& chassis) {
  const std::string serial = serial_in(chassis);
  return (is_part(chassis) ? 0 : 8) +
         (lower_case(string_member(chassis, "Id")) == "chassis" ? 4 : 0) +
         (looks_like_serial(serial) ? 2 : 0) + (serial.find('.') == std::string::npos ? 1 : 0);
}

/// OpenBMC calls the machine "system".
bool is_named_as_machine(const Json& system) {
  return lower_case(string_member(system, "Id")) == "system" ||
         looks_like_serial(serial_in(system));
}

/// A hypervisor or a network card can be reset too, and is not the machine.
int system_rank(const Json& system) {
  constexpr std::array guests{"Virtual", "OS", "VirtuallyPartitioned", "DPU"};
  if (!system.is_object() || contains(guests, string_member(system, "SystemType"))) return 0;
  return 1 + (lower_case(string_member(system, "Id")) == "system" ? 4 : 0) +
         (reset_target(system).empty() ? 0 : 8) + (looks_like_serial(serial_in(system)) ? 2 : 0) +
         (system.contains("PowerState") ? 1 : 0);
}

}  // namespace

bool is_service_root(const Json& body) {
  return member(body, "RedfishVersion").is_string() || link_path(body).starts_with("/redfish/v1");
}

std::string foreign_maker_of(const Json& root) {
  std::vector<std::string> makers;
  if (const std::string vendor = string_member(root, "Vendor"); !vendor.empty())
    makers.push_back(vendor);
  // Before Redfish had Vendor, a maker showed in the name of its extensions.
  for (const auto& [key, extension] : entries_of(member(root, "Oem"))) {
    if (!key.starts_with('@')) makers.push_back(key);
  }
  if (!makers.empty() && std::ranges::none_of(makers, is_our_maker))
    return printable(makers.front(), 64);
  return member(root, "PowerEquipment").is_null() ? "" : "a maker of power equipment";
}

bool is_older_servers_refusal(const Json& body) {
  return member(body, "status") == "error" &&
         member(member(body, "data"), "description").is_string();
}

std::map<std::string, std::string> cookies_in(const std::string& lines) {
  std::map<std::string, std::string> cookies;
  for (const std::string& line : split(lines, '\n')) {
    const std::string cookie(trim(split(line, ';').front()));
    const size_t sign = cookie.find('=');
    if (is_token(cookie) && sign != std::string::npos)
      cookies[cookie.substr(0, sign)] = cookie.substr(sign + 1);
  }
  return cookies;
}

bool demands_password_change(const Json& body) {
  const auto says_so = [](const Json& holder) {
    const Json& messages = member(holder, "@Message.ExtendedInfo");
    return std::any_of(messages.begin(), messages.end(), [](const Json& message) {
      return string_member(message, "MessageId").ends_with("PasswordChangeRequired");
    });
  };
  return says_so(body) || says_so(member(body, "error"));
}

std::string machine_serial(const std::vector<Json>& chassis) {
  const Json* best = nullptr;
  for (const Json& one : chassis) {
    const std::string serial = serial_in(one);
    if (serial.empty() || (is_part(one) && !looks_like_serial(serial))) continue;
    if (best == nullptr || chassis_rank(one) > chassis_rank(*best)) best = &one;
  }
  return best != nullptr ? serial_in(*best) : std::string();
}

std::vector<Json> machine_chassis(const std::vector<Json>& chassis) {
  const auto boxes =
      filtered(chassis, [](const Json& one) { return one.is_object() && !is_part(one); });
  int best = 0;
  for (const Json& one : boxes) best = std::max(best, chassis_rank(one));
  return filtered(boxes, [&](const Json& one) { return chassis_rank(one) == best; });
}

bool has_foreign_chassis(const std::vector<Json>& chassis) {
  const auto maker = [](const Json& one) {
    return lower_case(trim(string_member(one, "Manufacturer")));
  };
  constexpr std::array placeholders{"", "n/a", "none", "unknown", "to be filled by o.e.m."};
  return std::ranges::none_of(chassis, is_our_maker, maker) &&
         std::ranges::any_of(machine_chassis(chassis),
                             [&](const Json& one) { return !contains(placeholders, maker(one)); });
}

Json machine_system(const std::vector<Json>& systems) {
  const auto best = std::ranges::max_element(systems, {}, system_rank);
  if (best == systems.end() || system_rank(*best) == 0) return nullptr;
  const bool is_sure =
      !contains(systems, Json()) || (is_named_as_machine(*best) && !reset_target(*best).empty());
  return is_sure ? *best : Json();
}

std::string system_serial(const std::vector<Json>& systems) {
  std::string own = serial_in(machine_system(systems));
  if (!own.empty()) return own;
  // A board's serial names its machine too, if it has the known form.
  const Json* board =
      find_where(systems, [](const Json& one) { return looks_like_serial(serial_in(one)); });
  return board != nullptr ? serial_in(*board) : own;
}

std::string reset_target(const Json& system) {
  const Json& reset = member(member(system, "Actions"), "#ComputerSystem.Reset");
  return local_path(string_member(reset, "target"));
}

std::string inventory_serial(const Json& body) {
  for (const std::string_view name : {"/chassis", "/system", "/motherboard"}) {
    for (const auto& [path, object] : entries_of(member(body, "data"))) {
      if (path.ends_with(name) && !serial_in(object).empty()) return serial_in(object);
    }
  }
  return {};
}

std::optional<api::Power> parse_power(std::string_view state) {
  return parse_enum<api::Power>(lower_case(state.substr(state.rfind('.') + 1)));
}

std::optional<bool> locator_of(const Json& resource) {
  if (const Json& active = member(resource, "LocationIndicatorActive"); active.is_boolean())
    return active.get<bool>();
  const std::string light = string_member(resource, "IndicatorLED");
  return contains(std::array{"Off", "Lit", "Blinking"}, light) ? std::optional(light != "Off")
                                                               : std::nullopt;
}

std::vector<std::string> locator_requests(const Json& resource, bool on) {
  std::vector<std::string> bodies;
  if (resource.contains("LocationIndicatorActive"))
    bodies.push_back(to_text({{"LocationIndicatorActive", on}}));
  // Redfish deprecated this one in 2020. Not every light can blink.
  if (resource.contains("IndicatorLED")) {
    bodies.push_back(to_text({{"IndicatorLED", on ? "Blinking" : "Off"}}));
    if (on) bodies.push_back(to_text({{"IndicatorLED", "Lit"}}));
  }
  return bodies;
}

}  // namespace gcipu
