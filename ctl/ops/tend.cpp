#include "ctl/ops/tend.hpp"

#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/vipu/ipus.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// The daemon's warnings say so if the controller is away.
bool is_controller_there(const api::Status& status) {
  const api::Unit* master = find_by(status.units, &api::Unit::master, true);
  return !has_warning(status, warn.controller_down) &&
         (master == nullptr ||
          (is_up(master->gateway) && master->state != api::UnitState::writing));
}

/// An admin's tool makes its own trial of a machine that it is working on.
bool awaits_trial(const api::Status& status, int number) {
  const api::Unit* unit = find_by(status.units, &api::Unit::unit, number);
  return unit != nullptr && unit->out_of_service && unit->out_of_service->trial_due &&
         !is_disabled(*unit) && !is_pod_paused(status) &&
         !contains(Words{api::held_code, warn.repair.code, warn.maintenance.code},
                   unit->out_of_service->code);
}

/// The installer's partition never goes, so there a job shows by its connection or on its IPUs.
Words users_of(const Site& site, const api::Status& status, const std::vector<int>& units) {
  std::set<std::string> users = jobs_in_own_partition(site, units);
  const std::set<Ipv4> peers = site.connected_peers(ipuof_port);
  for (const api::Unit& unit : status.units) {
    if (!contains(units, unit.unit)) continue;
    if (is_up(unit.rnic) && peers.contains(unit.rnic.address.value_or(Ipv4())))
      users.insert("a job on this host");
    for (const api::Partition& partition : status.partitions) {
      const bool is_dead = partition.broken && !(is_up(unit.gateway) && is_up(unit.rnic));
      const bool may_be_here = partition.units.empty()
                                   ? partition.state == "active" || partition.state == "pending"
                                   : contains(partition.units, unit.unit);
      if (may_be_here && !is_installers(partition) && !is_dead)
        users.insert("the partition " + partition.name);
    }
  }
  return {users.begin(), users.end()};
}

void follow_controller(const Site& site) {
  Partitions partitions{Rack(site)};
  partitions.lock();
  partitions.list();
  if (is_pod_paused(partitions.status())) return;
  partitions.check_agents();
  partitions.withhold_unfit();
}

void follow_ipus(const Site& site, bool asks_controller, Console& console) try {
  const Rack rack(site);
  read_ipus(rack, asks_controller);
  if (asks_controller && site.status().capacity.usable < rack.status().capacity.usable)
    follow_controller(site);
} catch (const PasswordRefused&) {
  throw;
} catch (const Error& error) {
  // The readings then grow old and unknown, and the trials must still be made.
  check_interrupt();
  console.report("the IPUs cannot be read", error);
}

}  // namespace

std::set<std::string> jobs_in_own_partition(const Site& site, const std::vector<int>& units) {
  std::set<std::string> jobs;
  for (const api::Ipu& ipu : site.daemon->call(api::ListIpus{}).ipus) {
    if (ipu.user && ipu.partition == own_partition && contains(units, ipu.unit))
      jobs.insert("a job of " + *ipu.user);
  }
  return jobs;
}

void tend_pod(const Site& site, Console& console) {
  const api::Status status = site.status();
  const bool is_observer = status.role == api::HostRole::observer;
  const bool can_ask = !status.units.empty() && is_controller_there(status) &&
                       (has_vipu(status) || (is_observer && exists(client_settings_path)));
  if (can_ask) follow_controller(site);
  if (can_ask || !status.cards.empty()) follow_ipus(site, can_ask, console);
  if (!can_ask) return;
  for (const int unit : numbers_of(status.units)) {
    if (!awaits_trial(status, unit)) continue;
    // Jobs get their turn at the lock between two trials.
    site.clock->pause(150ms);
    Partitions partitions{Rack(site)};
    partitions.lock();
    if (!awaits_trial(partitions.status(), unit)) continue;
    const api::AgentCheck check = partitions.try_machine(unit);
    partitions.withhold_unfit();
    if (check.fault || check.is_trial)
      console.say(
          fmt::format("Unit {}: {}.", unit, check.fault.value_or("it has passed its trial")));
  }
}

void wait_until_idle(const Site& site, const std::vector<int>& units, Console& console) {
  Words awaited;
  bool has_warned = false;
  if (const auto status = status_from(*site.daemon); status && !has_vipu(*status))
    console.warn("V-IPU is not set up here, so the jobs of other hosts cannot be seen.");
  const auto is_idle = [&] {
    auto status = status_from(*site.daemon);
    if (!status) return false;
    try {
      if (has_vipu(*status) && is_controller_there(*status)) {
        Partitions partitions{Rack(site)};
        partitions.lock();
        partitions.list();
        partitions.withhold_unfit();
        status = partitions.status();
      }
    } catch (const PasswordRefused&) {
      throw;
    } catch (const Error& error) {
      check_interrupt();
      if (!std::exchange(has_warned, true))
        console.report("the partitions cannot be listed now", error);
      return false;
    }
    const Words users = users_of(site, *status, units);
    if (std::exchange(awaited, users) != users && !users.empty())
      console.progress("waiting for these to end: " + join(users));
    return users.empty();
  };
  site.clock->poll_until(std::chrono::years(1), is_idle, 5s);
}

}  // namespace gcipu
