#include "common/text.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/methods/status_json.hpp"
#include "daemon/methods/unit_edits.hpp"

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
  const size_t pending = service.reload(allow_disruption).size();
  std::string message = "the settings are reloaded";
  if (allow_disruption) message += ", with disruption allowed";
  if (pending > 0) message += fmt::format(", apart from {}", counted(pending, "pending change"));
  return {.name = "reloaded", .message = message};
}

}  // namespace

void add_changes(MethodTable& table, PodService& service, Log& log) {
  using Edit = Event (*)(PodService&, const Json&);
  using Reply = std::function<Json(const Event&)>;
  const auto add = [&](const char* name, Edit edit, const Reply& make_reply) {
    table.add(name, [&service, &log, edit, make_reply](const Call& call, const Respond& respond) {
      // An edit judges by the present, not by the last assessment.
      service.report();
      const Event done = edit(service, call.parameters);
      Event logged = done;
      logged.user = call.user;
      logged.message += fmt::format(" (asked by {})", call.user);
      log.emit(logged);
      service.assess();
      service.store().save([respond,
                            reply = make_reply(done)](const std::optional<Error>& failure) {
        if (!failure) return respond(Result(std::in_place_type<Json>, reply));
        respond(Error(
            ErrorKind::not_saved,
            fmt::format("the change is in force, but a restart would lose it: {}", failure->what()),
            "make room on that disk; the daemon keeps trying to save"));
      });
    });
  };
  const Reply message = [](const Event& done) { return Json{{"message", done.message}}; };
  add("AssignUnit", assign_unit, message);
  add("UnassignUnit", unassign_unit, message);
  add("ReplaceUnit", replace_unit, message);
  add("SetUnitEnabled", set_unit_enabled, message);
  add("Trust", trust, message);
  add("ForgetLease", forget_lease, message);
  add("Discover", discover, message);
  add("SetForwarding", set_forwarding, [&service](const Event&) {
    return Json{{"forwarding", forwarding_json(service.report().forwarding)}};
  });
  add("Reload", reload, [&service](const Event& done) {
    return Json{{"message", done.message}, {"pending", service.pending()}};
  });
}

}  // namespace gcipu
