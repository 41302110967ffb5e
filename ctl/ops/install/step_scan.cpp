#include <utility>

#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/plans.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {

namespace {

void show_urls(Console& console, const api::Status& status) {
  console.say("");
  const auto show_url = [&](int unit, api::Service service, const std::string& name,
                            std::string url) {
    for (const api::Port& port : status.forwarding.ports) {
      if (port.unit == unit && port.service == service && port.url) url = shown(port.url);
    }
    console.show(fmt::format("{} web server running at: {}", name, url));
  };
  for (const api::Unit& unit : status.units) {
    if (const auto address = address_of(unit.gateway); address && unit.master)
      show_url(unit.unit, api::Service::web, "V-IPU",
               fmt::format("http://{}:{}", *address, gateway_web_port));
  }
  for (const api::Unit& unit : status.units) {
    if (const auto address = address_of(unit.bmc))
      show_url(unit.unit, api::Service::bmc, "BMC-" + shown(unit.unit),
               "https://" + address->str());
  }
}

}  // namespace

bool all_parts_answer(const api::Status& status) {
  const auto in_use = filtered(status.units, std::not_fn(is_disabled));
  const auto has_enough = [&](api::Role role) {
    const auto is_silent = [&](const api::Unit& unit) { return !is_up(part_in(unit, role)); };
    const auto spares = role == api::Role::rnic ? 0 : std::ssize(spare_parts(status, role));
    return std::ranges::count_if(in_use, is_silent) <= spares;
  };
  return std::ranges::all_of(all_roles, has_enough);
}

void scan_pod(Session& session) {
  // This is long enough for the daemon to use any evidence that it has.
  constexpr auto settling_time = std::chrono::seconds(5);
  Console& console = session.console;
  console.say("Scanning for the machines. One that is booting takes some minutes.");
  std::optional<api::Status> latest;
  UnitProgress progress;
  bool is_moving = false;
  bool said_moving = false;
  Time last_incomplete = Clock::now();
  const auto has_settled = [&] {
    const auto status = daemon_status();
    if (!status) return false;
    latest = status;
    for (const std::string& line : progress.changes(*status)) console.progress(line);
    // Parts move after a change of subnet or `unit replace`. V-IPU must get their new addresses.
    is_moving = has_warning(*status, warn.machines_moving);
    if (is_moving && !std::exchange(said_moving, true))
      console.progress("waiting for parts to move to their addresses");
    if (is_moving || !all_parts_answer(*status)) last_incomplete = Clock::now();
    return (are_units_ready(*status) && !is_moving) ||
           Clock::now() - last_incomplete > settling_time;
  };
  const double seconds = session.options.timeout_seconds;
  const bool ended = poll_until(std::chrono::duration<double>(seconds), has_settled);
  // If the daemon never answered, this call throws the reason.
  const api::Status status = latest ? *latest : pod_status();
  session.result["status"] = encode(status);
  if (ended) return;

  for (const api::Unit& unit : status.units) {
    if (lacking(unit).empty() || unit.state == api::UnitState::write_failed) continue;
    console.say(fmt::format("  - unit {}: {}. Check {}.", unit.unit, lacking(unit),
                            cable_to_check(unit, status)));
  }
  console.show(warnings_view(status.warnings));
  throw Error(fmt::format("after {} s, {}{}", seconds, readiness(status),
                          is_moving ? ", but some parts have yet to move to their addresses" : ""),
              "the service stays up; mend the above, and run this again to go on");
}

void show_cards(Session& session) {
  const api::Status status = pod_status();
  session.result["status"] = encode(status);
  session.console.show("\n" + status_view(status));
  if (!is_ready(status))
    throw Error("the service is up, but not every PCIe IPU is well", "follow the warnings above");
  session.console.say(fmt::format("Done: {}.", readiness(status)), Tone::good);
}

void show_pod(Session& session) {
  Console& console = session.console;
  const api::Status status = pod_status();
  session.result["status"] = encode(status);
  console.say("");
  console.show(is_switched(status) ? racks_view(status.units) : rack_view(status.units));
  for (auto unit = status.units.rbegin(); unit != status.units.rend(); ++unit) {
    std::string serial = shown(unit->serial);
    std::ranges::replace(serial, ' ', '_');
    session.log(fmt::format("Unit {}:  serial {} - BMC {} GW mgmt {} GW rnic {} (via {})",
                            unit->unit, serial, shown(address_of(unit->bmc)),
                            shown(address_of(unit->gateway)), shown(unit->rnic.address),
                            shown(unit->rnic.link)));
  }

  if (!status.cards.empty()) console.show("\n" + cards_view(status.cards));
  if (!is_switched(status)) show_urls(console, status);
  if (!status.warnings.empty()) console.show("\n" + warnings_view(status.warnings));
  console.say("");

  const bool is_complete = are_units_ready(status) && !has_warning(status, warn.password_refused);
  if (is_complete && status.role == api::HostRole::observer) {
    console.say(fmt::format("Done: {}. This host only observes.", readiness(status)), Tone::good);
  } else if (has_warning(status, warn.no_password) || (is_complete && session.lacks_password)) {
    console.warn(
        "The network is up. To finish, give the passwords: run this again on a terminal, or with "
        "--credentials FILE.");
  } else if (!is_complete) {
    throw Error("the network is up, but the pod is not complete",
                is_switched(status) ? "follow the warnings above, or set a dead machine aside with "
                                      "`gcctl unit disable N`, and run this again"
                                    : "follow the warnings above, and run this again");
  } else {
    console.say(fmt::format("Done: {}.", readiness(status)), Tone::good);
  }
}

}  // namespace gcipu
