#include "daemon/methods/methods.hpp"

#include "common/names.hpp"
#include "daemon/methods/queries.hpp"

namespace gcipu {
namespace {

api::Done done(const Model&, const std::string& message) { return {message}; }

api::Reload::Reply reloaded(const Model& model, const std::string& message) {
  return {message, model.pending()};
}

api::GetForwarding::Reply forwarding_of(const Model& model, const std::string& /*message*/) {
  return {model.report().status.forwarding};
}

/// The Model judges every command. A handler only words the reply.
template <typename Reply>
void submit(Driver& driver, input::Command::Action action, const Call& call,
            const Responder<Reply>& respond,
            Reply (*reply)(const Model&, const std::string& message)) {
  const auto answer = [&driver, respond, reply](const effect::Answer& result) {
    if (const auto* error = std::get_if<Error>(&result.outcome)) return respond(*error);
    respond(reply(driver.model(), std::get<std::string>(result.outcome)));
  };
  driver.submit(std::move(action), {call.user, call.arrived, call.caller_has_left, answer});
}

template <typename... Commands>
void add_commands(MethodTable& table, Driver& driver) {
  const auto handler = [&driver](const input::Command::Action& action, const Call& call,
                                 const Responder<api::Done>& respond) {
    submit(driver, action, call, respond, done);
  };
  (table.add<Commands>(handler), ...);
}

}  // namespace

void add_methods(MethodTable& table, Driver& driver) {
  table.add<api::GetStatus>([&](const auto&) { return driver.model().report().status; });
  table.add<api::GetVersion>([](const auto&) { return api::GetVersion::Reply{product_version()}; });
  table.add<api::GetUnit>(
      [&](const auto& query) { return unit_details(driver.model(), query.unit); });
  table.add<api::ListLeases>(
      [&](const auto&) { return list_leases(driver.model(), Clock::now()); });
  table.add<api::ListHostKeys>([&](const auto&) { return list_host_keys(driver.model()); });
  table.add<api::GetForwarding>([&](const auto&) { return forwarding_of(driver.model(), {}); });
  table.add<api::Watch>([](const auto&) {
    return api::Watch::Reply{event_record({Level::info, "watching", "watching for events"})};
  });

  add_commands<api::AssignUnit, api::UnassignUnit, api::ReplaceUnit, api::SetUnitEnabled,
               api::Trust, api::OfferHostKey, api::ForgetLease, api::SetRelease,
               api::BeginMaintenance, api::EndMaintenance, api::BeginWrite, api::EndWrite,
               api::AllowRepin, api::SetPower, api::Discover>(table, driver);
  table.add<api::SetForwarding>([&](const auto& command, const Call& call, const auto& respond) {
    submit(driver, command, call, respond, forwarding_of);
  });
  table.add<api::Reload>([&](const auto& command, const Call& call, const auto& respond) {
    submit(driver, input::Reload{driver.read_configuration(), command.allow_disruption == true},
           call, respond, reloaded);
  });
}

}  // namespace gcipu
