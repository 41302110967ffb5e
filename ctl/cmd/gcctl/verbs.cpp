#include "ctl/cmd/gcctl/verbs.hpp"

#include <cctype>
#include <cmath>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/history.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/job_options.hpp"
#include "ctl/ops/notify/notifiers.hpp"
#include "ctl/ops/pod_changes.hpp"
#include "ctl/ops/tend.hpp"

namespace gcipu {
namespace {

/// What the command line gave. The doctor's options include those that every verb takes.
struct Arguments : DoctorOptions {
  int unit = 0;
  /// A unit's number, a serial or a MAC.
  std::string target;
  std::optional<std::string> serial, bmc_mac, gateway_mac, link, since, until, reason;
  std::optional<double> timeout;
  Selection selection;
  PowerOptions power;
  /// This is only parsed for the help. See take_host().
  std::string host;
  bool off = false;
  bool vacates = false;
  bool all = false;
  bool usable = false;
  bool as_csv = false;
  bool is_test = false;
  std::string by = "unit";
  NotifyOptions notifying;
  Consent consent;
  ExportOptions exporting;
};

Arguments given;

constexpr ValueCheck plain_text{"plain text", [](const std::string& text) {
                                  return !trim(text).empty() && is_plain_text(text, 256);
                                }};
constexpr ValueCheck unit_numbers{"a unit's number", [](const std::string& text) {
                                    return std::ranges::all_of(split(text, ','), [](auto& one) {
                                      return parse_numbers(one).has_value();
                                    });
                                  }};

// A word with no digit is more likely a second verb than a serial.
constexpr ValueCheck unit_names{"a unit's number or serial", [](const std::string& text) {
                                  return text.find_first_of("0123456789") != std::string::npos;
                                }};

std::string message_view(const api::Done& reply) {
  std::string text = shown(reply.message) + ".";
  text.front() = static_cast<char>(std::toupper(text.front()));
  return wrap("", text);
}

std::string ports_view(const api::GetForwarding::Reply& reply) {
  return forwarding_view(reply.forwarding);
}

/// Prints `json` if --json was given, and otherwise `text`.
void print(const Json& json, const std::string& text = {}) {
  fmt::print("{}", given.as_json ? to_text(json, 2) + "\n" : text);
}

/// Calls a method, and shows its reply.
template <typename M>
int call(const M& request, std::string (*view)(const typename M::Reply&) = message_view) {
  const Json reply = given.daemon()->call_for_json(request);
  print(reply, given.as_json ? "" : view(decode<typename M::Reply>(reply)));
  return 0;
}

int status() {
  Json reply = given.daemon()->call_for_json(api::GetStatus{});
  auto whole = decode<api::Status>(reply);
  if (given.selection.is_empty()) {
    print(reply, status_view(whole, given.all));
    return 0;
  }
  const auto units = named_units(*given.daemon(), given.selection);
  reply["units"] = encode(units);
  print(reply, rack_view(units));
  return 0;
}

/// Calls a method for each unit that is named, and goes on past a failure. One name by itself goes
/// to the daemon as it is, since it may be a MAC.
template <typename Request>
int call_for_each(const Request& request_for) {
  const Words& names = given.selection.names;
  if (given.selection.is_empty())
    throw Error(ErrorKind::invalid_argument, "give a unit, a range such as 3-8, or --rack",
                "see `gcctl status`");
  const auto is_one = [](const std::string& name) {
    return name.find(',') == std::string::npos &&
           parse_numbers(name).value_or(std::vector{1}).size() == 1;
  };
  if (given.selection.racks.empty() && names.size() == 1 && is_one(names[0]))
    return call(request_for(names[0]));
  Words messages;
  int status = 0;
  for (const api::Unit& unit : named_units(*given.daemon(), given.selection)) {
    try {
      const api::Done done = given.daemon()->call(request_for(shown(unit.unit)));
      messages.push_back(done.message);
      if (!given.as_json) fmt::print("{}", message_view(done));
    } catch (const Error& error) {
      if (exit_status_for(error) > 2) throw;
      print_error("unit " + shown(unit.unit), error);
      status = 1;
    }
  }
  print(encode(api::Done{join(messages, "; ")}));
  return status;
}

int set_enabled(bool enabled) {
  return call_for_each([=](const std::string& unit) {
    return api::SetUnitEnabled{std::stoi(unit), enabled};
  });
}

template <typename Method>
int assign() {
  return call(Method{given.unit, given.serial, given.bmc_mac, given.gateway_mac, given.link});
}

template <typename Method>
int unassign() {
  return call_for_each([](const std::string& unit) { return Method{std::stoi(unit)}; });
}

int disable() {
  Console console(stderr);
  std::vector<int> units;
  if (!given.selection.is_empty()) {
    units = numbers_of(named_units(*given.daemon(), given.selection));
    say_what_disabling_costs(*given.daemon(), units, console);
  }
  const auto with_reason = [](const std::string& unit) {
    return api::DisableUnit{std::stoi(unit), *given.reason};
  };
  const int status = given.reason ? call_for_each(with_reason) : set_enabled(false);
  std::fflush(stdout);
  if (status == 0 && given.consent.waits_for_jobs)
    wait_until_idle({given.daemon()}, units, console);
  return status;
}

int sensors() {
  Json reply = given.daemon()->call_for_json(api::ListSensors{});
  auto chosen = decode<api::ListSensors::Reply>(reply);
  if (!given.selection.is_empty()) {
    const auto units = transformed(named_units(*given.daemon(), given.selection), &api::Unit::unit);
    std::erase_if(chosen.sensors,
                  [&](const api::Sensor& one) { return !contains(units, one.unit); });
    reply["sensors"] = encode(chosen.sensors);
  }
  print(reply, sensors_view(chosen));
  return 0;
}

int history() {
  api::GetHistory request;
  if (!given.selection.is_empty()) request.unit = given.selection.names.front();
  if (given.since) request.since = timestamp(parse_since(*given.since, std::time(nullptr)));
  const Json events = read_history(*given.daemon(), request);
  print({{"events", events}}, history_view(decode<std::vector<api::PastEvent>>(events)));
  return 0;
}

int ipus() {
  auto reply = given.daemon()->call(api::ListIpus{});
  if (!given.selection.is_empty()) {
    const auto units = numbers_of(named_units(*given.daemon(), given.selection));
    std::erase_if(reply.ipus, [&](const api::Ipu& ipu) { return !contains(units, ipu.unit); });
  }
  print(encode(reply), ipus_view(reply));
  return 0;
}

int report() {
  const auto time_of = [](const std::optional<std::string>& text) {
    return text ? std::optional(timestamp(parse_since(*text, std::time(nullptr)))) : std::nullopt;
  };
  const Json reply =
      given.daemon()->call_for_json(api::GetReport{time_of(given.since), time_of(given.until)});
  print(reply, (given.as_csv ? report_csv : report_view)(decode<api::GetReport::Reply>(reply),
                                                         given.by == "user"));
  return 0;
}

int inventory() {
  const std::string text = inventory_csv(*given.daemon());
  print({{"text", text}}, text);
  return 0;
}

int notify() {
  catch_interrupts();
  Console console(given.as_json ? stderr : stdout);
  try {
    if (!given.is_test) run_notifiers(*given.daemon(), given.notifying, console);
  } catch (const Interrupted&) {
    // This is how systemd stops the service.
    return 0;
  }
  const bool has_worked = test_notifiers(*given.daemon(), given.notifying, console);
  print({{"delivered", has_worked}});
  return has_worked ? 0 : 1;
}

int check_pod() {
  api::CheckPod::Reply verdict;
  try {
    verdict = given.daemon()->call(api::CheckPod{});
  } catch (const Error& error) {
    // Nagios shows only standard output, and would take our usual statuses for a verdict.
    verdict = {api::CheckLevel::unknown, {fmt::format("{}; {}", error.what(), error.fix())}};
  }
  print(encode(verdict), check_view(verdict));
  return static_cast<int>(verdict.level) < 0 ? 3 : static_cast<int>(verdict.level);
}

int watch() {
  given.daemon()->watch([](const Json& event) {
    fmt::print("{}", given.as_json ? to_text(event) + "\n" : event_view(decode<api::Event>(event)));
    std::fflush(stdout);
  });
  return 0;
}

int guarded(const std::function<int(JobGuard&, Json& result)>& operation) {
  Console console(given.as_json ? stderr : stdout);
  return run_guarded({given.daemon()}, console, given.consent, given.as_json, operation);
}

int reload(JobGuard& guard, Json& result) {
  const auto reply = reload_settings(guard);
  if (!reply) return 0;
  result = encode(*reply);
  if (!given.as_json) fmt::print("{}", message_view({reply->message}));
  std::string changes;
  for (const std::string& change : reply->pending) changes += "\n  " + printable(change);
  if (changes.empty()) return 0;
  print_error("gcctl",
              Error("these changes would stop a running job, and wait for consent:" + changes,
                    "when no job runs, run `gcctl reload --allow-disruption`"));
  return 1;
}

int power(PowerVerb verb) {
  if (given.selection.is_empty() != given.all) {
    throw Error(ErrorKind::invalid_argument, "give either some units or --all",
                "see `gcctl power --help`");
  }
  return guarded([verb](JobGuard& guard, Json& result) {
    const auto units = choose_units(*guard.site.daemon, given.selection);
    return report_power(change_power(guard, verb, given.power, units), result);
  });
}

int replace(JobGuard& guard, Json& result) {
  if (const auto done = replace_unit(guard, given.unit)) {
    result = encode(*done);
    if (!given.as_json) fmt::print("{}", message_view(*done));
  }
  return 0;
}

int export_as(ExportFormat format) {
  return export_pod(*given.daemon(), format, given.exporting, given.as_json);
}

/// Works without a daemon, since that is when a version is most often wanted.
int version() {
  std::optional<std::string> daemon;
  try {
    daemon = given.daemon()->call(api::GetVersion{}).version;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable) throw;
  }
  print({{"version", product_version()}, {"daemon", encode(daemon)}},
        fmt::format("gcctl {}\ngc-ipu-networkd {}\n", product_version(),
                    shown(daemon.value_or("is not running"))));
  return 0;
}

}  // namespace

