#include "ctl/gcctl/verbs.hpp"

#include <cctype>

#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/client/client.hpp"
#include "ctl/gcctl/wait.hpp"
#include "ctl/power/power.hpp"
#include "ctl/system/process.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

using Type = Argument::Type;
std::string message_view(const api::Done& reply) {
  std::string text = shown(reply.message) + ".";
  text.front() = static_cast<char>(std::toupper(text.front()));
  return wrap("", text);
}

template <typename Reply>
void print(const Invocation& invocation, const Json& reply, std::string (*view)(const Reply&)) {
  fmt::print("{}", invocation.as_json ? to_text(reply, 2) + "\n" : view(decode<Reply>(reply)));
}

/// Calls a method with `request` and the verb's arguments, and shows the reply.
template <typename M>
auto calling(const M& request, std::string (*view)(const typename M::Reply&) = message_view) {
  return [=](const Invocation& invocation) {
    M filled = request;
    decode(invocation.arguments, filled);
    print(invocation, invocation.client.call_for_json(filled), view);
    return 0;
  };
}

std::string ports_view(const api::GetForwarding::Reply& reply) {
  return forwarding_view(reply.forwarding);
}

int wait(const Invocation& invocation) {
  const Json& timeout = member(invocation.arguments, "timeout");
  return wait_for_pod(invocation.client,
                      timeout.is_null() ? std::nullopt : std::optional(timeout.get<double>()),
                      invocation.as_json);
}

int watch(const Invocation& invocation) {
  invocation.client.watch([&](const Json& event) {
    fmt::print("{}",
               invocation.as_json ? to_text(event) + "\n" : event_view(decode<api::Event>(event)));
    std::fflush(stdout);
  });
  return 0;
}

int reload(const Invocation& invocation) {
  const Json reply = invocation.client.call_for_json(decode<api::Reload>(invocation.arguments));
  print(invocation, reply, message_view);
  std::string changes;
  for (const std::string& change : decode<api::Reload::Reply>(reply).pending) {
    changes += "\n  " + printable(change);
  }
  if (changes.empty()) return 0;
  print_error("gcctl",
              Error("these changes would stop a running job, and wait for consent:" + changes,
                    "when no job runs, run `gcctl reload --allow-disruption`"));
  return 1;
}

auto power(PowerVerb verb) {
  return [verb](const Invocation& invocation) {
    const Json& given = invocation.arguments;
    const Json& names = member(given, "units");
    if (names.is_null() == (member(given, "all") != true)) {
      throw Error(ErrorKind::invalid_argument, "give either some units or --all",
                  "see `gcctl power --help`");
    }
    Console console(invocation.as_json ? stderr : stdout);
    const auto units =
        choose_units(invocation.client, names.is_null() ? Words() : names.get<Words>());
    if (member(given, "yes") != true) confirm_power(console, verb, units);
    const auto results =
        change_power(console, invocation.socket, verb, member(given, "hard") == true, units);
    if (invocation.as_json) fmt::print("{}\n", to_text({{"units", encode(results)}}, 2));
    return power_exit_status(results);
  };
}

/// A program of its own, so that the other verbs do not load what it needs.
int doctor(const Invocation& invocation) {
  Words words{own_program("gcctl-doctor"),
              invocation.socket.empty() ? "--bus" : "--socket=" + invocation.socket};
  if (invocation.as_json) words.emplace_back("--json");
  for (const char* key : {"config", "report"}) {
    const std::string value = string_member(invocation.arguments, key);
    if (!value.empty()) words.push_back(fmt::format("--{}={}", key, value));
  }
  become({words});
}

/// Works without a daemon, since that is when a version is most often wanted.
int version(const Invocation& invocation) {
  std::optional<std::string> daemon;
  try {
    daemon = invocation.client.call(api::GetVersion{}).version;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable) throw;
  }
  if (invocation.as_json) {
    fmt::print("{}\n", to_text({{"version", product_version()}, {"daemon", encode(daemon)}}, 2));
  } else {
    fmt::print("gcctl {}\ngc-ipu-networkd {}\n", product_version(),
               shown(daemon.value_or("is not running")));
  }
  return 0;
}

}  // namespace

