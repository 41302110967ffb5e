#pragma once

#include "ctl/ops/job_guard.hpp"

// Short operations, in each of which the daemon or the controller does the work. Each returns
// nothing, or false, in a dry run.
namespace gcipu {

/// The changes that would stop a job are made only with a flag's consent, or after a wait for jobs.
/// Otherwise the reply lists them.
std::optional<api::Reload::Reply> reload_settings(JobGuard& guard);
/// Shows what a reload would stop, with the settings on file or with this text in their place.
void preview_reload(JobGuard& guard, const std::optional<std::string>& draft = {});
std::optional<api::Done> replace_unit(JobGuard& guard, int unit);
/// This stops no job, so it only says what else goes with the units.
void say_what_disabling_costs(Client& daemon, const std::vector<int>& units, Console& console);

bool remove_partition(JobGuard& guard, const std::string& name);
bool reset_partition(JobGuard& guard, const std::string& name);
bool test_cluster(JobGuard& guard);

}  // namespace gcipu
