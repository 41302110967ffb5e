#include "daemon/clients/bmc_client.hpp"

#include <openssl/evp.h>

#include <utility>

#include "common/containers.hpp"
#include "common/serial.hpp"
#include "common/text.hpp"
#include "daemon/clients/bmc_replies.hpp"

namespace gcipu {
namespace {

constexpr size_t max_reply_bytes = size_t{1} << 20;
constexpr size_t max_members = 256;
constexpr int max_pages = 32;
/// After this many in one visit, it is the BMC that is stuck and not a page.
constexpr int max_timeouts = 2;
/// A login that we stop waiting for still counts against the account, so it gets longer.
constexpr auto login_limit = std::chrono::seconds(40);
constexpr int max_redirects = 3;
constexpr const char* older_root = "/xyz/openbmc_project/";

/// Returns the value of an Authorization header (RFC 7617).
std::string basic_authorization(const Login& login) {
  const std::string plain = login.username + ":" + login.password;
  wire::Bytes encoded(plain.size() * 4 / 3 + 5);
  const int size = EVP_EncodeBlock(encoded.data(), reinterpret_cast<const uint8_t*>(plain.data()),
                                   static_cast<int>(plain.size()));
  return "Basic " + std::string(encoded.begin(), encoded.begin() + size);
}

bool is_absent(const HttpResponse& response) {
  return response.status == 404 || response.status == 405 || response.status == 501;
}

[[noreturn]] void fail_on(const HttpResponse& response, const std::string& path) {
  if (response.status == 401) throw LoginRefused();
  if (response.is_success()) throw Error(fmt::format("{} is not a JSON object", printable(path)));
  const auto cause = fmt::format("it answers {} for {}", response.status, printable(path));
  if (response.status >= 500 || response.status == 429) throw ServiceBusy(cause);
  throw Error(cause);
}

/// Some services call a wrong password a bad or a forbidden request.
void require_login(const HttpResponse& response, const std::string& path) {
  if (response.status / 100 == 4 && response.status != 429) throw LoginRefused();
  if (!response.is_success()) fail_on(response, path);
}

std::string first_text(const std::vector<Json>& resources, std::string_view key) {
  for (const Json& resource : resources) {
    if (std::string text = string_member(resource, key); !text.empty()) return text;
  }
  return {};
}

bool has_power_state(const Json& system) { return !string_member(system, "PowerState").empty(); }

/// Returns null for a resource that does not exist.
Json resource_in(const HttpResponse& response, const Json& body, const std::string& path) {
  if (is_absent(response)) return nullptr;
  if (!response.is_success() || !body.is_object()) fail_on(response, path);
  return body;
}

}  // namespace

BmcClient::BmcClient(Loop& loop, Ipv4 address, const std::string& link)
    : http_(loop, {{address, port}, link}, HttpClient::Security::tls, max_reply_bytes) {}

void BmcClient::cut_short() {
  is_cut_short_ = true;
  if (is_reading_) http_.hang_up();
}

/// Only a read is cut short. A login that was would leave a session that we could not close.
Task<HttpResponse> BmcClient::send(HttpRequest request) {
  const bool is_read = request.method == "GET";
  if (is_read && is_cut_short_) throw VisitCutShort();
  is_reading_ = is_read;
  try {
    HttpResponse response = co_await http_.send(request);
    is_reading_ = false;
    co_return response;
  } catch (const Error&) {
    is_reading_ = false;
    if (is_read && is_cut_short_) throw VisitCutShort();
    throw;
  }
}

Task<BmcClient::Answer> BmcClient::ask(std::string method, std::string path, std::string body) {
  HttpRequest request{std::move(method), std::move(path), authorization_, std::move(body)};
  request.headers["accept"] = "application/json";
  request.headers["odata-version"] = "4.0";
  if (is_logging_in_) request.limit = login_limit;
  Answer answer;
  for (int hop = 0; hop <= max_redirects; ++hop) {
    answer.response = co_await send(request);
    request.path = local_path(answer.response.header("location"));
    if (answer.response.status / 100 != 3 || request.path.empty()) break;
  }
  answer.body = parse_json(answer.response.body).value_or(Json());
  if (answer.response.status == 403 && demands_password_change(answer.body))
    throw PasswordChangeRequired();
  co_return answer;
}

/// Throws the exception that is being handled again, if the visit cannot go on.
void BmcClient::note_trouble(const Error& error) {
  // With Basic authentication every request is a login, and another could lock the account.
  const bool is_failed_login =
      dynamic_cast<const LoginRefused*>(&error) != nullptr && logouts_.empty();
  if (dynamic_cast<const HttpTimeout*>(&error) != nullptr) ++timeouts_;
  if (is_failed_login || timeouts_ >= max_timeouts ||
      dynamic_cast<const PasswordChangeRequired*>(&error) != nullptr)
    throw;
  if (trouble_.empty())
    trouble_ = dynamic_cast<const LoginRefused*>(&error) != nullptr ? "it answers 401 in a session"
                                                                    : error.what();
}

Task<Json> BmcClient::get(std::string path) {
  if (path.empty()) co_return Json();
  try {
    const Answer answer = co_await ask("GET", path);
    co_return resource_in(answer.response, answer.body, path);
  } catch (const Error& error) {
    note_trouble(error);
  }
  co_return Json();
}

std::string BmcClient::foreign_maker() const { return foreign_maker_of(root_); }

Task<bool> BmcClient::read_root() {
  const std::string path = "/redfish/v1/";
  const Answer root = co_await ask("GET", path);
  if (root.response.status >= 500) fail_on(root.response, path);
  if (root.response.is_success() && is_service_root(root.body)) {
    root_ = root.body;
    co_return true;
  }
  // Any web server may answer 401 to everything, so the older one must show itself in its words.
  if (root.response.status != 404 && !is_older_servers_refusal(root.body)) co_return false;
  const Answer older = co_await ask("GET", older_root);
  co_return older.response.status == 401;
}

Task<> BmcClient::log_in(Login login, Method method) {
  login_ = std::move(login);
  is_logging_in_ = true;
  bool has_session = false;
  if (method == Method::session) has_session = co_await open_session();
  if (method == Method::session && !has_session) has_session = co_await open_older_session();
  if (!has_session) co_await try_basic_authentication();
  is_logging_in_ = false;
}

/// Basic authentication has no login request, so this reads a page that needs it.
Task<> BmcClient::try_basic_authentication() {
  authorization_["authorization"] = basic_authorization(login_);
  const std::vector<std::string> guarded{system_path_, link_path(member(root_, "Systems")),
                                         link_path(member(root_, "Chassis")), older_root};
  std::optional<HttpResponse> failure;
  for (const std::string& path : guarded) {
    if (path.empty()) continue;
    const Answer answer = co_await ask("GET", path);
    if (is_absent(answer.response)) continue;
    if (path == system_path_ && answer.response.is_success()) system_ = answer.body;
    if (answer.response.status < 500) co_return require_login(answer.response, path);
    failure = answer.response;
  }
  if (failure) fail_on(*failure, "a login");
}

/// Returns false if the service has no sessions.
Task<bool> BmcClient::open_session() {
  std::string path = link_path(member(member(root_, "Links"), "Sessions"));
  if (path.empty() && member(root_, "SessionService").is_null()) co_return false;
  if (path.empty()) path = "/redfish/v1/SessionService/Sessions";
  const std::string body = to_text({{"UserName", login_.username}, {"Password", login_.password}});
  const Answer answer = co_await ask("POST", path, body);
  if (is_absent(answer.response) || is_older_servers_refusal(answer.body)) co_return false;
  require_login(answer.response, path);

  const std::string token = answer.response.header("x-auth-token");
  if (!is_token(token)) throw Error("it opened a session but gave no token");
  authorization_["x-auth-token"] = token;
  std::string session = local_path(answer.response.header("location"));
  if (session.empty()) session = link_path(answer.body);
  if (!session.empty()) logouts_.push_back({"DELETE", session, authorization_, {}});
  if (demands_password_change(answer.body)) throw PasswordChangeRequired();
  co_return true;
}

Task<bool> BmcClient::open_older_session() {
  const std::string path = "/login";
  std::string body = to_text({{"username", login_.username}, {"password", login_.password}});
  Answer answer = co_await ask("POST", path, body);
  if (answer.response.status == 400) {
    // phosphor-rest takes only this form, and has judged no password yet.
    body = to_text({{"data", Json::array({login_.username, login_.password})}});
    answer = co_await ask("POST", path, body);
  }
  if (is_absent(answer.response)) co_return false;
  require_login(answer.response, path);
  const std::string token = string_member(answer.body, "token");
  const auto cookies = cookies_in(answer.response.header("set-cookie"));
  if (!is_token(token) && cookies.empty()) throw Error("it accepted a login but gave no token");
  authorization_.clear();
  if (is_token(token)) {
    authorization_["x-auth-token"] = token;
  } else {
    std::string& line = authorization_["cookie"];
    for (const auto& [name, value] : cookies)
      line += fmt::format("{}{}={}", line.empty() ? "" : "; ", name, value);
    // bmcweb wants this one back in a header too.
    if (cookies.contains("XSRF-TOKEN")) authorization_["x-xsrf-token"] = cookies.at("XSRF-TOKEN");
  }
  logouts_.push_back({"POST", "/logout", authorization_, R"({"data":[]})"});
  co_return true;
}

Task<> BmcClient::log_out() {
  for (const HttpRequest& request : logouts_) {
    // It is tried twice, because the connection may have closed and a BMC has few session slots.
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        co_await http_.send(request);
        break;
      } catch (const Error&) {
        continue;
      }
    }
  }
  logouts_.clear();
}

