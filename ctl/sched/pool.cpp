#include "ctl/sched/pool.hpp"

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"

namespace gcipu::slurm {
namespace {

constexpr int machine_ipus = ipus_per_machine;

std::string licence_name(const std::string& pod, int block) {
  return block == 1 ? pod : fmt::format("{}_by{}", pod, block);
}

/// Machines on which a partition of some size could lie, once Slurm's jobs there have ended.
struct Place {
  std::vector<int> units;
  int free = 0;
};

/// A controller may refuse a place that does not start at a multiple of its size, so none counts.
std::vector<Place> places_for(const PodUse& use, int size) {
  const auto is_jobs = [](const api::Partition& one) { return is_job_partition(one.name); };
  const std::map<int, int> taken = ipus_taken(use.partitions);
  const Room room(use.units, filtered(use.partitions, [&](const api::Partition& one) {
                    return !is_jobs(one) && !one.units.empty();
                  }));
  std::map<std::string, size_t> counts;
  std::map<int, size_t> positions;
  for (const api::Unit& unit : use.units)
    positions[unit.unit] = counts[unit.agent ? unit.agent->cluster.value_or("") : ""]++;
  std::vector<Place> places;
  for (const Spot& spot : room.spots(size, use.units.size())) {
    if (positions[spot.units.front()] % spot.units.size() != 0) continue;
    Place& place = places.emplace_back(Place{spot.units});
    for (const int unit : spot.units)
      place.free += std::max(machine_ipus - value_or_empty(taken, unit), 0);
  }
  return places;
}

}  // namespace

Licences licences_for(const std::string& pod, int ipus) {
  Licences licences;
  for (int64_t block = 1; block <= ipus; block *= 2)
    licences[licence_name(pod, static_cast<int>(block))] = ipus;
  return licences;
}

std::vector<Job> Pool::waiting() const {
  return filtered(jobs, [&](const Job& job) {
    return job.is_pending() && job.reason == "Licenses" && job.ipus > 0 &&
           job.licences.contains(pod);
  });
}

std::vector<int> Pool::kept_units() const {
  std::map<int, std::vector<Place>> by_size;
  for (const Job& job : waiting()) {
    if (!by_size.contains(job.ipus)) by_size[job.ipus] = places_for(use, job.ipus);
    const std::vector<Place>& places = by_size[job.ipus];
    if (places.empty()) continue;
    // The kept machines only get emptier, so this choice changes only for a better one.
    const Place& best = *std::ranges::max_element(places, {}, &Place::free);
    if (best.free < job.ipus) return best.units;
    // This one is about to start, unless it waits for a licence of the site's.
    if (job.licences == licences_for(pod, job.ipus)) break;
  }
  return {};
}

std::vector<int> Pool::units_to_spare(const Job& job) const {
  std::vector<int> kept = kept_units();
  const auto is_free = [&](const Place& place) { return place.free >= job.ipus; };
  if (std::ranges::none_of(places_for(without_units(use, kept), job.ipus), is_free)) return {};
  return kept;
}

Licences Pool::to_reserve(const Licences& totals) const {
  // Slurm itself counts the licences of each job that has started, with or without a partition.
  Licences open;
  for (const Job& job : jobs) {
    const auto* own = find_by(use.partitions, &api::Partition::name, job.partition());
    if (job.is_pending() || own == nullptr || own->units.empty()) continue;
    for (const auto& [name, count] : job.licences) open[name] += count;
  }
  const PodUse others = without_units(use, kept_units());
  Licences reserved;
  for (int block = 1; totals.contains(licence_name(pod, block)); block *= 2) {
    const std::string name = licence_name(pod, block);
    for (const Place& place : places_for(others, block)) open[name] += place.free / block * block;
    reserved[name] = std::max(totals.at(name) - open[name], 0);
  }
  return reserved;
}

std::string Pool::why_waiting(const Job& job) const {
  const std::string need = "waits for " + counted(static_cast<size_t>(job.ipus), "IPU") +
                           (job.ipus > machine_ipus ? " on neighbouring machines" : "");
  if (!places_for(use, job.ipus).empty()) return need + ", until other jobs end";
  Words causes;
  for (const api::Unit& unit : use.units) {
    if (!unit.out_of_service) continue;
    causes.push_back(fmt::format("unit {} is out of service ({})", unit.unit,
                                 printable(unit.out_of_service->reason, 80)));
  }
  for (const api::Partition& partition : use.partitions) {
    if (!is_job_partition(partition.name))
      causes.push_back(fmt::format("the partition {} is not Slurm's", partition.name));
  }
  causes.resize(std::min<size_t>(causes.size(), 3));
  return fmt::format("{}, which no job's end will free{}{}", need, causes.empty() ? "" : ": ",
                     join(causes, "; "));
}

}  // namespace gcipu::slurm
