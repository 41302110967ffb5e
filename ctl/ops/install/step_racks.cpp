// The steps that find a switched pod's machines and give them their slots.

#include <boost/scope_exit.hpp>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/selection.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/plans.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// Returns whether `is_done` came true. When most of the pod has come and nothing more happens, the
/// rest is taken for dead, so that one machine does not hold up the others for the whole timeout.
bool watch_racks(Session& session, const std::function<bool(const api::Status&)>& is_done) {
  constexpr auto quiet_time = 90s;
  UnitProgress progress;
  Time last_news = Clock::now();
  bool has_ended_well = false;
  const auto has_ended = [&] {
    const auto status = daemon_status();
    if (!status) return false;
    for (const std::string& line : progress.changes(*status)) {
      session.console.progress(line);
      last_news = Clock::now();
    }
    has_ended_well = is_done(*status);
    return has_ended_well || (count_answering(*status) > status->units.size() &&
                              Clock::now() - last_news > quiet_time);
  };
  poll_until(std::chrono::duration<double>(session.options.timeout_seconds), has_ended, 500ms);
  return has_ended_well;
}

/// With no device in sight, an address that is in conflict can only be this host's own.
void refuse_taken_address(const api::Status& status) {
  const api::Warning* conflict =
      find_by(status.warnings, &api::Warning::code, warn.address_conflict.code);
  if (conflict != nullptr && call_daemon(api::ListLeases{}).leases.empty())
    throw Error(conflict->message, conflict->fix);
}

std::vector<api::Part> parts_to_admit(const api::Status& status) {
  const auto admitted = transformed(call_daemon(api::ListHostKeys{}).keys, &api::HostKey::mac);
  std::vector<api::Part> bmcs;
  for (const api::Unit& unit : status.units) {
    if (is_up(unit.bmc)) bmcs.push_back(*unit.bmc);
  }
  // Once every slot has its BMC, any other BMC is a server's or a stranger's.
  if (!units_lacking(status, api::Role::bmc).empty()) {
    for (const api::Unassigned& device : spare_parts(status, api::Role::bmc))
      bmcs.push_back({device.address, device.mac});
  }
  return filtered(bmcs, [&](const api::Part& bmc) { return !contains(admitted, *bmc.mac); });
}

std::vector<api::Part> ask_which_to_admit(Console& console, const std::vector<api::Part>& bmcs) {
  Table table({"", "MAC", "ADDRESS"});
  for (size_t i = 0; i < bmcs.size(); ++i) table.add(row_of(i + 1, bmcs[i].mac, bmcs[i].address));
  console.show(table.str());
  console.say(
      "A BMC that you admit is sent the machines' password. Leave out any that is a server's or a "
      "PDU's. A machine's MACs are on its rear label.");
  std::vector<api::Part> chosen;
  console.ask(
      "Which are IPU-Machines? (all, none, or numbers such as 1-4,6)", "",
      [&](const std::string& answer) {
        chosen = lower_case(answer) == "all" ? bmcs : std::vector<api::Part>();
        if (lower_case(answer) == "all" || lower_case(answer) == "none") return;
        for (const std::string& item : split(answer, ',')) {
          const auto numbers = parse_numbers(item);
          if (!numbers || numbers->back() > std::ssize(bmcs))
            throw Error(fmt::format("answer all, none, or numbers from 1 to {}", bmcs.size()));
          for (const int number : *numbers)
            chosen.push_back(bmcs.at(static_cast<size_t>(number) - 1));
        }
      });
  return chosen;
}

/// The BMCs that are admitted, and have no slot. Their order is the same in every run.
std::vector<api::Unassigned> bmcs_to_place() {
  const auto admitted = transformed(call_daemon(api::ListHostKeys{}).keys, &api::HostKey::mac);
  return filtered(spare_parts(pod_status(), api::Role::bmc),
                  [&](const api::Unassigned& device) { return contains(admitted, device.mac); });
}

/// Returns false if the admin wants to stop.
bool place_machine(Session& session, const api::Unassigned& bmc) {
  Console& console = session.console;
  bool is_lit = false;
  BOOST_SCOPE_EXIT_ALL(&) {
    try {
      if (is_lit) call_daemon(api::Locate{bmc.mac.str(), false});
    } catch (const Error&) {
      fmt::print(stderr, "The locator is still lit. Run `gcctl locate {} --off`.\n", bmc.mac);
    }
  };
  const std::string who =
      fmt::format("the machine with the serial {} and the BMC {}", shown(bmc.serial), bmc.mac);
  try {
    call_daemon(api::Locate{bmc.mac.str(), true});
    is_lit = true;
    console.say(fmt::format("The locator is lit on {}.", who));
  } catch (const Error& error) {
    console.warn(fmt::format("The locator cannot be lit: {}. Look at the rear labels for {}.",
                             error.what(), who));
  }
  const api::Status status = pod_status();
  std::string word;
  int unit = 0;
  const char* question = status.expected > slots_per_rack
                             ? "Which rack and slot is it in? (such as 2 5, skip, or stop)"
                             : "Which slot is it in? (a number, skip, or stop)";
  console.ask(question, "", [&](const std::string& answer) {
    word = lower_case(answer);
    if (word != "skip" && word != "stop") unit = read_slot(answer, status);
  });
  if (unit == 0) return word == "skip";
  session.make({fmt::format("put the BMC {} in unit {}", bmc.mac, unit), [&](Receipt&) {
                  call_daemon(api::AssignUnit{.unit = unit, .bmc_mac = bmc.mac.str()});
                }});
  return true;
}

}  // namespace

