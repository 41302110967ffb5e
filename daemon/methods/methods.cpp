#include "daemon/methods/methods.hpp"

#include "common/base/names.hpp"
#include "common/text/serial.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/watch/verdict.hpp"

namespace gcipu {
namespace {

using UnitsByMac = std::map<Mac, const Unit*>;

UnitsByMac units_by_rnic(const Units& units) {
  UnitsByMac found;
  for (const Unit& unit : units) {
    if (unit.rnic) found.emplace(unit.rnic->mac, &unit);
  }
  return found;
}

api::Lease lease_of(const Model& model, const UnitsByMac& units, const LinkStatus& link,
                    const Mac& mac, const dhcp::Binding& binding, Time now) {
  const State& state = model.state();
  api::Lease lease{mac, binding.address, link.shown_name(), binding.state, {}, binding.kept};
  const auto holds_it = [&](const Prefix& slice) { return slice.contains_host(binding.address); };
  if (binding.next || std::ranges::none_of(link.plan.addresses, holds_it))
    lease.state = api::LeaseState::moving;
  if (binding.state == api::LeaseState::bound)
    lease.expires_in = std::chrono::ceil<std::chrono::seconds>(binding.expires - now).count();
  const bool is_rnic = link.plan.role == LinkRole::rdma;
  const Unit* unit = value_or_empty(units, mac);
  if (unit != nullptr && (!is_rnic || unit->link == link.plan.name)) lease.unit = unit->number;
  if (const Device* device = find_value(state.devices, mac)) lease.role = device->role;
  if (const FixedHost* host = find_by(model.settings().hosts, &FixedHost::mac, mac))
    lease.host = host->name;
  if (is_rnic && !lease.host) lease.role = Role::rnic;
  return lease;
}

std::string explain(Evidence evidence, Role role, const std::string& link) {
  switch (evidence) {
    case Evidence::pin:
      return "an operator's pin";
    case Evidence::cable:
      return role == Role::rnic ? "it is on the cable of " + link
                                : "it answered for its management address on " + link;
    case Evidence::metrics:
      return "the gateway's metrics name the BMC's serial";
    case Evidence::address:
      return "it already had this slot's address";
    case Evidence::probe:
      return "the gateway answered for its management address from the RNIC's MAC, on " + link;
    case Evidence::elimination:
      break;
  }
  return fmt::format("it was the last {} left once the others were proven", noun_for(role));
}

api::UnitDetails unit_details(const Model& model, const std::string& name) {
  const State& state = model.state();
  const Unit& unit = find_unit(state, name);
  api::UnitDetails details{*model.report().unit_of({.unit = unit.number})};
  if (const Device* bmc = device_of(unit.bmc, state.devices)) {
    const Identity& identity = bmc->identity;
    details.firmware = api::unless_empty(identity.firmware);
    if (bmc->is_up()) details.power = bmc->reading.power;
    if (!bmc->is_down()) details.login = bmc->login.state;
    if (bmc->is_up()) details.clock_error = bmc->reading.clock_error;
    details.certificate = api::unless_empty(bmc->trust.certificate.known);
    if (!identity.serial.empty())
      details.evidence.push_back({"serial " + identity.serial, identity.serial_source});
  }
  for (const auto& [part, role] :
       {std::pair{unit.bmc, Role::bmc}, {unit.gateway, Role::gateway}, {unit.rnic, Role::rnic}}) {
    if (!part) continue;
    details.evidence.push_back(
        {fmt::format("{} {}", noun_for(role), part->mac),
         explain(part->evidence, role, details.unit.rnic.link.value_or(""))});
  }
  details.assigned = find_by(state.pins, &Pin::unit, unit.number) != nullptr;
  if (unit.gateway)
    details.last_outage = value_or_empty(state.story.service, unit.gateway->mac).last_outage;
  const bool is_pinned =
      details.assigned || find_by(model.settings().units, &Pin::unit, unit.number) != nullptr;
  const char* otherwise = model.settings().is_switched()
                              ? "the addresses that its parts had"
                              : "the order of the RDMA links' names, kept since then";
  details.evidence.push_back(
      {fmt::format("number {}", unit.number), is_pinned ? "an operator's pin" : otherwise});
  details.sensors = model.sensors().sensors_of(unit);
  return details;
}

/// Times are compared as text, for which a year must have four digits.
constexpr std::time_t latest_time = 253402300799 - 86400;

std::time_t read_time(const std::string& text) {
  if (const auto time = parse_timestamp(text))
    return std::clamp<std::time_t>(*time, 0, latest_time);
  throw Error(ErrorKind::invalid_argument, fmt::format("\"{}\" is not a time", printable(text)),
              "write it like 2026-03-01T22:00:00Z");
}

void add_report(MethodTable& table, Driver& driver) {
  table.add<api::GetReport>([&](const auto& request, const Call& call, const auto& respond) {
    constexpr std::time_t thirty_days = std::time_t{30} * 86400;
    const std::time_t end =
        std::min(std::time(nullptr), request.until ? read_time(*request.until) : latest_time);
    const std::time_t since =
        request.since ? read_time(*request.since) : std::max<std::time_t>(0, end - thirty_days);
    if (since > end)
      throw Error(ErrorKind::invalid_argument, "that period ends before it starts",
                  "give an earlier --since");
    // After the clock has stepped back, some of what is past is dated a little in the future.
    const std::time_t until =
        request.until ? read_time(*request.until) : end + std::min<std::time_t>(end - since, 86400);
    const auto answer = [=](const Usage& usage, const std::optional<Error>& failure) {
      failure ? respond(*failure) : respond(report_of(usage, since, end));
    };
    table.identify(call.caller, [=, &driver](Party party) {
      driver.history().add_up(party, since, until, answer,
                              [respond] { respond(too_many_calls()); });
    });
  });
}

HistoryQuery history_query(const Model& model, const api::GetHistory& request) {
  HistoryQuery query{.after = request.after.value_or(0)};
  if (request.since) query.since = timestamp(read_time(*request.since));
  if (!request.unit) return query;
  // A machine that has left the pod can still be asked for by its serial.
  const std::string name(trim(*request.unit));
  if (looks_like_serial(name)) {
    query.serial = name;
    return query;
  }
  query.unit = find_unit(model.state(), name).number;
  for (const api::Unit& unit : model.report().status.units) {
    if (unit.serial) query.serials_in_pod.push_back(*unit.serial);
    if (unit.unit == query.unit) query.serial = unit.serial.value_or("");
  }
  return query;
}

api::ListLeases::Reply list_leases(const Model& model, Time now) {
  const dhcp::Counters& counters = model.counters();
  api::ListLeases::Reply reply{
      {}, counters.list_received(), counters.list_sent(), counters.list_dropped()};
  const UnitsByMac by_mac = units_by_mac(model.state().units);
  const UnitsByMac by_rnic = units_by_rnic(model.state().units);
  for (const LinkStatus& link : model.report().links) {
    const dhcp::Bindings* bindings = find_value(model.state().bindings, link.plan.name);
    if (bindings == nullptr) continue;
    const UnitsByMac& units = link.plan.role == LinkRole::rdma ? by_rnic : by_mac;
    const auto first = std::ssize(reply.leases);
    for (const auto& [mac, binding] : *bindings)
      reply.leases.push_back(lease_of(model, units, link, mac, binding, now));
    std::ranges::sort(reply.leases.begin() + first, reply.leases.end(), {}, &api::Lease::address);
  }
  return reply;
}

api::ListHostKeys::Reply list_host_keys(const Model& model) {
  api::ListHostKeys::Reply reply;
  const UnitsByMac units = units_by_mac(model.state().units);
  for (const auto& [mac, device] : model.state().devices) {
    if (!device.trust.admitted) continue;
    // The key is given only if going by the unit's number would find the wrong login.
    const int key = device.credentials.key;
    const Unit* unit = value_or_empty(units, mac);
    const bool is_by_number = unit == nullptr || unit->number == key ||
                              (key == 0 && !model.credentials().units.contains(unit->number));
    reply.keys.push_back({mac, api::unless_empty(device.trust.ssh_key.known),
                          is_by_number ? std::nullopt : std::optional(key)});
  }
  return reply;
}

/// The Model judges every command. This only words the reply.
template <typename Method>
typename Method::Reply reply_to(const Model& model, const std::string& message) {
  if constexpr (std::same_as<Method, api::Reload>) {
    return {message, model.pending()};
  } else if constexpr (std::same_as<Method, api::SetForwarding>) {
    return {model.report().status.forwarding};
  } else {
    return {message};
  }
}

input::Command::Action action_for(Driver& /*driver*/, const auto& request) { return request; }

input::Command::Action action_for(Driver& driver, const api::BeginSurvey& request) {
  driver.recorder().begin(Commands::read_mac(request.mac));
  return request;
}

input::Command::Action action_for(Driver& driver, const api::Reload& request) {
  return input::Reload{driver.read_configuration(), request.allow_disruption.value_or(false)};
}

template <typename Request, unsigned Traits>
void add_command(MethodTable& table, Driver& driver, input::Rule<Request, Traits> /*rule*/) {
  using Method = std::conditional_t<std::same_as<Request, input::Reload>, api::Reload, Request>;
  table.add<Method>([&driver](const Method& request, const Call& call,
                              const Responder<typename Method::Reply>& respond) {
    const auto answer = [&driver, respond](const effect::Answer& result) {
      if (const auto* error = std::get_if<Error>(&result.outcome)) return respond(*error);
      respond(reply_to<Method>(driver.model(), std::get<std::string>(result.outcome)));
    };
    driver.submit(action_for(driver, request),
                  {call.user, call.arrived, call.caller.has_left, answer});
  });
}

/// The status is asked for most, so all get the same reply until the pod is assessed again.
void add_status(MethodTable& table, Driver& driver) {
  const auto latest = std::make_shared<std::shared_ptr<Outgoing>>();
  driver.listeners.emplace_back([latest](const Model&) { latest->reset(); });
  table.add(api::method_of<api::GetStatus>,
            [&driver, latest](const Json&, const Call&, const Respond& respond) {
              const Model& model = driver.model();
              if (!*latest) *latest = Outgoing::of(model.report().status);
              respond(*latest);
            });
}

}  // namespace

void add_methods(MethodTable& table, Driver& driver) {
  add_status(table, driver);
  table.add<api::GetVersion>([](const auto&) { return api::GetVersion::Reply{product_version()}; });
  table.add<api::GetUnit>(
      [&](const auto& query) { return unit_details(driver.model(), query.unit); });
  table.add<api::ListLeases>(
      [&](const auto&) { return list_leases(driver.model(), Clock::now()); });
  table.add<api::ListHostKeys>([&](const auto&) { return list_host_keys(driver.model()); });
  table.add<api::GetForwarding>([&](const auto&) {
    return api::GetForwarding::Reply{driver.model().report().status.forwarding};
  });
  table.add<api::ListSensors>([&](const auto&) { return driver.model().sensors().list(); });
  table.add<api::ListVitals>(
      [&](const auto&) { return api::ListVitals::Reply{driver.model().sensors().vitals()}; });
  table.add<api::GetTrend>([&](const auto& query) {
    const Model& model = driver.model();
    auto reply = model.sensors().trend_of(find_unit(model.state(), query.unit));
    reply.now = timestamp();
    return reply;
  });
  table.add<api::GetSensorTrend>([&](const auto& query) {
    const Model& model = driver.model();
    return api::GetSensorTrend::Reply{
        model.sensors().trend_of(find_unit(model.state(), query.unit), query.sensor)};
  });
  add_survey_methods(table, driver);
  table.add<api::ListIpus>([&](const auto&) { return driver.model().ipus(); });
  table.add<api::GetEnergy>([&](const auto& query) {
    const auto joules = driver.model().meter().joules_of(query.partition, Clock::now());
    return api::GetEnergy::Reply{joules ? std::optional(*joules / 3.6e6) : std::nullopt};
  });
  add_report(table, driver);
  table.add<api::CheckPod>([&](const auto&) { return driver.model().report().check; });
  table.add<api::GetImpact>([&](const auto& query) {
    const Model& model = driver.model();
    return api::GetImpact::Reply{
        impact_of(model.report().status, find_numbers(model.state(), query.units))};
  });
  table.add<api::PreviewReload>([&](const auto& query) {
    return api::PreviewReload::Reply{
        driver.model().pending_after(driver.read_configuration(query.settings))};
  });
  table.add<api::GetHistory>([&](const auto& request, const Call& call, const auto& respond) {
    const HistoryQuery asked = history_query(driver.model(), request);
    table.identify(call.caller, [&driver, query = asked, respond](Party party) mutable {
      query.is_for_admin = party.is_admin;
      driver.history().read(party, query, respond, [respond] { respond(too_many_calls()); });
    });
  });
  table.add<api::Watch>([](const auto&) {
    return api::Watch::Reply{event_record({Level::info, "watching", "watching for events"})};
  });

  boost::mp11::mp_for_each<input::CommandTable>(
      [&](auto rule) { add_command(table, driver, rule); });
}

}  // namespace gcipu
