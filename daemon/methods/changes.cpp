#include <utility>

#include "common/text.hpp"
#include "daemon/methods/maintenance_edits.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/methods/status_json.hpp"
#include "daemon/methods/unit_edits.hpp"
#include "daemon/service/maintenance.hpp"

namespace gcipu {
namespace {

Event set_forwarding(PodService& service, const Json& in) {
  const bool enabled = member(in, "enabled") == true;
  if (enabled && !service.report().forwarding.allowed) {
    throw Error(
        ErrorKind::not_permitted, "the settings forbid port forwarding",
        fmt::format("remove \"allow_port_forwarding\": false from {} and run `gcctl reload`",
                    service.paths().settings));
  }
  service.state().forwarding = enabled;
  return {.name = "forwarding", .message = enabled ? "forwarding is on" : "forwarding is off"};
}

Event discover(PodService& service, const Json& /*in*/) {
  service.discover();
  return {.name = "discover", .message = "every device is being probed again"};
}

Event reload(PodService& service, const Json& in) {
  const bool allow_disruption = member(in, "allow_disruption") == true;
  if (allow_disruption) refuse_under_lock(service.state());
  const size_t pending = service.reload(allow_disruption).size();
  std::string message = "the settings are reloaded";
  if (allow_disruption) message += ", with disruption allowed";
  if (pending > 0) message += fmt::format(", apart from {}", counted(pending, "pending change"));
  return {.name = "reloaded", .message = message};
}

Event asked_by(const JsonCall& call, Event event) {
  event.user = call.user;
  event.message += fmt::format(" (asked by {})", call.user);
  return event;
}

/// A request passes this when it comes, and again just before it is sent to the BMC.
Mac bmc_that_may_be_switched(PodService& service, const JsonCall& call) {
  service.report();
  refuse_under_lock(service.state());
  if (call.caller_has_left()) throw Error("its caller has gone");
  const Mac bmc = find_bmc(service.state(), string_member(call.parameters, "target"));
  if (service.state().devices.at(bmc).is_ambiguous()) {
    throw Error("another device answers at that BMC's address, so nothing was sent",
                "follow the warning in `gcctl status`");
  }
  return bmc;
}

void set_power(PodService& service, Log& log, const JsonCall& call, const Respond& respond) {
  const Mac bmc = bmc_that_may_be_switched(service, call);
  const PowerAction action{member(call.parameters, "on") == true,
                           member(call.parameters, "hard") == true};
  const Event event{.name = "power",
                    .message = fmt::format("the BMC {} is told to power {}", bmc,
                                           action.on     ? "on"
                                           : action.hard ? "off at once"
                                                         : "off"),
                    .mac = bmc};
  const auto gate = [&service, &log, call, bmc, event, is_logged = false]() mutable {
    if (bmc_that_may_be_switched(service, call) != bmc)
      throw Error("the machines have been renumbered since you asked", "see `gcctl status`");
    if (!std::exchange(is_logged, true)) log.emit(asked_by(call, event));
  };
  const auto done = [respond, event](const std::optional<Error>& failure) {
    respond(failure ? Result(*failure)
                    : Result(std::in_place_type<Json>, Json{{"message", event.message}}));
  };
  service.prober().set_power(bmc, {action, call.arrived, gate, done});
}

}  // namespace

void add_changes(MethodTable& table, PodService& service, Log& log) {
  using Edit = std::function<Event(const JsonCall&)>;
  using Reply = std::function<Json(const Event&)>;
  const auto add_edit = [&](const api::Method& name, const Edit& edit, const Reply& make_reply) {
    add_json(
        table, name,
        [&service, &log, edit, make_reply](const JsonCall& call, const Respond& respond) {
          // An edit judges by the present, not by the last assessment.
          service.report();
          const Event done = edit(call);
          log.emit(asked_by(call, done));
          service.assess();
          service.store().save(
              [respond, reply = make_reply(done)](const std::optional<Error>& failure) {
                if (!failure) return respond(Result(std::in_place_type<Json>, reply));
                respond(Error(ErrorKind::not_saved,
                              fmt::format("the change is in force, but a restart would lose it: {}",
                                          failure->what()),
                              "make room on that disk; the daemon keeps trying to save"));
              });
        });
  };
  const auto add = [&](const api::Method& name, Event (*edit)(PodService&, const Json&),
                       const Reply& make_reply) {
    add_edit(
        name, [&service, edit](const JsonCall& call) { return edit(service, call.parameters); },
        make_reply);
  };
  const Reply message = [](const Event& done) { return Json{{"message", done.message}}; };
  add(api::method_of<api::AssignUnit>, assign_unit, message);
  add(api::method_of<api::UnassignUnit>, unassign_unit, message);
  add(api::method_of<api::ReplaceUnit>, replace_unit, message);
  add(api::method_of<api::SetUnitEnabled>, set_unit_enabled, message);
  add(api::method_of<api::Trust>, trust, message);
  add(api::method_of<api::OfferHostKey>, offer_host_key, message);
  add_json(table, api::method_of<api::SetPower>, [&](const JsonCall& call, const Respond& respond) {
    set_power(service, log, call, respond);
  });
  add(api::method_of<api::SetRelease>, set_release, message);
  add_edit(
      api::method_of<api::BeginMaintenance>,
      [&service](const JsonCall& call) {
        return begin_maintenance(service, call.parameters, call.user);
      },
      message);
  add(api::method_of<api::EndMaintenance>, end_maintenance, message);
  add(api::method_of<api::BeginWrite>, begin_write, message);
  add(api::method_of<api::EndWrite>, end_write, message);
  add(api::method_of<api::AllowRepin>, allow_repin, message);
  add(api::method_of<api::ForgetLease>, forget_lease, message);
  add(api::method_of<api::Discover>, discover, message);
  add(api::method_of<api::SetForwarding>, set_forwarding, [&service](const Event&) {
    return Json{{"forwarding", forwarding_json(service.report().forwarding)}};
  });
  add(api::method_of<api::Reload>, reload, [&service](const Event& done) {
    return Json{{"message", done.message}, {"pending", service.pending()}};
  });
}

}  // namespace gcipu
