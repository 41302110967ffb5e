#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/machines/unattended.hpp"
#include "ctl/ops/repair.hpp"
#include "ctl/ops/tend.hpp"

namespace gcipu {
namespace {

struct RepairRequest : RepairOptions {
  bool as_json = false;
  Consent consent;
};

int repair_machine(RepairRequest request) {
  catch_interrupts();
  request.allows_unchecked_path |= request.consent.yes;
  Console console(request.as_json ? stderr : stdout);
  const auto repair = [&](JobGuard& guard, Json& result) {
    repair_unit(guard, request);
    result["unit"] =
        encode(guard.site.daemon->call(api::GetUnit{std::to_string(request.unit)}).unit);
    return 0;
  };
  return run_guarded({}, console, request.consent, request.as_json, repair);
}

int tend() {
  catch_interrupts();
  Console console(stdout);
  unattended([&] { tend_pod({}, console); });
  return 0;
}

}  // namespace

std::vector<Verb> repair_commands() {
  static RepairRequest given;
  constexpr ValueCheck a_mac{
      "a MAC", [](const std::string& text) { return Mac::parse(trim(text)).has_value(); }};
  const auto set_unit = [](const std::string& value) { given.unit = std::stoi(value); };
  const auto set_mac = [](const std::string& value) { given.bmc_mac = Mac::parse(trim(value)); };
  // clang-format off
  return {
      {"repair", "Replace a machine while jobs run on the others", "9",
       with_consent(given.consent, {
           {"UNIT", set_unit, "The unit's number", {.check = unit_number}},
           {"--bmc-mac MAC", set_mac, "The new machine's, as on its label", {.check = a_mac}},
           {"--allow-unchecked-path", &given.allows_unchecked_path, "The release notes allow its upgrade"},
           {"--json", &given.as_json, "Print JSON"}}),
       [] { return repair_machine(given); },
       "It always waits for the machine's jobs. Stop it at any time, and run it again to go on."},
      {"tend", "Withhold failed machines, and try mended ones", "", {}, tend,
       "gc-ipu-network-tend.timer runs this every 30 s."}};
  // clang-format on
}

}  // namespace gcipu