Task<std::vector<Json>> BmcClient::members_of(std::string collection) {
  std::vector<Json> members;
  std::string path = link_path(member(root_, collection));
  int pages = 0;
  for (; pages < max_pages && !path.empty() && members.size() <= max_members; ++pages) {
    const Json list = co_await get(path);
    for (const Json& link : member(list, "Members")) {
      if (members.size() > max_members) break;
      const std::string member_path = link_path(link);
      members.push_back(co_await get(member_path));
    }
    path = local_path(string_member(list, "Members@odata.nextLink"));
  }
  if (trouble_.empty() && (!path.empty() || members.size() > max_members)) {
    trouble_ = fmt::format("{} has more than the {} members or {} pages that are read", collection,
                           max_members, max_pages);
  }
  co_return members;
}

/// Returns null where the older API is switched off, as it is in later OpenBMC.
Task<Json> BmcClient::get_older(std::string path) {
  path = older_root + path;
  try {
    Answer answer = co_await ask("GET", path);
    // A separate server may stand behind these paths, with sessions of its own.
    if (answer.response.status == 401 && !root_.is_null()) {
      if (!co_await open_older_session()) co_return Json();
      answer = co_await ask("GET", path);
    }
    co_return resource_in(answer.response, answer.body, path);
  } catch (const LoginRefused&) {
    throw;
  } catch (const Error& error) {
    note_trouble(error);
  }
  co_return Json();
}

