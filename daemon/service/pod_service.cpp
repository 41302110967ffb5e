#include "daemon/service/pod_service.hpp"

#include <sys/stat.h>

#include <utility>

#include "common/names.hpp"
#include "common/text.hpp"
#include "daemon/service/logins.hpp"
#include "daemon/service/maintenance.hpp"
#include "daemon/service/muster.hpp"
#include "daemon/service/published_config.hpp"
#include "daemon/service/replan.hpp"

namespace gcipu {
namespace {

bool all_can_read(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && (info.st_mode & S_IROTH) != 0;
}

}  // namespace

PodService::PodService(Loop& loop, Log& log, Paths paths, Settings settings)
    : paths_(std::move(paths)),
      settings_(std::move(settings)),
      assessment_(loop),
      store_(loop, paths_.state_dir),
      narrator_(loop, log),
      network_(loop, log, store_, settings_, [this] { changed(); }),
      prober_({loop, log, store_, [this] { changed(); }, [this] { assess(); }}),
      forwarding_(loop, [this] { changed(); }) {
  store_.on_written = [this] {
    network_.send_saved();
    if (store_.warnings().size() != store_warnings_) changed();
  };
}

void PodService::start() {
  try {
    credentials_ = load_credentials(paths_.credentials);
  } catch (const Error& error) {
    // Addresses need no password, and a pod must not stay dark for want of one.
    reload_failure_ = Error(fmt::format("{}; no password is in force", error.what()), error.fix());
  }
  credentials_exposed_ = all_can_read(paths_.credentials);
  try {
    pending_ = network_.replan(settings_, /*allow_disruption=*/false);
  } catch (const UnknownLink& slip) {
    reload_failure_ =
        Error(fmt::format("{}; the links are served as before", slip.what()), slip.fix());
  }
  network_.keeper().reconcile();
  assess();
}

const std::vector<std::string>& PodService::reload(bool allow_disruption) {
  try {
    Settings settings = load_settings(paths_.settings);
    Credentials credentials = load_credentials(paths_.credentials);
    if (state().maintenance && settings.units != settings_.units)
      throw Error("\"units\" cannot change while the pod is locked", maintenance_fix);
    pending_ = network_.replan(settings, allow_disruption);
    settings_ = std::move(settings);
    credentials_ = std::move(credentials);
    reload_failure_.reset();
  } catch (const Error& error) {
    reload_failure_ =
        Error(error.kind(), fmt::format("{}; nothing has changed", error.what()), error.fix());
  }
  credentials_exposed_ = all_can_read(paths_.credentials);
  store_.dismiss_damage();
  network_.keeper().reconcile();
  assess();
  if (reload_failure_) throw Error(*reload_failure_);
  return pending_;
}

void PodService::discover() {
  prober_.probe_again();
  network_.cable_finder().start_afresh();
  network_.keeper().reconcile();
}

void PodService::changed() {
  // Many changes arrive together, and under a flood this bounds the work.
  constexpr auto gathering_time = std::chrono::milliseconds(15);
  if (!assessment_.is_set()) assessment_.after(gathering_time, [this] { assess(); });
}

const Report& PodService::report() {
  if (assessment_.is_set()) assess();
  return report_;
}

void PodService::assess() {
  assessment_.cancel();
  State& state = store_.state;
  const LinkStatus& management = network_.management();
  muster(state, settings_,
         [&](const Mac& mac) { return network_.is_alive(management.plan.name, mac); });
  for (auto& [mac, device] : state.devices)
    device.has_rival = network_.is_contested(management.plan.name, device.address);
  const auto pins = pins_in_force(settings_, state);
  assign_logins(state, credentials_, pins);
  lapse_repins(state, Clock::now());
  network_.update();
  network_.cable_finder().review();
  prober_.follow(probe_targets(state, credentials_, pins, management.device.name));

  const PodFacts facts{state.roster,           state.devices,      network_.cables(),
                       settings_.master_unit,  paths_.credentials, pins,
                       management.shown_name()};
  Report report{.links = network_.keeper().links(), .units = assess_units(facts)};
  note_down_times(report.units);
  settle_units(state.roster, report.units);
  report.state = assess_pod(report.units, state.maintenance.has_value(), report_.state);
  add_own_warnings(report.warnings);
  append(report.warnings, network_.warnings());
  append(report.warnings, pod_warnings(facts, report.units));
  forwarding_.update(settings_, state.forwarding, network_.keeper().kernel(), report);
  for (const auto& adviser : advisers) adviser(report.warnings);
  report_ = std::move(report);

  store_warnings_ = store_.warnings().size();
  store_.touch();
  store_.publish(published_config(report_, state));
  write_marker_.follow(state);
  narrator_.tell(report_);
  for (const auto& listener : listeners) listener(report_);
}

void PodService::note_down_times(std::vector<UnitStatus>& units) {
  const auto before = std::exchange(down_since_, {});
  const auto note = [&](PartStatus& part) {
    if (!part.mac || part.state != PartState::down) return;
    const std::string* since = find_value(before, *part.mac);
    part.down_since = down_since_[*part.mac] = since != nullptr ? *since : timestamp();
  };
  for (UnitStatus& unit : units) {
    if (unit.bmc) note(*unit.bmc);
    if (unit.gateway) note(*unit.gateway);
    note(unit.rnic);
  }
}

void PodService::add_own_warnings(Warnings& warnings) const {
  append(warnings, store_.warnings());
  append(warnings, maintenance_warnings(store_.state));
  if (reload_failure_) {
    warnings.push_back({"settings-refused", "", reload_failure_->what(),
                        reload_failure_->fix() + ", then run `gcctl reload`"});
  }
  if (!pending_.empty()) {
    warnings.push_back(
        {"change-pending", "",
         "the settings ask for changes that would stop a running job: " + join(pending_, "; "),
         "when no job runs, run `gcctl reload --allow-disruption`; or undo the edit"});
  }
  if (credentials_exposed_) {
    warnings.push_back({"credentials-exposed", "",
                        fmt::format("every user can read {}", paths_.credentials),
                        fmt::format("run `chgrp gc-ipu {0} && chmod 0640 {0} && gcctl reload`",
                                    paths_.credentials)});
  }
}

}  // namespace gcipu
