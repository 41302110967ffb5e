#include <algorithm>
#include <utility>

#include "common/serial.hpp"
#include "daemon/discovery/bmc_client.hpp"
#include "daemon/discovery/digest.hpp"
#include "daemon/discovery/until_called.hpp"
#include "daemon/discovery/watcher.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto power_interval = 5s;
/// With the 10 s that the request may then take, its reply comes before a caller on D-Bus gives up.
constexpr auto time_to_send_power = 14s;
constexpr auto pause_after_refusal = 8s;
/// Longer than the 15 minutes over which pam_faillock counts failures.
constexpr auto pause_after_unanswered_logins = 20min;
constexpr auto twin_memory = 10min;

/// From 2 seconds up to about 2 minutes.
Duration retry_delay(int fruitless_reads) { return 1s * (1 << std::clamp(fruitless_reads, 1, 7)); }

Error too_slow() {
  return Error("the BMC answers too slowly, so the power was not changed",
               "try again; if this lasts, restart the BMC");
}

}  // namespace

Task<> Watcher::check_bmc() {
  const Time now = Clock::now();
  const bool wants_power = target_.wants_power || device().power == "off";
  const bool wants_reading =
      (wants_inventory_ && now - read_at_ >= retry_delay(fruitless_reads_)) ||
      (wants_power && now - read_at_ >= power_interval) || power_request_ ||
      (now < power_changing_until_ && now - read_at_ >= 1s);

  // A stuck service still accepts connections, so only an answer shows that it is up.
  BmcClient client(context_.loop, target_.address, target_.link);
  bool answers = false;
  try {
    answers = co_await client.read_root();
  } catch (const HttpTimeout& stall) {
    if (misses_ > 0) device().trouble = stall.what();
  } catch (const Error&) {
    answers = false;
  }
  note_service(answers);
  if (!answers) co_return;
  if (is_foreign(client)) co_return take_role(Role::unknown);
  note_certificate(client.http().certificate());
  const bool is_too_soon = now < next_login_at_ && !power_request_;
  if (may_log_in() && wants_reading && !is_too_soon) co_await visit_bmc(client);
  // A second kind of login is about to be tried, and until then its serial is not known.
  const bool awaits_login = Clock::now() < next_login_at_ && device().login == LoginState::untried;
  if (!awaits_login) device().state = PartState::up;
}

/// A PDU or a server's own BMC serves Redfish too.
bool Watcher::is_foreign(const BmcClient& client) {
  const bool is_known = target_.is_pinned || looks_like_serial(device().serial);
  device().foreign_maker = is_known ? "" : client.foreign_maker();
  return !device().foreign_maker.empty();
}

void Watcher::note_certificate(const std::string& presented) {
  Device& bmc = device();
  // A certificate that has been replaced does not come back, unless two devices take turns.
  if (presented == bmc.certificate && !bmc.seen_certificate.empty() &&
      bmc.seen_certificate != presented) {
    bmc.twin_certificate = bmc.seen_certificate;
    twin_seen_at_ = Clock::now();
  }
  if (Clock::now() - twin_seen_at_ > twin_memory) bmc.twin_certificate.clear();
  bmc.seen_certificate = presented;
  if (bmc.certificate.empty()) bmc.certificate = presented;
  if (bmc.certificate == presented || !std::exchange(bmc.may_repin_certificate, false)) return;
  bmc.certificate = presented;
  context_.log.emit(
      {Level::info, "repinned",
       fmt::format("the certificate of the BMC {} is pinned anew, after maintenance: {}", mac_,
                   presented),
       target_.link, mac_, target_.address});
}

/// Otherwise notes the reason in the device.
bool Watcher::may_log_in() {
  Device& bmc = device();
  if (target_.login && !bmc.login_tag.empty() &&
      bmc.login_tag != login_tag(*target_.login, context_.store.state.salt)) {
    bmc.login_tag.clear();
    bmc.failed_logins = 0;
    bmc.must_change_password = false;
    next_login_at_ = long_ago;
  }
  if (bmc.login_unanswered && Clock::now() - login_failed_at_ > pause_after_unanswered_logins)
    bmc.failed_logins = std::min(bmc.failed_logins, max_failed_logins - 1);
  const LoginState before = bmc.login;
  if (bmc.certificate != bmc.seen_certificate) {
    bmc.login = LoginState::certificate_changed;
  } else if (!bmc.admitted) {
    bmc.login = LoginState::stranger;
  } else if (!target_.login) {
    bmc.login = LoginState::no_password;
  } else if (bmc.must_change_password) {
    bmc.login = LoginState::must_change_password;
  } else if (bmc.failed_logins >= max_failed_logins) {
    bmc.login = bmc.login_unanswered ? LoginState::unanswered : LoginState::refused;
  } else {
    bmc.login = before == LoginState::ok ? before : LoginState::untried;
    return true;
  }
  bmc.trouble.clear();
  bmc.power.clear();
  return false;
}