Task<input::InventoryRead> BmcClient::read_inventory() {
  input::InventoryRead found;
  const std::vector<Json> managers = co_await members_of("Managers");
  found.firmware = printable(trim(first_text(managers, "FirmwareVersion")), 64);
  found.clock = parse_timestamp(first_text(managers, "DateTime"));

  // The firmware's version can be done without.
  trouble_.clear();
  const std::vector<Json> chassis = co_await members_of("Chassis");
  found.serial = machine_serial(chassis);
  // With the machine's own page missing, the best of the rest may be a power supply's.
  if (!trouble_.empty() && !looks_like_serial(found.serial)) found.serial.clear();
  found.serial_source = "the Redfish chassis";
  if (!found.serial.empty()) co_return found;

  const std::vector<Json> systems = co_await members_of("Systems");
  found.serial = machine_serial(systems);
  found.serial_source = "the Redfish system";
  if (!found.serial.empty()) co_return found;

  const Json inventory = co_await get_older("inventory/enumerate");
  found.serial = inventory_serial(inventory);
  found.serial_source = "the older REST inventory";
  found.trouble = trouble_;
  co_return found;
}

/// Some services refuse a request for the state that the machine is in already.
Task<bool> BmcClient::has_power(bool on) {
  const std::optional<Power> power = co_await read_power();
  co_return power == (on ? Power::on : Power::off);
}

