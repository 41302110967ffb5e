#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/settings/credentials.hpp"
#include "common/text/json.hpp"
#include "daemon/clients/http.hpp"
#include "daemon/model/inputs.hpp"

namespace gcipu {

class LoginRefused : public Error {
 public:
  LoginRefused() : Error("it refused the password") {}
};

/// It said that it cannot answer now, and so has judged no password.
class ServiceBusy : public Error {
 public:
  using Error::Error;
};

class PasswordChangeRequired : public Error {
 public:
  PasswordChangeRequired() : Error("it wants its password changed") {}
};

/// The visit is to end now. It is not an Error, so that nothing takes it for a page that failed.
struct VisitCutShort {};

/// One visit to a BMC, by Redfish (DSP0266) or else OpenBMC's older REST API. It follows the links
/// that the service gives, and assumes no member's name. Every call throws Error on failure.
class BmcClient {
 public:
  static constexpr uint16_t port = 443;
  static constexpr const char* older_root = "/xyz/openbmc_project/";
  enum class Method { basic, session };

  /// Walks the pages of a Redfish collection. What keeps it from the end is the client's trouble.
  class Pager {
   public:
    Pager(BmcClient& client, std::string path)
        : client_(client), first_(path), next_(std::move(path)) {}

    bool has_more() const { return !next_.empty(); }
    /// Gives null for a page that is absent or fails.
    Task<Json> next(ReplyLimits limits = {});

   private:
    void cut_off(const char* why);

    BmcClient& client_;
    std::string first_;
    std::string next_;
    std::set<std::string> asked_;
    size_t members_ = 0;
    Json first_member_;
  };

  BmcClient(Loop& loop, Ipv4 address, const std::string& link);

  HttpClient& http() { return http_; }

  /// Call this first. It needs no login, and returns false for some other kind of web server.
  Task<bool> read_root();
  /// Fails at most one login on the BMC. Whatever happens, log_out() must follow.
  Task<> log_in(Login login, Method method);
  Task<input::InventoryRead> read_inventory();
  Task<std::optional<Power>> read_power();
  /// Calls `gate` before each request that would change the power, and lets what it throws pass.
  Task<> set_power(bool on, bool hard, const Callback& gate);
  Task<> set_locator(bool on, const Callback& gate);
  Task<> change_password(std::string password);
  /// Also ends the sessions that earlier visits left. Returns those still open, and never throws.
  Task<std::vector<Logout>> log_out(std::vector<Logout> earlier);

  /// Makes the read that is under way, and any later one, throw VisitCutShort.
  void cut_short();
  /// The page that gives the power. If it is set before log_in(), one request serves for both.
  std::string system_path;
  OlderApi older_api{};
  /// read_power() sets this, if the page that gives the power gives the locator too.
  std::optional<bool> locator_lit;

  /// Gives null for a page that is absent or fails, so that the visit can go on.
  Task<Json> get(std::string path, ReplyLimits limits = {});
  /// The same, for an item of a collection's Members. One that is listed and absent is trouble.
  Task<Json> get_member(Json listed, ReplyLimits limits = {});
  /// The items of a collection's Members, from all its pages.
  Task<std::vector<Json>> list(std::string path);
  /// Takes the name of a collection in the service root. A member that fails is null.
  Task<std::vector<Json>> members_of(std::string collection);
  const Json& root() const { return root_; }

  /// Only the first trouble is kept.
  void complain(std::string trouble);
  bool has_trouble() const { return !trouble_.empty(); }
  /// What was wrong with the first page that has failed since the last call.
  std::string take_trouble();

 private:
  struct Answer {
    HttpResponse response;
    Json body;
    /// Where the answer came from, after any redirects.
    std::string path;

    bool is_absent() const { return contains(std::array{404U, 405U, 501U}, response.status); }
    bool is_busy() const { return response.status >= 500 || response.status == 429; }
    [[noreturn]] void fail() const;
  };

  // In bmc_client.cpp.
  Task<HttpResponse> send(HttpRequest request);
  Task<Answer> follow(HttpRequest request);
  HttpRequest request_for(std::string method, std::string path, std::string body = {}) const;
  Task<Answer> ask(std::string method, std::string path, std::string body = {});
  void note_trouble(const Error& error, const std::string& path);

  // In bmc_sessions.cpp.
  static void require_login(const Answer& answer);
  Task<> try_basic_authentication();
  Task<bool> open_session();
  Task<bool> open_older_session();
  Task<> enter_older_api();
  Task<Answer> read_older(std::string path, ReplyLimits limits);
  Task<bool> end_session(Logout ways);

  // In bmc_actions.cpp.
  Task<Json> get_older(std::string path);
  Task<Json> find_system();
  Task<Answer> change(HttpRequest request, std::string resource, const Callback& gate);
  Task<bool> has_power(bool on);
  Task<bool> reset_by_redfish(bool on, bool hard, const Callback& gate);
  Task<std::string> find_account();

  HttpClient http_;
  Json root_;
  /// The page at `system_path`, if the login has read it.
  Json system_;
  bool is_reading_ = false;
  bool is_cut_short_ = false;
  Login login_;
  bool is_logging_in_ = false;
  std::string trouble_;
  int timeouts_ = 0;
  Headers authorization_;
  /// This is set once the older API has opened a session.
  Headers older_authorization_;
  std::vector<Logout> logouts_;
};

}  // namespace gcipu
