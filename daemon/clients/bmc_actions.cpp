// How a BmcClient reads a machine's serial and power, and changes its power, locator and password.
#include "common/base/containers.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "daemon/clients/bmc_client.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/clients/bmc_replies.hpp"

namespace gcipu {
namespace {

constexpr const char* older_power_state = "state/chassis0/attr/CurrentPowerState";

std::string first_text(const std::vector<Json>& resources, std::string_view key) {
  for (const Json& resource : resources) {
    if (std::string text = string_member(resource, key); !text.empty()) return text;
  }
  return {};
}

bool wants_tag(const HttpResponse& response) {
  return response.status == 428 || response.status == 412;
}

/// Other managers are those of cards and supplies.
bool is_the_bmc(const Json& manager) {
  return member(manager, "ManagerType") == "BMC" || member(manager, "Id") == "bmc";
}

/// A serial of a machine's form beats an earlier one of another form, which may be a part's.
void offer_serial(input::InventoryRead& found, const std::string& serial, const char* source) {
  if (!found.serial.empty() && !looks_like_serial(serial)) return;
  found.serial = serial;
  found.serial_source = source;
}

}  // namespace

/// Returns null where the older API is switched off, as it is in later OpenBMC.
Task<Json> BmcClient::get_older(std::string path) { return get(older_root + std::move(path)); }

Task<Json> BmcClient::find_system() {
  const std::vector<Json> systems = co_await members_of("Systems");
  co_return machine_system(systems);
}

Task<input::InventoryRead> BmcClient::read_inventory() {
  input::InventoryRead found;
  std::vector<Json> managers = co_await members_of("Managers");
  std::stable_partition(managers.begin(), managers.end(), is_the_bmc);
  found.firmware = printable(trim(first_text(managers, "FirmwareVersion")), 64);
  found.clock = parse_timestamp(first_text(managers, "DateTime"));

  // The firmware's version can be done without.
  trouble_.clear();
  const std::vector<Json> chassis = co_await members_of("Chassis");
  const std::string serial = machine_serial(chassis);
  // With the machine's own page missing, the best of the rest may be a power supply's.
  if (trouble_.empty() || looks_like_serial(serial))
    offer_serial(found, serial, "the Redfish chassis");
  if (looks_like_serial(found.serial)) co_return found;
  found.has_foreign_chassis = trouble_.empty() && has_foreign_chassis(chassis);

  const std::vector<Json> systems = co_await members_of("Systems");
  offer_serial(found, system_serial(systems), "the Redfish system");
  if (looks_like_serial(found.serial)) co_return found;

  const Json inventory = co_await get_older("inventory/enumerate");
  offer_serial(found, inventory_serial(inventory), "the older REST inventory");
  found.trouble = trouble_;
  co_return found;
}

/// The state comes from whatever set_power() switches: a system that can be reset, or else the
/// older API's chassis.
Task<std::optional<Power>> BmcClient::read_power() {
  Json system = std::exchange(system_, Json());
  if (system.is_null()) system = co_await get(system_path);
  if (reset_target(system).empty()) {
    system = co_await find_system();
    system_path = reset_target(system).empty() ? "" : link_path(system);
  }
  locator_lit = locator_of(system);
  std::string state = string_member(system, "PowerState");
  if (state.empty() || reset_target(system).empty()) {
    const Json older = co_await get_older(older_power_state);
    if (member(older, "data").is_string()) state = string_member(older, "data");
  }
  co_return parse_power(state);
}

/// A service may refuse a change that lacks the resource's ETag (DSP0266 section 6.5). Others
/// refuse the very tag that they gave, so none is sent until one is asked for.
Task<BmcClient::Answer> BmcClient::change(HttpRequest request, std::string resource,
                                          const Callback& gate) {
  gate();
  Answer answer = co_await follow(request);
  if (!wants_tag(answer.response)) co_return answer;
  const Answer page = co_await ask("GET", std::move(resource));
  if (page.response.status == 401) page.fail();
  const std::vector<std::string> tags = entity_tags(page.response.header("etag"), page.body);
  for (const std::string& tag : tags) {
    request.headers["if-match"] = tag;
    gate();
    answer = co_await follow(request);
    if (!wants_tag(answer.response)) break;
  }
  co_return answer;
}

/// Some services refuse a request for the state that the machine is in already.
Task<bool> BmcClient::has_power(bool on) {
  const std::optional<Power> power = co_await read_power();
  co_return power == (on ? Power::on : Power::off);
}

Task<bool> BmcClient::reset_by_redfish(bool on, bool hard, const Callback& gate) {
  const Json system = co_await find_system();
  const std::string path = reset_target(system);
  if (path.empty()) co_return false;
  system_path = link_path(system);
  const char* off = hard ? "ForceOff" : "GracefulShutdown";
  const HttpRequest request = request_for("POST", path, to_text({{"ResetType", on ? "On" : off}}));
  const Answer answer = co_await change(request, system_path, gate);
  if (answer.response.is_success()) co_return true;
  if (answer.response.status == 401) answer.fail();
  trouble_ = fmt::format("it answers {} for {}", answer.response.status, printable(path));
  co_return co_await has_power(on);
}

Task<> BmcClient::set_power(bool on, bool hard, const Callback& gate) {
  if (co_await reset_by_redfish(on, hard, gate)) co_return;

  // Graphcore calls Redfish's power control untested. This read also opens any older session.
  const Json state = co_await get_older(older_power_state);
  if (state.is_null())
    throw Error(trouble_.empty() ? "it offers power control by neither of its APIs" : trouble_);
  const bool by_chassis = hard && !on;
  const std::string path = fmt::format(
      "{}state/{}", older_root,
      by_chassis ? "chassis0/attr/RequestedPowerTransition" : "host0/attr/RequestedHostTransition");
  const std::string body =
      to_text({{"data", fmt::format("xyz.openbmc_project.State.{}.Transition.{}",
                                    by_chassis ? "Chassis" : "Host", on ? "On" : "Off")}});
  gate();
  const Answer answer = co_await ask("PUT", path, body);
  if (answer.response.is_success()) co_return;
  if (answer.response.status == 401) answer.fail();
  if (!co_await has_power(on)) answer.fail();
}

/// A board or a supply may have a light too, which is not the one on the machine's front.
Task<> BmcClient::set_locator(bool on, const Callback& gate) {
  const Json system = co_await find_system();
  const std::vector<Json> chassis = co_await members_of("Chassis");
  std::vector<Json> resources = machine_chassis(chassis);
  resources.insert(reset_target(system).empty() ? resources.end() : resources.begin(), system);
  for (const Json& resource : resources) {
    const std::string path = link_path(resource);
    if (path.empty()) continue;
    const std::vector<std::string> bodies = locator_requests(resource, on);
    for (const std::string& body : bodies) {
      const HttpRequest request = request_for("PATCH", path, body);
      const Answer answer = co_await change(request, path, gate);
      if (answer.response.is_success()) co_return;
      if (answer.response.status == 401) answer.fail();
      trouble_ = fmt::format("it answers {} for {}", answer.response.status, printable(path));
    }
  }
  // This read also opens any older session.
  const std::string light = "led/groups/enclosure_identify/attr/Asserted";
  const Json state = co_await get_older(light);
  if (state.is_null())
    throw Error(trouble_.empty() ? "it offers a locator by neither of its APIs" : trouble_);
  const std::string path = older_root + light;
  const std::string body = to_text({{"data", on}});
  gate();
  const Answer answer = co_await ask("PUT", path, body);
  if (!answer.response.is_success()) answer.fail();
}

/// A BMC that wants its password changed shows nothing else, so there the path is OpenBMC's.
Task<std::string> BmcClient::find_account() {
  try {
    const Json service = co_await get(link_path(member(root_, "AccountService")));
    const std::vector<Json> accounts = co_await list(link_path(member(service, "Accounts")));
    for (const Json& listed : accounts) {
      const Json account = co_await get_member(listed);
      if (string_member(account, "UserName") == login_.username) co_return link_path(account);
    }
  } catch (const PasswordChangeRequired&) {
    trouble_.clear();
  }
  co_return local_path("/redfish/v1/AccountService/Accounts/" + login_.username);
}

Task<> BmcClient::change_password(std::string password) {
  std::string path;
  if (!root_.is_null()) path = co_await find_account();
  if (!path.empty()) {
    const HttpRequest request = request_for("PATCH", path, to_text({{"Password", password}}));
    const Callback no_gate = [] {};
    const Answer answer = co_await change(request, path, no_gate);
    if (answer.response.is_success()) co_return;
    if (!answer.is_absent() && !is_older_servers_refusal(answer.body)) answer.fail();
  }
  // This read opens any older session.
  const ReplyLimits usual;
  co_await read_older(older_root, usual);
  path = local_path(fmt::format("{}user/{}/action/SetPassword", older_root, login_.username));
  const std::string body = to_text({{"data", Json::array({password})}});
  const Answer answer = co_await ask("POST", path, body);
  if (!answer.response.is_success()) answer.fail();
}

}  // namespace gcipu