Task<> Watcher::visit_bmc(BmcClient& client) {
  read_at_ = Clock::now();
  asked_meanwhile_ = false;
  std::exception_ptr failure;
  try {
    co_await log_in(client);
    co_await read_bmc(client);
  } catch (...) {
    failure = std::current_exception();
  }
  co_await client.log_out();

  try {
    if (failure) std::rethrow_exception(failure);
    device().trouble.clear();
  } catch (const LoginRefused&) {
    // The second and last try is a session, since a BMC may have Basic authentication off.
    device().failed_logins = std::max(device().failed_logins, 1);
    device().login_unanswered = false;
    device().login = LoginState::untried;
    wants_inventory_ = true;
    if (!may_log_in()) co_return;
    next_login_at_ = Clock::now() + pause_after_refusal;
    // A person is waiting, so the second try is not put off.
    woken_ = woken_ || power_request_ != nullptr;
  } catch (const PasswordChangeRequired&) {
    device().must_change_password = true;
    may_log_in();
  } catch (const Error& error) {
    ++fruitless_reads_;
    device().trouble = error.what();
    may_log_in();
  }
}

Task<> Watcher::log_in(BmcClient& client) {
  const Login login = *target_.login;
  const DeviceRecord before = device();
  const bool session = needs_session_ || before.failed_logins > 0;
  device().login = LoginState::untried;
  device().login_tag = login_tag(login, context_.store.state.salt);
  // A password that has not worked yet is counted as failed before it is sent, so that no crash
  // can win it another try.
  const bool proven = !before.login_tag.empty() && before.failed_logins == 0;
  try {
    if (!proven) {
      ++device().failed_logins;
      device().login_unanswered = true;
      login_failed_at_ = Clock::now();
      std::optional<Error> failure;
      co_await save_state(failure);
      if (failure) throw ServiceBusy("no password is sent while failed logins cannot be recorded");
    }
    co_await client.log_in(login, session ? BmcClient::Method::session : BmcClient::Method::basic);
  } catch (const PasswordChangeRequired&) {
    device().failed_logins = 0;
    device().login_unanswered = false;
    throw;
  } catch (const ServiceBusy&) {
    // Any other failure stays counted, since the BMC may have judged the password all the same.
    device().failed_logins = std::min(device().failed_logins, before.failed_logins);
    device().login_tag = before.login_tag;
    device().login_unanswered = before.login_unanswered;
    throw;
  }
  needs_session_ = session;
  device().failed_logins = 0;
  device().login_unanswered = false;
  device().login = LoginState::ok;
  next_login_at_ = long_ago;
}

void Watcher::set_power(PowerRequest request) {
  if (power_request_) throw Error("another power request to this BMC is under way", "wait for it");
  power_deadline_.after(request.asked + time_to_send_power - Clock::now(), [this] {
    if (!is_sending_power_) end_power_request(too_slow());
  });
  power_request_ = std::make_shared<PowerRequest>(std::move(request));
  stirred_ = Clock::now();
  wake();
}

void Watcher::end_power_request(const std::optional<Error>& failure) {
  power_deadline_.cancel();
  is_sending_power_ = false;
  if (const auto request = std::exchange(power_request_, nullptr)) request->done(failure);
}

Task<> Watcher::send_power_request(BmcClient& client) {
  const std::shared_ptr<PowerRequest> request = power_request_;
  std::optional<Error> refusal;
  const Callback gate = [this, &request, &refusal] {
    try {
      if (power_request_ != request || !power_deadline_.is_set()) throw too_slow();
      request->gate();
      is_sending_power_ = true;
    } catch (const Error& error) {
      refusal = error;
      throw;
    }
  };
  try {
    co_await client.set_power(request->action.on, request->action.hard, gate);
    power_wanted_on_ = request->action.on;
    power_changing_until_ = Clock::now() + 2min;
  } catch (const Error& error) {
    if (!refusal && !is_sending_power_) throw;
    if (!refusal) {
      refusal = Error(fmt::format("the BMC did not confirm the request: {}", error.what()),
                      "see `gcctl unit show` for its power, and try again");
    }
  }
  if (power_request_ == request) end_power_request(refusal);
}

Error Watcher::why_not_powered() const {
  const Device& bmc = device();
  if (!bmc.trouble.empty())
    return Error("the BMC did not take the request: " + bmc.trouble, "try again, or with --hard");
  if (bmc.login == LoginState::ok || bmc.login == LoginState::untried) {
    return Error("the BMC's web service does not answer", "wait for it to boot");
  }
  return Error(fmt::format("cannot log in to the BMC ({})", name_of(bmc.login)),
               "follow the warning in `gcctl status`");
}

Task<> Watcher::read_bmc(BmcClient& client) {
  if (power_request_) co_await send_power_request(client);
  if (wants_inventory_) {
    const Inventory found = co_await client.read_inventory();
    device().has_been_read = true;
    device().firmware = found.firmware;
    if (found.serial.empty() && !found.trouble.empty()) throw Error(found.trouble);
    if (found.serial.empty()) {
      ++fruitless_reads_;
    } else {
      device().serial = found.serial;
      device().serial_source = found.serial_source;
      wants_inventory_ = asked_meanwhile_;
    }
  }
  const std::string power = co_await client.read_power();
  device().power = power;
  if (power == (power_wanted_on_ ? "on" : "off")) power_changing_until_ = long_ago;
}

/// Sets `failure` if the state did not reach the disk.
Task<> Watcher::save_state(std::optional<Error>& failure) {
  return until_called([this, &failure](const Callback& resume) {
    context_.store.save([this, &failure, resume](const std::optional<Error>& result) {
      failure = result;
      context_.loop.post(resume);
    });
  });
}

}  // namespace gcipu
