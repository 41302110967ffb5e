// How a BmcClient logs in and out.
#include <openssl/evp.h>

#include "common/base/containers.hpp"
#include "daemon/clients/bmc_client.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/clients/bmc_replies.hpp"

namespace gcipu {
namespace {

/// Returns the value of an Authorization header (RFC 7617).
std::string basic_authorization(const Login& login) {
  const std::string plain = login.username + ":" + login.password;
  wire::Bytes encoded(plain.size() * 4 / 3 + 5);
  const int size = EVP_EncodeBlock(encoded.data(), reinterpret_cast<const uint8_t*>(plain.data()),
                                   static_cast<int>(plain.size()));
  return "Basic " + std::string(encoded.begin(), encoded.begin() + size);
}

HttpRequest older_logout(const Headers& authorization) {
  return {"POST", "/logout", authorization, R"({"data":[]})"};
}

}  // namespace

/// Some services call a wrong password a bad or a forbidden request, or send it to a login form.
void BmcClient::require_login(const Answer& answer) {
  if (answer.is_busy()) answer.fail();
  if (!answer.response.is_success() || is_older_servers_refusal(answer.body)) throw LoginRefused();
}

Task<> BmcClient::log_in(Login login, Method method) {
  login_ = std::move(login);
  is_logging_in_ = true;
  if (method == Method::session) {
    // GCC 12 miscompiles `if (co_await ...)` in a coroutine that has no variable of its own.
    bool is_open = co_await open_session();
    if (!is_open) is_open = co_await open_older_session();
    if (is_open && authorization_.empty()) authorization_ = older_authorization_;
  }
  if (authorization_.empty()) co_await try_basic_authentication();
  is_logging_in_ = false;
}

/// Basic authentication has no login request, so this reads a page that needs it.
Task<> BmcClient::try_basic_authentication() {
  authorization_["authorization"] = basic_authorization(login_);
  const std::vector<std::string> guarded{system_path, link_path(member(root_, "Systems")),
                                         link_path(member(root_, "Chassis")), older_root};
  std::optional<Answer> failure;
  for (const std::string& path : guarded) {
    if (path.empty()) continue;
    const Answer answer = co_await ask("GET", path);
    if (answer.is_absent()) continue;
    if (answer.response.status >= 500) {
      failure = answer;
      continue;
    }
    require_login(answer);
    // A login form comes with a 200 too.
    if (!answer.body.is_object()) throw LoginRefused();
    if (path == system_path) system_ = answer.body;
    co_return;
  }
  if (failure) failure->fail();
}

/// Returns false if the service has no sessions.
Task<bool> BmcClient::open_session() {
  std::string path = link_path(member(member(root_, "Links"), "Sessions"));
  if (path.empty() && member(root_, "SessionService").is_null()) co_return false;
  if (path.empty()) path = "/redfish/v1/SessionService/Sessions";
  const std::string body = to_text({{"UserName", login_.username}, {"Password", login_.password}});
  const Answer answer = co_await ask("POST", path, body);
  if (answer.is_absent() || is_older_servers_refusal(answer.body)) co_return false;
  require_login(answer);

  const std::string token = answer.response.header("x-auth-token");
  if (!is_token(token)) throw Error("it opened a session but gave no token");
  authorization_["x-auth-token"] = token;
  Logout& ways = logouts_.emplace_back();
  for (const std::string& session :
       session_paths(answer.path, answer.response.header("location"), answer.body))
    ways.push_back({"DELETE", session, authorization_, {}});
  // This ends a session of either API in bmcweb.
  ways.push_back(older_logout(authorization_));
  if (demands_password_change(answer.body)) throw PasswordChangeRequired();
  co_return true;
}

Task<bool> BmcClient::open_older_session() {
  HttpRequest request = request_for("POST", "/login");
  for (const auto& [name, value] : authorization_) request.headers.erase(name);
  request.body = to_text({{"username", login_.username}, {"password", login_.password}});
  Answer answer = co_await follow(request);
  if (answer.response.status == 400 && is_older_servers_refusal(answer.body)) {
    // phosphor-rest takes only this form, and has judged no password yet.
    request.body = to_text({{"data", Json::array({login_.username, login_.password})}});
    answer = co_await follow(request);
  }
  if (answer.is_absent()) co_return false;
  if (answer.response.status == 403 && demands_password_change(answer.body))
    throw PasswordChangeRequired();
  require_login(answer);
  const std::string token = string_member(answer.body, "token");
  const auto cookies = cookies_in(answer.response.header("set-cookie"));
  if (!is_token(token) && cookies.empty()) throw Error("it accepted a login but gave no token");
  if (is_token(token)) {
    older_authorization_["x-auth-token"] = token;
  } else {
    std::string& line = older_authorization_["cookie"];
    for (const auto& [name, value] : cookies)
      line += fmt::format("{}{}={}", line.empty() ? "" : "; ", name, value);
    // bmcweb wants this one back in a header too.
    if (cookies.contains("XSRF-TOKEN"))
      older_authorization_["x-xsrf-token"] = cookies.at("XSRF-TOKEN");
  }
  logouts_.push_back({older_logout(older_authorization_)});
  co_return true;
}

/// Opens the older API's own session, if it is known to need one.
Task<> BmcClient::enter_older_api() {
  if (older_api == OlderApi::needs_own_session && older_authorization_.empty()) {
    try {
      const bool is_open = co_await open_older_session();
      if (!is_open) older_api = OlderApi::refuses;
    } catch (const LoginRefused&) {
      older_api = OlderApi::refuses;
    }
  }
  if (older_api == OlderApi::refuses)
    throw Error("its older API refused the login, and gets no other until `gcctl discover`");
}

/// Beside Redfish, a separate server may stand behind these paths, with sessions of its own.
Task<BmcClient::Answer> BmcClient::read_older(std::string path, ReplyLimits limits) {
  while (true) {
    co_await enter_older_api();
    HttpRequest request = request_for("GET", path);
    request.limits = limits;
    Answer answer = co_await follow(request);
    const unsigned status = answer.response.status;
    // Without that API, the BMC's web page may be what answers for any path.
    if (status == 200 && answer.response.header("content-type").starts_with("text/html"))
      answer.response.status = 404;
    if (root_.is_null() || !older_authorization_.empty() || (status != 401 && status != 403) ||
        demands_password_change(answer.body))
      co_return answer;
    older_api = status == 401 ? OlderApi::needs_own_session : OlderApi::refuses;
  }
}

/// Returns false if the BMC could not answer, so that a later try may do better.
Task<bool> BmcClient::end_session(Logout ways) {
  for (const HttpRequest& request : ways) {
    try {
      const Answer answer = co_await follow(request);
      if (answer.response.is_success() || answer.response.status == 401) break;
      if (!answer.is_absent() && answer.is_busy()) co_return false;
    } catch (const Error&) {
      co_return false;
    }
  }
  co_return true;
}

Task<std::vector<Logout>> BmcClient::log_out(std::vector<Logout> earlier) {
  constexpr size_t most_remembered = 16;
  is_logging_in_ = false;
  std::vector<Logout> open = std::exchange(logouts_, {});
  append(open, earlier);
  // One failure is allowed for, because the connection may have closed.
  for (int failures = 0; failures < 2 && !open.empty();) {
    const bool has_ended = co_await end_session(open.front());
    std::rotate(open.begin(), open.begin() + 1, open.end());
    if (has_ended) open.pop_back();
    if (!has_ended) ++failures;
  }
  open.resize(std::min(open.size(), most_remembered));
  co_return open;
}

}  // namespace gcipu
