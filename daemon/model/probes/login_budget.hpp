#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Two is below the usual threshold of three at which an account locks. An observer has one try,
/// and so never comes to the second, which would take one of the BMC's sessions.
inline int max_failed_logins(const Settings& settings) { return settings.is_observer() ? 1 : 2; }

/// A BMC's login in the credentials. While its password changes, they hold both passwords, and the
/// stored tag of the last login says which of them the BMC has.
struct Passwords {
  std::optional<Login> login;
  /// The tags of its password and of its new one. Each is empty until it has been worked out.
  std::string tag;
  std::string new_tag;

  bool is_changing() const { return login && !login->new_password.empty(); }
  bool awaits_tags() const { return login && (tag.empty() || (is_changing() && new_tag.empty())); }
  bool is_new(const std::string& used) const { return !new_tag.empty() && used == new_tag; }
  bool operator==(const Passwords&) const = default;
};

/// Decides whether a BMC may be sent a password, and which, so that its account never locks.
class LoginBudget : public Piece {
 public:
  LoginBudget(const Piece& piece, Device& bmc, const Passwords& passwords)
      : Piece(piece), bmc_(bmc), passwords_(passwords) {}

  /// If no login may be tried, this records the reason in the device.
  bool may_log_in(bool is_to_change_password);
  bool has_worked() const { return !history_.tag.empty() && history_.failures == 0; }
  /// A BMC that is still starting must not use up both tries at once, so the second waits.
  void pause();
  bool is_pausing() const { return now() < next_login_at_; }
  /// Lets the pages that have refused the login be asked again.
  void forget_refusals();

  /// Returns whether it has counted the login as failed, which must be on disk before it is sent.
  bool begin(bool is_in_doubt);
  /// The visit that makes the login that has begun.
  effect::VisitBmc visit(const ProbeRef& probe) const;
  const Login& login_in_use() const { return attempt_.login; }
  void note_success();
  void end(const input::VisitEnded& end, bool has_read_health);

 private:
  struct Attempt {
    Login login;
    bool use_session = false;
    LoginHistory history_before;
    bool has_logged_in = false;
  };

  const std::string& tag_in_use() const {
    return passwords_.is_new(history_.tag) ? passwords_.new_tag : passwords_.tag;
  }

  Device& bmc_;
  LoginHistory& history_ = bmc_.login;
  const Passwords& passwords_;
  Attempt attempt_;
  bool needs_session_ = false;
  OlderApi older_api_{};
  /// The visits that were refused a page after their login, since the last that read everything.
  int late_refusals_ = 0;
  Time failed_at_ = now();
  Time next_login_at_ = long_ago;
};

}  // namespace gcipu
