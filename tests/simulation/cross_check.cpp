// Holds an assessment of a few units to the result of a whole one, in every simulated pod.
#include "common/text/json_codec.hpp"
#include "tests/simulation/daemon.hpp"

namespace gcipu::simulation {
namespace {

Json all_that_is_known(const Model& model) {
  const Report& report = model.report();
  const auto hidden = transformed(report.hidden, [](const Warning& warning) {
    return std::pair{std::string(warning.row->code), warning.message};
  });
  return {{"status", encode(report.status)},
          {"check", encode(report.check)},
          {"hidden", encode(hidden)},
          {"awaited", encode(report.awaited)},
          {"troubled", encode(report.troubled)},
          {"state", encode_state(model.state())}};
}

void require_same(const Json& partial, const Json& whole, const char* what) {
  if (partial != whole)
    throw std::logic_error(fmt::format("{} lacks {}", what, to_text(Json::diff(partial, whole))));
}

}  // namespace

void Daemon::check_journal() const {
  Disk after = planned_;
  after.write(SavePlanner(planner_).next(model_->state()));
  State stored = after.load(timeline_.now());
  stored.swept = model_->state().swept;
  require_same(encode_state(stored), encode_state(model_->state()), "the journal");
}

void Daemon::cross_check() {
  // Unchecked runs of assessments let an error grow, and keep a long test quick.
  if (check_chance_() % (2 + ++partial_assessments_ / 200) != 0) return;
  is_checking_ = true;
  // A change that has yet to be assessed would be no fair difference.
  submit(input::Refresh{});
  if (!model_->report().is_whole) {
    ++cross_checks;
    check_journal();
    const Json partial = all_that_is_known(*model_);
    size_t other_effects = 0;
    const auto tests_own = std::exchange(on_step, [&](const Effects& effects) {
      // They are ServeLinks, SaveState and Assessed.
      other_effects += effects.size() - 3;
    });
    // No port has failed, but the Model answers this with a whole assessment.
    submit(input::PortsFailed{});
    on_step = tests_own;
    require_same(partial, all_that_is_known(*model_), "an assessment of a few units");
    if (other_effects > 0) throw std::logic_error("an assessment of a few units left work undone");
  }
  is_checking_ = false;
}

}  // namespace gcipu::simulation