Task<bool> BmcClient::reset_by_redfish(bool on, bool hard, const Callback& gate) {
  const std::vector<Json> systems = co_await members_of("Systems");
  std::string path;
  for (const Json& system : systems) {
    const Json& reset = member(member(system, "Actions"), "#ComputerSystem.Reset");
    if (path.empty()) path = local_path(string_member(reset, "target"));
  }
  if (path.empty()) co_return false;
  const char* off = hard ? "ForceOff" : "GracefulShutdown";
  const std::string body = to_text({{"ResetType", on ? "On" : off}});
  gate();
  const Answer answer = co_await ask("POST", path, body);
  if (answer.response.is_success()) co_return true;
  if (answer.response.status == 401) fail_on(answer.response, path);
  trouble_ = fmt::format("it answers {} for {}", answer.response.status, printable(path));
  co_return co_await has_power(on);
}

Task<> BmcClient::set_power(bool on, bool hard, const Callback& gate) {
  if (co_await reset_by_redfish(on, hard, gate)) co_return;

  // Graphcore calls Redfish's power control untested. This read also opens any older session.
  const Json state = co_await get_older("state/chassis0/attr/CurrentPowerState");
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
  if (!co_await has_power(on)) fail_on(answer.response, path);
}

Task<> BmcClient::set_locator(bool on, const Callback& gate) {
  std::vector<Json> resources = co_await members_of("Systems");
  const std::vector<Json> chassis = co_await members_of("Chassis");
  append(resources, chassis);
  for (const Json& resource : resources) {
    const std::string body = locator_request(resource, on);
    const std::string path = link_path(resource);
    if (body.empty() || path.empty()) continue;
    gate();
    const Answer answer = co_await ask("PATCH", path, body);
    if (answer.response.is_success()) co_return;
    if (answer.response.status == 401) fail_on(answer.response, path);
  }
  // This read also opens any older session.
  const std::string light = "led/groups/enclosure_identify/attr/Asserted";
  const Json state = co_await get_older(light);
  if (state.is_null()) throw Error("it offers a locator by neither of its APIs");
  const std::string path = older_root + light;
  const std::string body = to_text({{"data", on}});
  gate();
  const Answer answer = co_await ask("PUT", path, body);
  if (!answer.response.is_success()) fail_on(answer.response, path);
}

/// A BMC that wants its password changed shows nothing else, so there the path is OpenBMC's.
Task<std::string> BmcClient::find_account() {
  try {
    const Json service = co_await get(link_path(member(root_, "AccountService")));
    const Json accounts = co_await get(link_path(member(service, "Accounts")));
    size_t count = 0;
    for (const Json& link : member(accounts, "Members")) {
      if (++count > max_members) break;
      const Json account = co_await get(link_path(link));
      if (string_member(account, "UserName") == login_.username) co_return link_path(link);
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
    const std::string body = to_text({{"Password", password}});
    const Answer answer = co_await ask("PATCH", path, body);
    if (answer.response.is_success()) co_return;
    if (!is_absent(answer.response) && !is_older_servers_refusal(answer.body))
      fail_on(answer.response, path);
  }
  // This read opens any older session.
  co_await get_older("");
  path = local_path(fmt::format("{}user/{}/action/SetPassword", older_root, login_.username));
  const std::string body = to_text({{"data", Json::array({password})}});
  const Answer answer = co_await ask("POST", path, body);
  if (!answer.response.is_success()) fail_on(answer.response, path);
}

Task<std::optional<Power>> BmcClient::read_power() {
  Json system = std::exchange(system_, Json());
  if (system.is_null()) system = co_await get(system_path_);
  if (!system.contains("PowerState")) {
    const std::vector<Json> systems = co_await members_of("Systems");
    const Json* first = find_where(systems, has_power_state);
    system = first != nullptr ? *first : Json();
    system_path_ = link_path(system);
  }
  if (has_power_state(system)) co_return parse_power(string_member(system, "PowerState"));
  const Json older = co_await get_older("state/chassis0/attr/CurrentPowerState");
  co_return parse_power(string_member(older, "data"));
}

}  // namespace gcipu
