#include "daemon/model/probes/power_switch.hpp"

#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/machines/maintenance.hpp"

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

Mac bmc_to_change(const State& state, const std::string& target) {
  const Mac bmc = find_bmc(state, target);
  if (state.devices.at(bmc).is_ambiguous()) {
    throw Error("another device answers at that BMC's address, so nothing was sent",
                "follow the warning in `gcctl status`");
  }
  return bmc;
}

void PowerSwitch::request(const input::Command& command, const std::string& target,
                          PowerAction action) {
  if (request_) throw Error("another power request to this BMC is under way", "wait for it");
  action.request = command.request;
  request_ = {action, target, command.user};
  if (!action.on && !action.is_locator) holds_.begin_power_off(command.request, bmc_, command.user);
  timetable_.set(bmc_, request_->deadline, command.asked + time_to_send_power - now());
}

void PowerSwitch::run_deadlines() {
  if (request_ && agenda_.is_due(request_->deadline) && !request_->is_sent)
    fail(too_slow(request_->action));
}

/// A login can take long, so the request is judged again at the moment that it acts.
void PowerSwitch::confirm(const input::ReadyToSwitch& ready) {
  if (!request_ || request_->action.request != ready.request) return;
  Request& request = *request_;
  try {
    if (!request.deadline.is_set() || request.deadline.at <= now()) throw too_slow(request.action);
    if (ready.caller_has_left) throw Error("its caller has gone");
    refuse_under_lock(state_);
    if (bmc_to_change(state_, request.target) != bmc_)
      throw Error("the machines have been renumbered since you asked", "see `gcctl status`");
  } catch (const Error& error) {
    return fail(error);
  }
  // A BMC that refuses one API is asked by the other, so a request may pass here twice.
  if (!std::exchange(request.is_sent, true)) {
    outbox_.log_change({.name = request.action.is_locator ? "locate" : "power",
                        .message = describe(),
                        .mac = bmc_},
                       request.user);
  }
  outbox_.emit(effect::SwitchPower{ready.request});
}

void PowerSwitch::take_result(const input::PowerSent& sent) {
  if (!request_ || request_->action.request != sent.request) return;
  if (!sent.failure.empty()) {
    return fail(Error("the BMC did not confirm the request: " + sent.failure,
                      "see `gcctl unit show` for its power, and try again"));
  }
  if (!request_->action.is_locator) {
    awaited_ = request_->action.on ? Power::on : Power::off;
    changing_until_ = now() + std::chrono::minutes(2);
    if (request_->action.on) holds_.note_power_on(bmc_);
  }
  outbox_.emit(effect::Answer{sent.request, describe()});
  request_.reset();
}

void PowerSwitch::fail(const Error& error) {
  if (!request_->is_sent) holds_.cancel_power_off(request_->action.request);
  outbox_.emit(effect::Answer{request_->action.request, error});
  request_.reset();
}

void PowerSwitch::note_silence() {
  if (!request_) return;
  if (request_->is_sent) return take_result({request_->action.request, "it has stopped answering"});
  fail(Error("the BMC has stopped answering", "see `gcctl status`"));
}

std::string PowerSwitch::describe() const {
  const PowerAction& action = request_->action;
  const Unit* unit = unit_with(state_.units, bmc_);
  const std::string machine =
      unit != nullptr ? fmt::format("unit {}", unit->number) : "the BMC " + bmc_.str();
  if (action.is_locator)
    return fmt::format("the locator of {} is {}", machine, action.on ? "lit" : "off");
  const char* off = action.hard ? "off at once" : "off";
  return fmt::format("{} is told to power {}", machine, action.on ? "on" : off);
}

}  // namespace gcipu
