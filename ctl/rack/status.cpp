#include <algorithm>

#include "common/text.hpp"
#include "ctl/rack/commands.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/terminal/table.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// Null if it cannot be read, which must not hide the rest.
Json vipu_version(const RackRun& run, const Json& unit) {
  try {
    Remote gateway = run.rack().part_of(unit, "gateway");
    const Words words =
        words_in(gateway.ask("gateway_version", {}, std::chrono::seconds(10)).finished.out);
    const auto is_version = [](const std::string& word) {
      return word.find('.') != std::string::npos && word.find_first_of("0123456789") <= 1;
    };
    const auto version = std::ranges::find_if(words, is_version);
    return version != words.end() ? Json(printable(*version, 40)) : Json();
  } catch (const Error&) {
    return nullptr;
  }
}

Json describe_machine(const RackRun& run, const Json& unit) {
  const Json details =
      client_for(run.options.socket)->call("GetUnit", {{"unit", shown(unit, "unit")}});
  Json machine = unit;
  machine["runningVersions"] = {{"bmc", member(details, "firmware")},
                                {"vipu", vipu_version(run, unit)}};
  machine["expectedVersions"] = {{"ipumSoftware", nullptr}};
  return machine;
}

}  // namespace

int show_status(RackRun& run) {
  std::vector<Json> machines(run.units.size());
  in_parallel(machines.size(),
              [&](size_t i) { machines[i] = describe_machine(run, run.units[i]); });
  Table table({"UNIT", "SERIAL", "STATE", "BMC", "GATEWAY", "RNIC", "BMC VERSION", "V-IPU"});
  for (auto machine = machines.rbegin(); machine != machines.rend(); ++machine) {
    const auto part = [&](const char* name) {
      const Cell cell = state_cell(member(*machine, name));
      return member(*machine, "state") == "off" && cell.text == "down" ? Cell{"off", Tone::faint}
                                                                       : cell;
    };
    const auto version = [&](const char* name) {
      const Json& versions = member(*machine, "runningVersions");
      return Cell{member(versions, name).is_null() ? "unknown" : shown(versions, name)};
    };
    table.add({{shown(*machine, "unit")},
               {shown(*machine, "serial")},
               state_cell(*machine),
               part("bmc"),
               part("gateway"),
               part("rnic"),
               version("bmc"),
               version("vipu")});
  }
  run.console.show(run.options.show_json ? to_text(machines, 2) : table.str());
  const auto is_faulty = [](const Json& m) {
    return member(m, "state") == "degraded" || member(m, "state") == "incomplete";
  };
  return std::ranges::any_of(machines, is_faulty) ? 1 : 0;
}

}  // namespace gcipu
