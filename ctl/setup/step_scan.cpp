#include <algorithm>
#include <utility>

#include "common/text.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/views/progress.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// Long enough for the daemon to use any evidence that it has.
constexpr auto settling_time = std::chrono::seconds(5);

/// Every part answers, whether or not it is known which machine it is in.
bool all_parts_answer(const Json& status) {
  std::map<std::string, int> lacking;
  for (const Json& unit : member(status, "units")) {
    if (member(unit, "state") == "disabled") continue;
    if (!is_up(member(unit, "rnic"))) return false;
    for (const char* role : {"bmc", "gateway"}) lacking[role] += is_up(member(unit, role)) ? 0 : 1;
  }
  for (const Json& device : member(status, "unassigned")) {
    lacking[string_member(device, "role")] -= is_up(device) ? 1 : 0;
  }
  return lacking["bmc"] <= 0 && lacking["gateway"] <= 0;
}

/// After a change of subnet or `unit replace`. V-IPU must not be given an address that is going.
bool any_is_moving(const Json& status) { return has_warning(status, "machines-moving"); }

void explain_what_is_missing(Console& console, const Json& status) {
  for (const Json& unit : member(status, "units")) {
    const std::string missing = lacking(unit);
    if (missing.empty() || member(unit, "state") == "write-failed") continue;
    console.say(fmt::format("  - unit {}: {}. Check {}.", shown(unit, "unit"), missing,
                            cable_to_check(unit, status)));
  }
}

}  // namespace

void scan_pod(Session& session) {
  Console& console = session.console;
  console.say("Scanning for the machines. One that is booting takes some minutes.");
  Json status;
  UnitProgress progress;
  bool said_moving = false;
  Time last_incomplete = Clock::now();
  const bool ended =
      poll_until(std::chrono::duration<double>(session.options.timeout_seconds), [&] {
        const auto fresh = daemon_status();
        if (!fresh) return false;
        status = *fresh;
        for (const std::string& line : progress.changes(status)) console.progress(line);
        const bool is_moving = any_is_moving(status);
        if (is_moving && !std::exchange(said_moving, true))
          console.progress("waiting for parts to move to their addresses");
        if (is_moving || !all_parts_answer(status)) last_incomplete = Clock::now();
        return (member(status, "state") == "ready" && !is_moving) ||
               Clock::now() - last_incomplete > settling_time;
      });
  if (status.is_null()) call_daemon("GetStatus");
  session.result["status"] = status;
  if (ended) return;

  explain_what_is_missing(console, status);
  console.show(warnings_view(member(status, "warnings")));
  throw Error(
      fmt::format(
          "after {} s, {}{}", session.options.timeout_seconds, readiness(status),
          any_is_moving(status) ? ", but some parts have yet to move to their addresses" : ""),
      "the service stays up; mend the above, and run this again to go on");
}

void show_pod(Session& session) {
  Console& console = session.console;
  const Json status = session.result["status"] = call_daemon("GetStatus");
  const Json& units = member(status, "units");
  console.say("");
  console.show(rack_view(units));
  const auto address = [](const Json& unit, const char* part) {
    return shown(member(unit, part), "address");
  };
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    std::string serial = shown(*unit, "serial");
    std::ranges::replace(serial, ' ', '_');
    session.log_unit_line(fmt::format("Unit {}:  serial {} - BMC {} GW mgmt {} GW rnic {} (via {})",
                                      shown(*unit, "unit"), serial, address(*unit, "bmc"),
                                      address(*unit, "gateway"), address(*unit, "rnic"),
                                      shown(member(*unit, "rnic"), "link")));
  }

  console.say("");
  const Json& ports = member(member(status, "forwarding"), "ports");
  const auto show_url = [&](const Json& unit, const char* service, const std::string& name,
                            const std::string& direct) {
    const auto port = std::find_if(ports.begin(), ports.end(), [&](const Json& p) {
      return member(p, "unit") == member(unit, "unit") && member(p, "service") == service &&
             !member(p, "url").is_null();
    });
    console.show(fmt::format("{} web server running at: {}", name,
                             port != ports.end() ? shown(*port, "url") : direct));
  };
  for (const Json& unit : units) {
    if (member(unit, "master") != true || address(unit, "gateway") == "-") continue;
    show_url(unit, "web", "V-IPU",
             fmt::format("http://{}:{}", address(unit, "gateway"), gateway_web_port));
  }
  for (const Json& unit : units) {
    if (address(unit, "bmc") != "-")
      show_url(unit, "bmc", "BMC-" + shown(unit, "unit"), "https://" + address(unit, "bmc"));
  }
  if (!member(status, "warnings").empty())
    console.show("\n" + warnings_view(member(status, "warnings")));
  console.say("");

  if (has_warning(status, "no-password") ||
      (member(status, "state") == "ready" && !has_warning(status, "password-refused") &&
       session.lacks_password)) {
    console.say(
        "The network is up. To finish, give the passwords: run this again on a terminal, or with "
        "--credentials FILE.",
        Tone::caution);
  } else if (member(status, "state") != "ready" || has_warning(status, "password-refused")) {
    throw Error("the network is up, but the pod is not complete",
                "follow the warnings above, and run this again");
  } else {
    console.say(fmt::format("Done: {}.", readiness(status)), Tone::good);
  }
}

}  // namespace gcipu
