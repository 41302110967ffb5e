#pragma once

#include <string>
#include <vector>

#include "common/credentials.hpp"
#include "common/error.hpp"
#include "common/json.hpp"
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
  enum class Method { basic, session };

  BmcClient(Loop& loop, Ipv4 address, const std::string& link);

  const HttpClient& http() const { return http_; }

  /// Call this first. It needs no login, and returns false for some other kind of web server.
  Task<bool> read_root();
  /// See foreign_maker_of().
  std::string foreign_maker() const;
  /// Fails at most one login on the BMC. Whatever happens, log_out() must follow.
  Task<> log_in(Login login, Method method);
  Task<input::InventoryRead> read_inventory();
  Task<std::optional<Power>> read_power();
  /// Calls `gate` before each request that would change the power, and lets what it throws pass.
  Task<> set_power(bool on, bool hard, const Callback& gate);
  Task<> set_locator(bool on, const Callback& gate);
  Task<> change_password(std::string password);
  /// This never throws.
  Task<> log_out();

  /// Makes the read that is under way, and any later one, throw VisitCutShort.
  void cut_short();
  /// The page that gives the power. If it is set before log_in(), one request serves for both.
  void set_system_path(std::string path) { system_path_ = std::move(path); }
  const std::string& system_path() const { return system_path_; }

  // These three give null for a page that is absent or fails, so that the visit can go on.
  Task<Json> get(std::string path);
  /// Takes a path below the older API's root.
  Task<Json> get_older(std::string path);
  /// Takes the name of a collection in the service root.
  Task<std::vector<Json>> members_of(std::string collection);
  const Json& root() const { return root_; }
  bool has_trouble() const { return !trouble_.empty(); }
  /// What was wrong with the first page that has failed since the last call.
  std::string take_trouble() { return std::exchange(trouble_, {}); }

 private:
  struct Answer {
    HttpResponse response;
    Json body;
  };

  Task<Answer> ask(std::string method, std::string path, std::string body = {});
  Task<HttpResponse> send(HttpRequest request);
  Task<std::string> find_account();
  void note_trouble(const Error& error);
  Task<bool> has_power(bool on);
  Task<bool> reset_by_redfish(bool on, bool hard, const Callback& gate);
  Task<> try_basic_authentication();
  Task<bool> open_session();
  Task<bool> open_older_session();

  HttpClient http_;
  Json root_;
  std::string system_path_;
  /// The page at that path, if the login has read it.
  Json system_;
  bool is_reading_ = false;
  bool is_cut_short_ = false;
  Login login_;
  bool is_logging_in_ = false;
  std::string trouble_;
  int timeouts_ = 0;
  Headers authorization_;
  /// The method and path that end each open session, with the headers that they need.
  std::vector<HttpRequest> logouts_;
};

}  // namespace gcipu
