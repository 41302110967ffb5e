// Runs the trials, and shows a result for each row of the table.
#include "common/files/peek.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"
#include "ctl/cmd/doctor/assumptions/table.hpp"

namespace gcipu {
namespace {

Seen run_on(const Trial& trial, SurveyedPart& part, Survey& survey) try {
  Seen seen = trial.run(part, survey);
  if (trial.role) seen.saw = part.name + ": " + seen.saw;
  return seen;
} catch (const CannotCheck& lack) {
  return {Judgement::untried, trial.role ? part.name + ": " + lack.why : lack.why};
} catch (const Error& error) {
  return {Judgement::fails, error.what()};
}

/// One part that disproves an assumption outweighs any number on which it holds.
Seen run_trial(const Trial& trial, Survey& survey) {
  if (!trial.role) return run_on(trial, survey.controller, survey);
  std::vector<Seen> all;
  for (SurveyedPart& part : survey.parts) {
    if (part.role == trial.role) all.push_back(run_on(trial, part, survey));
  }
  if (all.empty()) return {Judgement::untried, fmt::format("no {} answers", noun_for(trial.role))};
  return *std::ranges::max_element(all, {}, &Seen::judgement);
}

AssumptionResult result_for(const Assumption& row, const std::vector<Trial>& trials,
                            Survey& survey) {
  AssumptionResult result{.id = row.id, .assumption = row.claim};
  if (const Trial* trial = row.is_surveyed ? find_by(trials, &Trial::id, row.id) : nullptr) {
    const Seen seen = run_trial(*trial, survey);
    result.result = seen.judgement;
    result.saw = seen.saw;
    result.fix = row.if_wrong;
  } else if (!row.command.empty()) {
    result.saw = "reading cannot try it";
    result.fix = fmt::format("To try: {}. Risk: {}.", row.command, row.risk);
  } else {
    result.saw = "no command can try it";
    result.fix = row.if_wrong;
  }
  return result;
}

void show_results(const std::vector<Assumption>& table,
                  const std::vector<AssumptionResult>& results) {
  const std::string indent(8, ' ');
  std::map<std::string, Words> by_advice;
  for (const Judgement outcome : {Judgement::holds, Judgement::untried, Judgement::fails}) {
    for (size_t i = 0; i < results.size(); ++i) {
      const auto& [id, result, saw, fix, claim] = results[i];
      if (result != outcome || !table[i].is_surveyed) continue;
      const std::string word = fmt::format("{:<7}", name_of(result));
      const Tone tone = result == Judgement::holds   ? Tone::good
                        : result == Judgement::fails ? Tone::bad
                                                     : Tone::faint;
      if (result != Judgement::fails) {
        fmt::print("{} {:<20} {}\n", paint(word, tone), id, legible(saw, 200));
        continue;
      }
      fmt::print("{} {}\n{}", paint(word, tone), id, wrap(indent + "We assume: ", claim));
      for (const std::string& line : lines_of("Saw: " + saw))
        fmt::print("{}{}\n", indent, legible(line, 300));
      fmt::print("{}", wrap(indent + "Then: ", fix));
    }
    if (outcome != Judgement::untried) continue;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!table[i].is_surveyed)
        by_advice[table[i].command.empty() ? "No command can try these." : results[i].fix]
            .push_back(results[i].id);
    }
    for (const auto& [advice, ids] : by_advice)
      fmt::print("{}{}{}", paint("untried", Tone::faint), wrap(indent, join(ids)).substr(7),
                 wrap(indent + "  ", advice));
  }
  const auto count = [&](Judgement outcome) {
    return std::ranges::count(results, outcome, &AssumptionResult::result);
  };
  fmt::print("\nAssumptions that hold: {}. That fail: {}. Untried: {}.\n", count(Judgement::holds),
             count(Judgement::fails), count(Judgement::untried));
}

}  // namespace

int try_assumptions(const DoctorOptions& options) {
  const std::string& path = options.report_path;
  if (!path.empty() && exists(path))
    throw Error(path + " exists", "give another name, or remove it");
  Survey survey(options, {options.daemon()});
  std::vector<Trial> trials;
  for (const auto group : {bmc_trials, gateway_trials, vipu_trials, host_trials})
    append(trials, group());
  const std::vector<Assumption> table = assumption_table();
  const auto results =
      transformed(table, [&](const Assumption& row) { return result_for(row, trials, survey); });

  if (!options.as_json) show_results(table, results);
  const std::string contents = path.empty() ? "" : write_recording(path, survey, results);
  if (options.as_json) fmt::print("{}\n", to_text({{"assumptions", encode(results)}}, 2));
  fmt::print(options.as_json ? stderr : stdout, "{}", contents);
  return find_by(results, &AssumptionResult::result, Judgement::fails) != nullptr ? 1 : 0;
}

}  // namespace gcipu