const std::vector<Verb>& verbs() {
  static const Argument number{"N", "unit", Type::unit_number, "The unit's number"};
  static const std::vector<Argument> power_arguments{
      {"UNIT", "units", Type::texts, "Numbers or serials"},
      {"--all", "all", Type::flag, "Every unit that is not disabled"},
      {"--hard", "hard", Type::flag, "Cut the power, with no shutdown first"},
      {"--yes", "yes", Type::flag, "Do not ask first"}};
  // clang-format off
  static const std::vector<Verb> all{
      {"status", "Show the rack, its links, forwards and warnings", "status", {},
       calling(api::GetStatus{}, status_view)},
      {"wait", "Wait until the pod is ready", "wait --timeout 600",
       {{"--timeout", "timeout", Type::seconds, "Give up after S seconds, and say what is missing", "S"}},
       wait},
      {"watch", "Show events as they happen", "watch --json", {}, watch},
      {"leases", "List the DHCP bindings and counters", "leases", {},
       calling(api::ListLeases{}, leases_view)},
      {"lease", "Change a binding", "lease forget 70:69:79:20:01:2a"},
      {"lease forget", "Forget a device that has gone, and free its address",
       "lease forget 70:69:79:20:01:2a", {{"MAC", "mac", Type::text, "The device's MAC"}},
       calling(api::ForgetLease{})},
      {"forward", "Open, close or list the machines' web ports", "forward enable"},
      {"forward enable", "Open the ports, now and after a restart", "forward enable", {},
       calling(api::SetForwarding{.enabled = true}, ports_view)},
      {"forward disable", "Close the ports and every connection through them", "forward disable", {},
       calling(api::SetForwarding{.enabled = false}, ports_view)},
      {"forward list", "List the ports and their URLs", "forward list", {},
       calling(api::GetForwarding{}, ports_view)},
      {"unit", "Show or change one machine", "unit show 2"},
      {"unit show", "Show a unit's parts, and the evidence for them", "unit show 8204721-0071",
       {{"UNIT", "unit", Type::text, "A number or a serial"}}, calling(api::GetUnit{}, unit_view)},
      {"unit assign", "Pin parts to a number, as on the machine's label",
       "unit assign 2 --serial 8204721-0071",
       {number,
        {"--serial", "serial", Type::text, "The machine's serial", "S"},
        {"--bmc-mac", "bmc_mac", Type::text, "Its BMC's MAC", "M"},
        {"--gateway-mac", "gateway_mac", Type::text, "Its gateway's MAC", "M"},
        {"--link", "link", Type::text, "The host's RDMA link that leads to it", "L"}},
       calling(api::AssignUnit{})},
      {"unit unassign", "Remove the pins that `unit assign` made", "unit unassign 2", {number},
       calling(api::UnassignUnit{})},
      {"unit replace", "Give a silent unit's place to a new machine", "unit replace 2", {number},
       calling(api::ReplaceUnit{})},
      {"unit trust", "Accept a changed certificate or key, or a stranger", "unit trust 2",
       {{"UNIT|MAC", "target", Type::text, "A number, a serial or a MAC"}}, calling(api::Trust{})},
      {"unit disable", "Leave a machine that is away out of `ready`", "unit disable 2", {number},
       calling(api::SetUnitEnabled{.enabled = false}, message_view)},
      {"unit enable", "Count a machine again", "unit enable 2", {number},
       calling(api::SetUnitEnabled{.enabled = true}, message_view)},
      {"power", "Power machines on or off, through their BMCs", "power cycle 2"},
      {"power on", "Power on, and wait until they are ready", "power on --all", power_arguments,
       power(PowerVerb::on)},
      {"power off", "Power off; the BMC stays up", "power off 2 3", power_arguments,
       power(PowerVerb::off)},
      {"power cycle", "Power off, and on again", "power cycle 2 --yes", power_arguments,
       power(PowerVerb::cycle)},
      {"discover", "Probe again now, and retry a refused password once", "discover", {},
       calling(api::Discover{})},
      {"reload", "Read the settings and credentials again", "reload --allow-disruption",
       {{"--allow-disruption", "allow_disruption", Type::flag,
         "Also move addresses and MTUs; this stops jobs"}},
       reload},
      {"doctor", "Check the host and the pod, and say how to mend faults", "doctor --report pod.tar.gz",
       {{"--report", "report", Type::text, "Also write a support archive, with no secrets", "FILE"},
        {"--config", "config", Type::text, "The settings, if not in the usual place", "FILE"}},
       doctor},
      {"version", "Show the versions of this tool and the daemon", "version", {}, version},
  };
  // clang-format on
  return all;
}

}  // namespace gcipu
