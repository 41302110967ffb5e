#include <algorithm>
#include <utility>

#include "daemon/discovery/bmc_client.hpp"
#include "daemon/discovery/digest.hpp"
#include "daemon/discovery/until_called.hpp"
#include "daemon/discovery/watcher.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto root_interval = 5min;
constexpr auto power_interval = 5s;

/// From 2 seconds up to about 2 minutes.
Duration retry_delay(int fruitless_reads) { return 1s * (1 << std::clamp(fruitless_reads, 1, 7)); }

}  // namespace

Task<> Watcher::check_bmc() {
  const Time now = Clock::now();
  const bool wants_power = target_.wants_power || device().power == "off";
  const bool wants_reading =
      (wants_inventory_ && now - read_at_ >= retry_delay(fruitless_reads_)) ||
      (wants_power && now - read_at_ >= power_interval) || power_done_ ||
      (now < power_changing_until_ && now - read_at_ >= 1s);
  if (device().state == PartState::up && now - checked_fully_ < root_interval &&
      !device().may_repin_certificate && !(wants_reading && device().login == LoginState::ok) &&
      !(wants_reading && device().login == LoginState::untried)) {
    const bool answers = co_await is_open(BmcClient::port);
    co_return note_service(answers);
  }

  BmcClient client(context_.loop, target_.address, target_.link);
  bool answers = false;
  try {
    answers = co_await client.read_root();
  } catch (const Error&) {
    answers = false;
  }
  note_service(answers);
  if (!answers) co_return;
  checked_fully_ = now;
  note_certificate(client.http().certificate());
  if (may_log_in() && wants_reading) co_await visit_bmc(client);
  // A second kind of login is about to be tried, and until then its serial is not known.
  if (!woken_ || device().login != LoginState::untried) device().state = PartState::up;
}

void Watcher::note_certificate(const std::string& presented) {
  Device& bmc = device();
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
  }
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
    bmc.login = LoginState::refused;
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
    if (device().login == LoginState::ok) device().failed_logins = max_failed_logins;
    woken_ = may_log_in();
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
      std::optional<Error> failure;
      co_await save_state(failure);
      if (failure) throw ServiceBusy("no password is sent while failed logins cannot be recorded");
    }
    co_await client.log_in(login, session ? BmcClient::Method::session : BmcClient::Method::basic);
  } catch (const PasswordChangeRequired&) {
    device().failed_logins = 0;
    throw;
  } catch (const ServiceBusy&) {
    // Any other failure stays counted, since the BMC may have judged the password all the same.
    device().failed_logins = std::min(device().failed_logins, before.failed_logins);
    device().login_tag = before.login_tag;
    throw;
  }
  needs_session_ = session;
  device().failed_logins = 0;
  device().login = LoginState::ok;
}

void Watcher::set_power(PowerAction action, Worker::Done done) {
  if (power_done_) throw Error("another power request to this BMC is under way", "wait for it");
  power_action_ = action;
  power_done_ = std::move(done);
  stirred_ = Clock::now();
  wake();
}

void Watcher::end_power_request(const std::optional<Error>& failure) {
  if (power_done_) std::exchange(power_done_, nullptr)(failure);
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
  if (power_done_) {
    co_await client.set_power(power_action_.on, power_action_.hard);
    power_changing_until_ = Clock::now() + 2min;
    end_power_request(std::nullopt);
  }
  if (wants_inventory_) {
    const Inventory found = co_await client.read_inventory();
    device().has_been_read = true;
    device().firmware = found.firmware;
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
  if (power == (power_action_.on ? "on" : "off")) power_changing_until_ = long_ago;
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
