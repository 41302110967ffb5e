#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/enums.hpp"
#include "common/text/json_fwd.hpp"
#include "daemon/clients/bmc_links.hpp"

// What a BMC's answers mean. Nothing here trusts their shape.
namespace gcipu {

bool is_service_root(const Json& body);
/// The maker of a Redfish service that is not OpenBMC managing a machine. Empty if it may be ours.
std::string foreign_maker_of(const Json& root);
/// Whether this is a refusal by phosphor-rest, the server that OpenBMC had before bmcweb.
bool is_older_servers_refusal(const Json& body);
bool demands_password_change(const Json& body);

// A BMC's chassis and systems include boards and supplies. Among them, null is a page that failed.

/// The machine's own serial among those of its Redfish chassis.
std::string machine_serial(const std::vector<Json>& chassis);
/// The chassis that are likeliest to be the machine itself.
std::vector<Json> machine_chassis(const std::vector<Json>& chassis);
/// Whether the machine's chassis names a maker, and no chassis names ours.
bool has_foreign_chassis(const std::vector<Json>& chassis);

/// The system that stands for the machine, or null if there is none or its page may have failed.
Json machine_system(const std::vector<Json>& systems);
std::string system_serial(const std::vector<Json>& systems);
/// The path that resets a system, or empty.
std::string reset_target(const Json& system);

/// Finds the serial in the older REST API's /inventory/enumerate.
std::string inventory_serial(const Json& body);

/// The name and value of each cookie that these Set-Cookie lines give.
std::map<std::string, std::string> cookies_in(const std::string& lines);

/// Reads a power state of either API. One between on and off gives nothing.
std::optional<api::Power> parse_power(std::string_view state);

/// Whether the locator of a system or a chassis is lit, if it says.
std::optional<bool> locator_of(const Json& resource);
/// The bodies of a PATCH that may switch the locator of a system or a chassis, the best first.
std::vector<std::string> locator_requests(const Json& resource, bool on);

}  // namespace gcipu
