// Finds the machine that has taken a failed one's place. A BMC that is chosen is sent the
// password, and the management network may have others' BMCs, so nothing is chosen by a guess.

#include "ctl/ops/repair.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

bool answers(const std::optional<api::Part>& part) {
  return state_of(part).value_or(api::PartState::down) != api::PartState::down;
}

/// The spare parts that could be the newcomer's.
struct Sighting {
  std::vector<Mac> bmcs;
  std::vector<Mac> gateways;

  bool operator==(const Sighting&) const = default;
};

/// A machine's two parts come together: both as bystanders, or neither.
Sighting sighting_in(const RepairView& view) {
  Sighting all{view.spare(api::Role::bmc), view.spare(api::Role::gateway)};
  const auto is_new = [&](const Mac& mac) { return !contains(view.repair.bystanders, mac); };
  Sighting fresh{filtered(all.bmcs, is_new), filtered(all.gateways, is_new)};
  if (fresh != Sighting()) return fresh;
  return all.gateways.empty() ? Sighting() : all;
}

class NewcomerWatch {
 public:
  NewcomerWatch(const Site& site, const RepairOptions& options, Console& console)
      : site_(site), options_(options), console_(console) {}

  /// Returns whether the unit has its new machine.
  bool look() {
    const auto status = status_from(*site_.daemon);
    if (!status) return false;
    const RepairView view(*status, options_.unit);
    if (view.repair.has_newcomer(view.unit)) return true;
    if (answers(view.unit.bmc) || answers(view.unit.gateway))
      return wait("waiting for the old machine to be taken out");
    // Another machine's upgrade lets no unit change hands.
    if (status->maintenance) return wait("waiting for the " + printable(status->maintenance->task));

    const auto& named = options_.bmc_mac;
    if (named)
      return contains(view.spare(api::Role::bmc), *named)
                 ? fit(named)
                 : wait("waiting for the BMC " + named->str());
    const auto is_on_its_cable = [&](const api::Warning& warning) {
      return is_warning(warning, warn.new_machine) && warning.unit == options_.unit;
    };
    return std::ranges::any_of(status->warnings, is_on_its_cable) ? fit(std::nullopt)
                                                                  : choose(view);
  }

 private:
  bool wait(const std::string& news) {
    if (std::exchange(said_, news) != news) console_.progress(news);
    return false;
  }

  bool choose(const RepairView& view) {
    const Sighting seen = sighting_in(view);
    if (std::exchange(seen_, seen) != seen) seen_since_ = site_.clock->now();
    // A machine's other part may be about to show, and a gateway boots long after its BMC.
    const bool is_paired = !seen.bmcs.empty() && !seen.gateways.empty();
    if (seen == Sighting() || site_.clock->now() - seen_since_ < (is_paired ? 5s : 3min))
      return wait("waiting for the new machine");

    const auto is_another_gap = [&](const api::Unit& unit) {
      return unit.unit != options_.unit && !answers(unit.bmc) && !answers(unit.gateway);
    };
    const api::Unit* gap = find_where(view.status.units, is_another_gap);
    if (seen.bmcs.size() == 1 && seen.gateways.size() == 1 && gap == nullptr &&
        !contains(view.repair.bystanders, seen.bmcs[0]))
      return fit(seen.bmcs[0]);

    const std::vector<Mac> bmcs = seen.bmcs.empty() ? view.spare(api::Role::bmc) : seen.bmcs;
    for (const Mac& bmc : bmcs) {
      if (console_.can_ask() && declined_.insert(bmc).second &&
          console_.confirm(
              fmt::format("Does the label of the machine in unit {}'s place have the BMC MAC {}?",
                          options_.unit, bmc),
              false))
        return fit(bmc);
    }
    const std::string doubt = fmt::format(
        "the new machine may be one of these BMCs: {}{}", fmt::join(bmcs, ", "),
        gap != nullptr ? fmt::format("; but it could be in unit {}'s place", gap->unit) : "");
    const std::string fix =
        fmt::format("read its label, and run `rack_tool repair {} --bmc-mac MAC`", options_.unit);
    if (is_paired && !console_.can_ask()) throw Error(doubt, fix);
    return wait(bmcs.empty() ? "waiting for the new machine's BMC" : doubt + "; " + fix);
  }

  bool fit(const std::optional<Mac>& bmc) {
    site_.daemon->call(api::ReplaceUnit{options_.unit});
    if (bmc) site_.daemon->call(api::AssignUnit{.unit = options_.unit, .bmc_mac = bmc->str()});
    console_.progress(fmt::format("the new machine has unit {}", options_.unit));
    return true;
  }

  const Site& site_;
  const RepairOptions& options_;
  Console& console_;
  std::string said_;
  Sighting seen_;
  Time seen_since_;
  std::set<Mac> declined_;
};

}  // namespace

RepairView::RepairView(api::Status its_status, int number) : status(std::move(its_status)) {
  const api::Repair* found = find_by(status.repairs, &api::Repair::unit, number);
  if (found == nullptr)
    throw Error(fmt::format("unit {} is no longer under repair", number), "see `gcctl history`");
  repair = *found;
  unit = *find_by(status.units, &api::Unit::unit, number);
}

std::vector<Mac> RepairView::spare(api::Role role) const {
  const auto is_one = [&](const api::Unassigned& device) {
    return device.role == role && device.state == api::PartState::up;
  };
  return transformed(filtered(status.unassigned, is_one), &api::Unassigned::mac);
}

void fit_newcomer(const Site& site, const RepairOptions& options, Console& console) {
  NewcomerWatch watch(site, options, console);
  site.clock->poll_until(
      std::chrono::years(1), [&] { return watch.look(); }, 1s);
}

}  // namespace gcipu