size_t count_answering(const api::Status& status) {
  size_t count = 0;
  for (const api::Unit& unit : status.units) {
    if (!is_disabled(unit)) count += size_t{is_up(unit.bmc)} + size_t{is_up(unit.gateway)};
  }
  for (const api::Unassigned& device : status.unassigned)
    count += size_t{device.role && device.state == api::PartState::up};
  return count;
}

int read_slot(std::string answer, const api::Status& status) {
  std::ranges::replace_if(
      answer, [](char c) { return c == ',' || c == ':' || c == '/' || c == '.'; }, ' ');
  const auto numbers =
      transformed(words_in(answer), [](auto& word) { return parse_integer(word).value_or(0); });
  const int racks = rack_of(status.expected);
  if (numbers.size() != (racks > 1 ? 2U : 1U))
    throw Error(racks > 1 ? "give two numbers: the rack, and the slot" : "give the slot's number");
  const int64_t rack = racks > 1 ? numbers.front() : 1;
  const int64_t slot = numbers.back();
  const api::Unit* unit =
      find_where(status.units, [&](auto& u) { return u.rack == rack && u.slot == slot; });
  if (unit == nullptr)
    throw Error("the pod has no such slot", "count from 1, at the bottom of the rack");
  if (unit->bmc) {
    throw Error(
        fmt::format("that slot has the BMC {} already", shown(unit->bmc->mac)),
        fmt::format("if that is wrong, answer stop, and run `gcctl unit unassign {}`", unit->unit));
  }
  return unit->unit;
}

void scan_racks(Session& session) {
  session.console.say("Scanning for the machines. One that is booting takes some minutes.");
  const bool has_all = watch_racks(session, [](const api::Status& status) {
    refuse_taken_address(status);
    const auto in_use = std::ranges::count_if(status.units, std::not_fn(is_disabled));
    return count_answering(status) >= 2 * static_cast<size_t>(in_use);
  });
  const api::Status status = pod_status();
  session.result["status"] = encode(status);
  session.has_waited_in_vain = !has_all;
  if (has_all || count_answering(status) > 0) return;
  session.console.show(warnings_view(status.warnings));
  throw Error(
      fmt::format("after {} s, no machine answers on {}", session.options.timeout_seconds,
                  shown(management_link(status))),
      "the service stays up; check that link and the racks' power, and run this again to go on");
}

void admit_parts(Session& session) {
  Console& console = session.console;
  std::vector<api::Part> bmcs = parts_to_admit(pod_status());
  if (bmcs.empty()) return;
  console.say(fmt::format("{} on the management network {} no pin.", counted(bmcs.size(), "BMC"),
                          bmcs.size() > 1 ? "have" : "has"));
  if (!session.options.admit && !session.is_interactive())
    return console.warn("They are sent no password. Import their labels, or give --admit.");
  if (!session.options.admit) bmcs = ask_which_to_admit(console, bmcs);
  const api::Status status = pod_status();
  for (const api::Part& bmc : bmcs) {
    // A slot is admitted whole, since its gateway has shown no more than its BMC has.
    const api::Unit* unit =
        find_where(status.units, [&](auto& u) { return mac_of(u.bmc) == bmc.mac; });
    const std::string target = unit != nullptr ? shown(unit->unit) : bmc.mac->str();
    session.make(
        {"admit the BMC " + bmc.mac->str(), [&](Receipt&) { call_daemon(api::Trust{target}); }});
  }
  // A pin by serial finds its machine once the BMC has been read.
  poll_until(30s, [] {
    const api::Status now = pod_status();
    return has_warning(now, warn.no_password) || has_warning(now, warn.password_refused) ||
           std::ranges::all_of(bmcs_to_place(),
                               [](const api::Unassigned& bmc) { return bmc.serial.has_value(); });
  });
}

void walk_racks(Session& session) {
  const auto has_room = [] { return !units_lacking(pod_status(), api::Role::bmc).empty(); };
  const std::vector<api::Unassigned> bmcs = bmcs_to_place();
  if (bmcs.empty() || !has_room() || !session.is_interactive()) return;
  session.console.say(fmt::format(
      "{} no slot yet. Stand where you can see the racks: each machine's white locator is lit in "
      "turn. Slots count from 1 at the bottom. You can stop, and run this again to go on.",
      counted(bmcs.size(), "machine") + (bmcs.size() > 1 ? " have" : " has")));
  for (const api::Unassigned& bmc : bmcs) {
    if (has_room() && !place_machine(session, bmc))
      throw Error("some machines have no slot yet", "run this again to go on from there");
  }
}

void wait_for_racks(Session& session) {
  // What did not answer in the scan is not waited for a second time.
  const auto may_come = [&](const api::Unit& unit) {
    const bool is_there = is_up(unit.bmc) && is_up(unit.gateway);
    return !lacking(unit).empty() &&
           (is_there || (unit.bmc && unit.gateway && !session.has_waited_in_vain));
  };
  if (std::ranges::any_of(pod_status().units, may_come))
    session.console.progress("waiting for the rest of the parts");
  watch_racks(session, [&](const api::Status& status) {
    return std::ranges::none_of(status.units, may_come) &&
           !has_warning(status, warn.machines_moving);
  });
  const api::Status status = pod_status();
  constexpr size_t most_named = 8;
  const auto missing =
      filtered(status.units, [](const api::Unit& unit) { return !lacking(unit).empty(); });
  if (missing.empty()) return;
  session.console.warn("The install goes on without these:");
  if (missing.size() > most_named) {
    for (const std::string& line : lacks_of(status)) session.console.say("  - " + line);
    return;
  }
  for (const api::Unit& unit : missing)
    session.console.say(fmt::format("  - unit {}: {}. Check {}.", unit.unit, lacking(unit),
                                    cable_to_check(unit, status)));
}

}  // namespace gcipu
