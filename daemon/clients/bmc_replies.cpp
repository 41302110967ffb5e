#include "daemon/clients/bmc_replies.hpp"

#include <algorithm>
#include <array>

#include "common/containers.hpp"
#include "common/json.hpp"
#include "common/serial.hpp"
#include "common/text.hpp"

namespace gcipu {

bool is_token(std::string_view text) {
  constexpr size_t longest = 1024;
  return !text.empty() && text.size() <= longest &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string local_path(std::string_view reference) {
  for (const std::string_view start : {"https://", "http://", "//"}) {
    if (!reference.starts_with(start)) continue;
    reference.remove_prefix(std::min(reference.find('/', start.size()), reference.size()));
    break;
  }
  reference = reference.substr(0, reference.find('#'));
  return reference.starts_with('/') && is_token(reference) ? std::string(reference) : std::string();
}

std::string link_path(const Json& link) { return local_path(string_member(link, "@odata.id")); }

bool is_service_root(const Json& body) {
  return member(body, "RedfishVersion").is_string() || link_path(body).starts_with("/redfish/v1");
}

std::string foreign_maker_of(const Json& root) {
  const auto is_ours = [](const std::string& maker) {
    const std::string name = lower_case(maker);
    return name.find("openbmc") != std::string::npos || name.find("graphcore") != std::string::npos;
  };
  std::vector<std::string> makers;
  if (const std::string vendor = string_member(root, "Vendor"); !vendor.empty())
    makers.push_back(vendor);
  // Before Redfish had Vendor, a maker showed in the name of its extensions.
  if (const Json& oem = member(root, "Oem"); oem.is_object()) {
    for (auto it = oem.begin(); it != oem.end(); ++it) {
      if (!it.key().starts_with('@')) makers.push_back(it.key());
    }
  }
  if (!makers.empty() && std::ranges::none_of(makers, is_ours))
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
  constexpr std::array<std::string_view, 4> part_types{"Card", "Component", "Expansion", "Module"};
  std::string best;
  int best_score = -1;
  for (const Json& one : chassis) {
    const std::string serial = real_serial(string_member(one, "SerialNumber"));
    const bool is_part = contains(part_types, string_member(one, "ChassisType"));
    const bool known_form = looks_like_serial(serial);
    if (serial.empty() || (is_part && !known_form)) continue;
    // Older OpenBMC calls every board a rack-mounted chassis, so the type cannot decide alone.
    const int score = (is_part ? 0 : 8) +
                      (lower_case(string_member(one, "Id")) == "chassis" ? 4 : 0) +
                      (known_form ? 2 : 0) + (serial.find('.') == std::string::npos ? 1 : 0);
    if (score > best_score) {
      best = serial;
      best_score = score;
    }
  }
  return best;
}

std::string inventory_serial(const Json& body) {
  const Json& objects = member(body, "data");
  if (!objects.is_object()) return {};
  for (const std::string_view name : {"/chassis", "/system", "/motherboard"}) {
    for (auto it = objects.begin(); it != objects.end(); ++it) {
      std::string serial = real_serial(string_member(*it, "SerialNumber"));
      if (it.key().ends_with(name) && !serial.empty()) return serial;
    }
  }
  return {};
}

std::optional<api::Power> parse_power(std::string_view state) {
  return parse_enum<api::Power>(lower_case(state.substr(state.rfind('.') + 1)));
}

std::string locator_request(const Json& resource, bool on) {
  if (member(resource, "LocationIndicatorActive").is_boolean())
    return to_text({{"LocationIndicatorActive", on}});
  // Redfish deprecated this one in 2020.
  if (member(resource, "IndicatorLED").is_string())
    return to_text({{"IndicatorLED", on ? "Blinking" : "Off"}});
  return {};
}

}  // namespace gcipu