Tool gcctl(const std::function<int(const DoctorOptions&)>& doctor,
           const std::function<std::shared_ptr<Client>()>& connect_to_bus) {
  given.connect_to_bus = connect_to_bus;
  const OptionRules text{.check = plain_text};
  // CLI11 itself would read "010" as octal.
  const auto set_unit = [](const std::string& value) { given.unit = std::stoi(value); };
  const auto set_timeout = [](const std::string& value) {
    given.timeout = std::atof(value.c_str());
  };
  const auto run_doctor = [doctor] {
    const DoctorOptions options = given;
    // The doctor prints its own JSON document, and a later error must not add a second one.
    given.as_json = false;
    return doctor(options);
  };
  const Option number{"N", set_unit, "The unit's number", {.check = unit_number}};
  const Option rack{
      "--rack R", &given.selection.racks, "Every unit in that rack", {.words_each = 1}};
  const Option numbers{
      "N", &given.selection.names, "A unit's number, or a range", {.check = unit_numbers}};
  const Option targets{"UNIT|MAC", &given.selection.names, "A number, a range, a serial or a MAC",
                       text};
  const Option units{"UNIT", &given.selection.names, "Numbers, ranges such as 3-8, or serials",
                     text};
  const Option shown_units{units.usage, &given.selection.names, units.help, {.check = unit_names}};
  std::vector<Option> for_power{
      units, rack, {"--all", &given.all, "Every unit that is not disabled"}};
  append(for_power, with_consent(given.consent, power_options(given.power)));

  Tool tool{.name = "gcctl", .help_column = 24};
  // clang-format off
  tool.verbs = {
      {"", "Shows and changes the network of an IPU-POD.", "status",
       {{"--socket PATH", &given.socket, "The daemon's socket; also $GCCTL_SOCKET"},
        {"--bus", &given.use_bus, "Use the system bus, not the socket", {.excludes = "--socket"}},
        {"-H,--host HOST", &given.host, "Run the verb on [USER@]HOST, over SSH"},
        {"--json", &given.as_json, "Print JSON, for scripts"}}},
      {"status", "Show the machines, links, forwards and warnings", "",
       {shown_units, rack, {"--all", &given.all, "List every unit, port and warning"}},
       status},
      {"wait", "Wait until the pod is ready", "--timeout 600",
       {{"--timeout S", set_timeout, "Give up after S seconds, and say what is missing",
         {.check = some_seconds}},
        {"--usable", &given.usable, "Only until a job could run, on any of its machines"}},
       [] { return wait_for_pod(*given.daemon(), given.timeout, given.usable, given.as_json); }},
      {"watch", "Show events as they happen", "--json", {}, watch},
      {"check", "Say in one line whether a job could run", "", {}, check_pod,
       "Exit status: 0 healthy, 1 a warning, 2 no job could run, 3 no daemon."},
      {"sensors", "Show temperatures, fans and power, worst first", "3", {shown_units, rack},
       sensors},
      {"history", "Show what has happened, oldest first", "3 --since yesterday",
       {{"UNIT", &given.selection.names, "A number or a serial", {.check = unit_names, .words_in_all = 1}},
        {"--since TIME", &given.since, "Such as 2h, 3d, yesterday or \"2026-03-01 22:00\""}},
       history},
      {"ipus", "Show each IPU's health, user and use", "3", {shown_units, rack}, ipus},
      {"report", "Show availability, energy and use over a period", "--since 7d --by user",
       {{"--since TIME", &given.since, "As for history; by default, 30 days"},
        {"--until TIME", &given.until, "By default, now"},
        {"--by WHAT", &given.by, "unit (the default) or user", {.choices = {"unit", "user"}}},
        {"--csv", &given.as_csv, "Print it for a spreadsheet"}},
       report},
      {"notify", "Run the notifiers when warnings begin or end", "--test",
       {{"--test", &given.is_test, "Send each a test message, and end"},
        {"--folder DIR", &given.notifying.folder, "In place of notify.d"},
        {"--state-dir DIR", &given.notifying.state_dir, "Where to note what has been sent"}},
       notify, "gc-ipu-network-notify.service runs this."},
      {"leases", "List the DHCP bindings and counters", "", {},
       [] { return call(api::ListLeases{}, leases_view); }},

      {.path = "lease", .help = "Change a binding", .example = "forget 70:69:79:20:01:2a",
       .shown_by = "leases"},
      {"lease forget", "Forget a device that has gone, and free its address", "70:69:79:20:01:2a",
       {{"MAC", &given.target, "The device's MAC", text}},
       [] { return call(api::ForgetLease{given.target}); }},

      {.path = "forward", .help = "Open, close or list the machines' web ports",
       .example = "enable", .shown_by = "status"},
      {"forward enable", "Open the ports, now and after a restart", "", {},
       [] { return call(api::SetForwarding{true}, ports_view); }},
      {"forward disable", "Close the ports and every connection through them", "", {},
       [] { return call(api::SetForwarding{false}, ports_view); }},
      {"forward list", "List the ports and their URLs", "", {},
       [] { return call(api::GetForwarding{}, ports_view); }},

      {.path = "unit", .help = "Show or change one machine", .example = "show 2",
       .shown_by = "status"},
      {"unit show", "Show a unit's parts, and the evidence for them", "8204721-0071",
       {{"UNIT", &given.target, "A number or a serial", text}},
       [] { return call(api::GetUnit{given.target}, unit_view); }},
      {"unit assign", "Pin parts to a number, as on the machine's label", "2 --serial 8204721-0071",
       {number,
        {"--serial S", &given.serial, "The machine's serial", text},
        {"--bmc-mac M", &given.bmc_mac, "Its BMC's MAC", text},
        {"--gateway-mac M", &given.gateway_mac, "Its gateway's MAC", text},
        {"--link L", &given.link, "The host's RDMA link that leads to it", text},
        {"--yes", &given.consent.yes, "Take the unit even from a machine that answers"}},
       [] { return given.consent.yes ? assign<api::ReassignUnit>() : assign<api::AssignUnit>(); }},
      {"unit unassign", "Remove the pins that `unit assign` made", "2",
       {numbers, rack, {"--vacate", &given.vacates, "Take the machine out of its slot too"}},
       [] { return given.vacates ? unassign<api::VacateUnit>() : unassign<api::UnassignUnit>(); }},
      {"unit replace", "Give a silent unit's place to a new machine", "2",
       with_consent(given.consent, {number}), [] { return guarded(replace); }},
      {"unit trust", "Accept a changed certificate or key, or a stranger", "2", {targets, rack},
       [] { return call_for_each([](const auto& target) { return api::Trust{target}; }); }},
      {"unit disable", "Keep new jobs off a machine; none is stopped", "2 --reason 'RMA 4471'",
       {numbers, rack, {"--reason TEXT", &given.reason, "Why, for the status to show", text},
        {"--wait-for-jobs", &given.consent.waits_for_jobs, "Wait until its last job has ended"}},
       disable},
      {"unit enable", "Undo that, or end a quarantine or a repair", "2", {numbers, rack},
       [] { return set_enabled(true); }},
      {"locate", "Light a machine's locator, to find it in the rack", "2",
       {targets, rack, {"--off", &given.off, "Put the light out"}},
       [] { return call_for_each([](const auto& target) { return api::Locate{target, !given.off}; }); }},
      {.path = "power", .help = "Power machines on or off, through their BMCs",
       .example = "cycle 2", .shown_by = "status"},
      {"power on", "Power on, and wait until they are ready", "--all", for_power,
       [] { return power(PowerVerb::on); }},
      {"power off", "Power off; the BMC stays up", "2 3", for_power,
       [] { return power(PowerVerb::off); }},
      {"power cycle", "Power off, and on again", "2 --yes", for_power,
       [] { return power(PowerVerb::cycle); }},

      {.path = "card", .help = "Change the list of PCIe IPUs", .example = "forget 0000:1a:00.0",
       .shown_by = "status"},
      {"card forget", "Forget one that has been taken out", "0000:1a:00.0",
       {{"ADDRESS", &given.target, "Its PCI address", text}},
       [] { return call(api::ForgetCard{given.target}); }},
      {.path = "export", .help = "Print the pod as another system's settings", .example = "slurm"},
      {"export ansible", "An inventory of the BMCs and gateways", "--via admin@server1",
       {{"--via HOST", &given.exporting.jump_host, "How the play's ssh reaches this host", text},
        {"--local", &given.exporting.is_local, "The play runs on this host", {.excludes = "--via"}}},
       [] { return export_as(ExportFormat::ansible); }},
      {"export inventory", "A CSV of the machines, which `import` reads", "", {}, inventory},
      {"export slurm", "The lines for slurm.conf and gres.conf", "--nodes 'server[1-4]'",
       {{"--nodes LIST", &given.exporting.nodes, "The pod's servers, as Slurm names them", text}},
       [] { return export_as(ExportFormat::slurm); }},
      {"export kubernetes", "The values for Graphcore's operator", "--features",
       {{"--features", &given.exporting.features, "Print the node's feature file instead"}},
       [] { return export_as(ExportFormat::kubernetes); }},

      {"discover", "Probe again now, and retry a refused password once", "", {},
       [] { return call(api::Discover{}); }},
      {"reload", "Read the settings and credentials again", "--allow-disruption",
       with_consent(given.consent), [] { return guarded(reload); },
       "A change that moves an address or an MTU stops jobs, and so waits for consent."},
      {"doctor", "Check the host and the pod, and say how to mend faults", "--report pod.tar.gz",
       {{"--assumptions", &given.tries_assumptions, "Try what we assume of the machines instead"},
        {"--unit UNIT", &given.units.names, "Try that on this machine, not on a sample",
         {.check = unit_names, .words_each = 1}},
        {"--report FILE", &given.report_path,
         "Also write a report for us, with no secrets", text},
        {"--config FILE", &given.settings_path,
         "The settings, if not in the usual place", text}},
       run_doctor},
      {"version", "Show the versions of this tool and the daemon", "", {}, version},
  };
  // clang-format on
  for (Verb& verb : tool.verbs) {
    verb.note += verb.note.empty() ? "" : "\n";
    verb.note += "--json, --socket, --bus and -H go on either side of a verb.";
  }
  tool.verbs.front().note =
      "Exit status: 0 done, 1 failed or not ready, 2 bad usage, 3 daemon unreachable,\n"
      "4 not permitted.";
  tool.intercept = [](int argc, char** argv) -> std::optional<int> {
    Words arguments(argv + 1, argv + argc);
    const auto host = take_host(arguments);
    if (!host) return std::nullopt;
    given.as_json = contains(arguments, "--json");
    const bool says_how = std::ranges::any_of(
        arguments, [](auto& word) { return word.starts_with("--via") || word == "--local"; });
    if (contains(arguments, "export") && contains(arguments, "ansible") && !says_how)
      arguments.push_back("--via=" + *host);
    return run_on_host(*host, arguments);
  };
  tool.on_error = [](const Error& error) { print({{"error", error_json(error)}}); };
  return tool;
}

}  // namespace gcipu
