#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/enums.hpp"
#include "common/json_fwd.hpp"

// What a BMC's answers mean. Nothing here trusts their shape.
namespace gcipu {

/// The path of a URL or path from a BMC, or empty if it is unsafe to put in a request. A host in
/// it is dropped, so that a BMC cannot send us, and our password, anywhere else.
std::string local_path(std::string_view reference);

/// The path behind a Redfish link object, or empty.
std::string link_path(const Json& link);

/// Whether the text is printable and has no space.
bool is_token(std::string_view text);

bool is_service_root(const Json& body);
/// The maker of a Redfish service that is not OpenBMC managing a machine. Empty if it may be ours.
std::string foreign_maker_of(const Json& root);
/// Whether this is a refusal by phosphor-rest, the server that OpenBMC had before bmcweb.
bool is_older_servers_refusal(const Json& body);
bool demands_password_change(const Json& body);

/// The machine's own serial among those of its Redfish chassis, which include boards and supplies.
std::string machine_serial(const std::vector<Json>& chassis);

/// Finds the serial in the older REST API's /inventory/enumerate.
std::string inventory_serial(const Json& body);

/// The name and value of each cookie that these Set-Cookie lines give.
std::map<std::string, std::string> cookies_in(const std::string& lines);

/// Reads a power state of either API. One between on and off gives nothing.
std::optional<api::Power> parse_power(std::string_view state);

/// The body of a PATCH that switches the locator of a system or a chassis, or empty if it has none.
std::string locator_request(const Json& resource, bool on);

}  // namespace gcipu
