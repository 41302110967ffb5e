#include "common/text/text.hpp"
#include "ctl/ops/upgrade/plan.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

Release release_of(const std::string& version, const Words& upgrades_from = {}) {
  return {Version::parse(version).value(), "/releases/" + version, upgrades_from};
}

/// The plan for units 1 to N, of which the first is the master. "?" is an unknown version.
UpgradePlan upgrade_of(const Words& running, const Release& target, UpgradeOptions options = {}) {
  UpgradePlan plan{target, std::move(options)};
  for (const std::string& text : running) {
    const int unit = static_cast<int>(plan.machines.size()) + 1;
    const auto version = Version::parse(text);
    plan.machines.push_back({.unit = unit,
                             .running = version,
                             .plan = plan.action_for(version, /*is_unverified=*/false),
                             .as_planned = {.unit = unit, .master = unit == 1}});
  }
  return plan;
}

/// Such as "2 | 3 1".
std::string batches_of(UpgradePlan& plan) {
  Words batches;
  for (const auto& batch : plan.batches()) {
    Words units;
    for (const MachineUpgrade* machine : batch) units.push_back(std::to_string(machine->unit));
    batches.push_back(join(units, " "));
  }
  return join(batches, " | ");
}

std::string check_path_with(const UpgradePlan& plan, const std::vector<Release>& at_hand = {}) {
  return plan.check_path([&] { return at_hand; });
}

}  // namespace

TEST_CASE("a machine is written only if it is known to differ, or if that is asked for") {
  const auto [running, options, is_unverified, expected] =
      GENERATE(table<std::string, UpgradeOptions, bool, Action>({
          {"2.5.0", {}, false, Action::upgrade},
          {"2.6.0-rc.1", {}, false, Action::upgrade},
          {"2.6", {}, false, Action::current},
          {"2.10.0", {}, false, Action::downgrade},
          {"2.10.0", {.may_downgrade = false}, false, Action::newer},
          {"2.10.0", {.force = true, .may_downgrade = false}, true, Action::newer},
          {"?", {}, false, Action::unknown},
          {"?", {}, true, Action::unknown},
          {"?", {.force = true}, false, Action::rewrite},
          {"2.6.0", {}, true, Action::rewrite},
          {"2.6.0", {.force = true}, false, Action::rewrite},
          {"2.6.0", {.tool_flags = {"--component", "bmc"}}, false, Action::rewrite},
          {"2.6.0", {.tool_flags = {"--golden"}}, false, Action::rewrite},
          {"2.6.0", {.tool_flags = {"--sftp"}}, false, Action::current},
      }));
  CAPTURE(running, options.force, options.tool_flags, is_unverified);
  const UpgradePlan plan{release_of("2.6.0"), options};
  CHECK(plan.action_for(Version::parse(running), is_unverified) == expected);
}

TEST_CASE("the order decides the batches, and the master is written last") {
  const auto [order, running, expected] = GENERATE(table<std::string, Words, std::string>({
      {"one-first", {"2.5", "2.5", "2.5", "2.5"}, "2 | 3 4 1"},
      {"serial", {"2.5", "2.5", "2.5"}, "2 | 3 | 1"},
      {"parallel", {"2.5", "2.5", "2.5"}, "2 3 1"},
      {"one-first", {"2.5", "2.6", "?", "2.5"}, "4 | 1"},
      {"one-first", {"2.5"}, "1"},
      {"one-first", {"2.6", "2.6"}, ""},
  }));
  UpgradePlan plan = upgrade_of(running, release_of("2.6.0"), {.order = order});
  CHECK(batches_of(plan) == expected);
}

TEST_CASE("a write that is under way is followed first, and counts as the one that goes alone") {
  UpgradePlan plan = upgrade_of({"2.5", "2.5", "?", "2.5"}, release_of("2.6.0"));
  plan.machines[2].plan = Action::follow;
  CHECK(batches_of(plan) == "3 | 2 4 1");
  CHECK(plan.count_writes() == 3);
}

TEST_CASE("a step that the release notes do not cover is unchecked") {
  const auto [running, upgrades_from, force, expected] =
      GENERATE(table<Words, Words, bool, std::string>({
          {{"2.5.0", "2.5.3"}, {"2.5.x"}, false, ""},
          {{"2.6.0", "?"}, {}, false, ""},
          {{"2.6.0"}, {}, true, ""},
          {{"2.5.0", "2.4.4", "2.5.0"}, {}, false, "2.4.4, 2.5.0"},
          {{"2.7.0", "2.5.0"}, {"2.5.x"}, false, "2.7.0"},
          {{"?"}, {"2.5.x"}, true, "unknown"},
      }));
  const auto plan = upgrade_of(running, release_of("2.6.0", upgrades_from), {.force = force});
  CHECK(check_path_with(plan) ==
        (expected.empty() ? "" : "the path from " + expected + " to 2.6.0 is unchecked"));
}

TEST_CASE("a jump that the release notes forbid is refused, with a route if there is one") {
  const auto plan = upgrade_of({"2.9.0", "2.5.0"}, release_of("2.10.0", {"2.9.0"}));
  std::vector at_hand{release_of("2.6.0", {"2.5.x"})};
  const auto refusal = [&] { return error_of([&] { check_path_with(plan, at_hand); }); };
  CHECK(refusal().starts_with(
      "unit 2 runs 2.5.0, and 2.10.0 upgrades only from 2.9.0 | no route is known"));
  at_hand.push_back(release_of("2.9.0", {"2.6.0"}));
  CHECK(refusal().ends_with(
      "2.5.0 -> 2.6.0 -> 2.9.0 -> 2.10.0, starting with `rack_tool upgrade --release 2.6.0 --unit "
      "2`"));
}

TEST_CASE("one machine that cannot be reached keeps all the others from starting") {
  UpgradePlan plan = upgrade_of({"2.5.0", "2.5.0"}, release_of("2.6.0", {"2.5.x"}));
  plan.machines[1].plan = Action::unreachable;
  CHECK(has(error_of([&] { check_path_with(plan); }), "none was started"));
}

TEST_CASE("an upgrade's report has the released keys, and no others") {
  UpgradePlan plan = upgrade_of({"2.5.0"}, release_of("2.6.0"));
  plan.machines[0].outcome = gcipu::Outcome::not_started;
  CHECK(to_text(plan.report()) ==
        R"({"release":"2.6.0","units":[{"unit":1,"running":"2.5.0","plan":"upgrade",)"
        R"("outcome":"not-started","log":null,"error":null}]})");
}
