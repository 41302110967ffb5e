// How a Probe carries a request to switch its machine's power or locator.
#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/machines/maintenance.hpp"
#include "daemon/model/machines/probe.hpp"

namespace gcipu {
namespace {

/// The request may take 10 s more, and its answer still comes before a caller on D-Bus gives up.
constexpr auto time_to_send_power = std::chrono::seconds(14);

Error too_slow(const PowerAction& action) {
  return Error(fmt::format("the BMC answers too slowly, so the {} was not changed",
                           action.is_locator ? "locator" : "power"),
               "try again; if this lasts, restart the BMC");
}

}  // namespace

Mac bmc_to_switch(const State& state, const std::string& target) {
  refuse_under_lock(state);
  const Mac bmc = find_bmc(state, target);
  if (state.devices.at(bmc).is_ambiguous()) {
    throw Error("another device answers at that BMC's address, so nothing was sent",
                "follow the warning in `gcctl status`");
  }
  return bmc;
}

void Probe::request_switch(const input::Command& command, const std::string& target,
                           PowerAction action) {
  if (power_request_) throw Error("another power request to this BMC is under way", "wait for it");
  action.request = command.request;
  power_request_ = {action, target, command.user};
  if (!action.on && !action.is_locator)
    holds_.begin_power_off(command.request, ref_.mac, command.user);
  set(power_request_->deadline, command.asked + time_to_send_power - context_.now);
  last_change_ = context_.now;
  cut_poll_short();
  wake();
}

void Probe::check_power_deadline() {
  if (power_request_ && context_.is_due(power_request_->deadline) && !power_request_->is_sent)
    fail_power_request(too_slow(power_request_->action));
}

/// A login can take long, so the request is judged again at the moment that it acts.
void Probe::on(const input::ReadyToSwitch& ready) {
  if (!power_request_ || power_request_->action.request != ready.request) return;
  PowerRequest& request = *power_request_;
  try {
    if (!request.deadline.is_set() || request.deadline.at <= context_.now)
      throw too_slow(request.action);
    if (ready.caller_has_left) throw Error("its caller has gone");
    if (bmc_to_switch(context_.state, request.target) != ref_.mac)
      throw Error("the machines have been renumbered since you asked", "see `gcctl status`");
  } catch (const Error& error) {
    return fail_power_request(error);
  }
  // A BMC that refuses one API is asked by the other, so a request may pass here twice.
  if (!std::exchange(request.is_sent, true)) {
    context_.log_change({.name = request.action.is_locator ? "locate" : "power",
                         .message = describe_power_request(),
                         .mac = ref_.mac},
                        request.user);
  }
  context_.emit(effect::SwitchPower{ready.request});
}

void Probe::on(const input::PowerSent& sent) {
  if (!power_request_ || power_request_->action.request != sent.request) return;
  if (!sent.failure.empty()) {
    return fail_power_request(Error("the BMC did not confirm the request: " + sent.failure,
                                    "see `gcctl unit show` for its power, and try again"));
  }
  if (!power_request_->action.is_locator) {
    awaited_power_ = power_request_->action.on ? Power::on : Power::off;
    power_changing_until_ = context_.now + std::chrono::minutes(2);
    if (power_request_->action.on) holds_.note_power_on(ref_.mac);
  }
  context_.emit(effect::Answer{sent.request, describe_power_request()});
  power_request_.reset();
}

void Probe::fail_power_request(const Error& error) {
  if (!power_request_->is_sent) holds_.cancel_power_off(power_request_->action.request);
  context_.emit(effect::Answer{power_request_->action.request, error});
  power_request_.reset();
}

std::string Probe::describe_power_request() const {
  const PowerAction& action = power_request_->action;
  if (action.is_locator) {
    const Unit* unit = unit_with(context_.state.units, ref_.mac);
    return fmt::format(
        "the locator of {} is {}",
        unit != nullptr ? fmt::format("unit {}", unit->number) : "the BMC " + ref_.mac.str(),
        action.on ? "lit" : "off");
  }
  const char* off = action.hard ? "off at once" : "off";
  return fmt::format("the BMC {} is told to power {}", ref_.mac, action.on ? "on" : off);
}

Error Probe::why_not_switched() const {
  const Device& bmc = device();
  if (!bmc.reading.trouble.empty()) {
    return Error("the BMC did not take the request: " + bmc.reading.trouble,
                 power_request_ ? "try again, or with --hard" : "try again");
  }
  if (bmc.login.state == LoginState::ok || bmc.login.state == LoginState::untried)
    return Error("the BMC's web service does not answer", "wait for it to boot");
  if (bmc.login.state == LoginState::stranger && context_.settings.is_switched()) {
    return Error("that BMC is not admitted, so it is sent no password",
                 fmt::format("if it is one of the pod's, run `gcctl unit trust {}`", ref_.mac));
  }
  return Error(fmt::format("cannot log in to the BMC ({})", name_of(bmc.login.state)),
               "follow the warning in `gcctl status`");
}

}  // namespace gcipu
