#include "tests/scenarios/admin.hpp"

#include <numeric>

#include "ctl/ops/repair.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/vipu/partitions.hpp"
#include "daemon/model/watch/verdict.hpp"

namespace gcipu::simulation {

Json SimulatedClient::send(const api::Method& method, const Json& parameters) {
  const auto is = [&]<typename M>(M& request) {
    if (method.name != std::string_view(api::method_of<M>.name)) return false;
    decode(parameters, request);
    return true;
  };
  const Model& model = world_.daemon.model();
  if (api::GetStatus request; is(request)) return encode(world_.status());
  if (api::ListIpus request; is(request)) return encode(model.ipus());
  if (api::ListHostKeys request; is(request)) return Json::object();
  if (api::GetImpact request; is(request)) {
    return encode(api::GetImpact::Reply{
        impact_of(world_.status(), {request.units.begin(), request.units.end()})});
  }
  if (api::GetUnit request; is(request)) {
    const api::Unit& unit = world_.unit(std::stoi(request.unit));
    const Device bmc = value_or_empty(model.state().devices, mac_of(unit.bmc).value_or(Mac()));
    return encode(api::UnitDetails{.unit = unit, .power = bmc.reading.power});
  }
  if (api::Reload request; is(request)) {
    const std::string message = world_.reload(request.allow_disruption == true);
    return encode(api::Reload::Reply{message, model.pending()});
  }
  if (api::PreviewReload request; is(request))
    return encode(api::PreviewReload::Reply{model.pending_after(world_.daemon.configuration())});
  std::optional<Json> reply;
  boost::mp11::mp_for_each<input::CommandTable>(
      [&]<typename Request, unsigned Traits>(input::Rule<Request, Traits>) {
        if constexpr (!std::same_as<Request, input::Reload>) {
          if (Request request; is(request)) reply = encode(api::Done{world_.run(request)});
        }
      });
  if (reply) return *reply;
  throw std::logic_error(fmt::format("{} is not simulated", method.name));
}

void SimulatedClock::pause(Duration time) {
  // Some tools would wait for a year.
  if ((waited_ += time) > 2h) throw std::logic_error("the tools have waited for two hours");
  timeline_.pass(std::max(time, Duration()));
}

void SimulatedClock::in_parallel(size_t count, const std::function<void(size_t)>& work,
                                 int /*fan_out*/) {
  for (size_t i = 0; i < count; ++i) work(i);
}

std::shared_ptr<void> SimulatedClock::repeat(Duration interval, std::function<void()> work) {
  auto again = std::make_shared<std::function<void()>>();
  const auto schedule = [this, interval, weak = std::weak_ptr(again)] {
    timeline_.after(interval, [weak] {
      if (const auto alive = weak.lock()) (*alive)();
    });
  };
  *again = [schedule, work = std::move(work)] {
    work();
    schedule();
  };
  schedule();
  return again;
}

Administered::Administered(int count, api::FabricKind fabric, uint32_t seed)
    : Scenario(count, fabric, seed) {
  if (fabric == api::FabricKind::switched)
    daemon.configure_racks({{"units", labels({"bmc_mac", "gateway_mac"})}});
  boot();
  REQUIRE(becomes_right());
  controller.set_up();
  run_folder.put(std::string("control") + partitions_lock_suffix, "");
  site = {std::make_shared<SimulatedClient>(*this, run_folder.path + "/control"),
          [] { return Credentials(); }, &clock,
          [this](Remote& part, const std::string& line, auto, const auto&) {
            return controller.run(line, part.unit);
          },
          [this](uint16_t) { return peers; }};
  Partitions(Rack(site)).list();
}

std::string Administered::command(const Consent& consent,
                                  const std::function<void(JobGuard&)>& operation) {
  JobGuard guard(site, console, consent, scheduler);
  std::string error;
  try {
    operation(guard);
  } catch (const Error& failure) {
    error = fmt::format("{}; {}", failure.what(), failure.fix());
  }
  impact = guard.impact;
  return error;
}

void Administered::start_job(int id, int ipus, Duration length) {
  const slurm::Job job{.id = std::to_string(id), .ipus = ipus};
  scheduler.is_installed = true;
  scheduler.jobs.push_back(job);
  Partitions(Rack(site)).create(job.partition(), ipus, "Slurm");
  timeline.after(length, [this, job] {
    std::erase_if(scheduler.jobs, [&](const slurm::Job& one) { return one.id == job.id; });
    controller.partitions.erase(job.partition());
  });
}

Shared::Shared(int count, const Manners& manners, api::FabricKind fabric, uint32_t seed)
    : Administered(count, fabric, seed) {
  controller.manners = manners;
  run(api::SetVipuUnits{numbers_of(status().units)});
  tend();
  timer = clock.repeat(30s, [this] { tend(); });
}

void Shared::tend() {
  if (Partitions(Rack(site)).try_lock()) tend_pod(site, console);
}

api::Partition Shared::create(const std::string& name, int size) {
  return Partitions(Rack(site)).create(name, size, "alice");
}

void Shared::remove(const std::string& name) { Partitions(Rack(site)).remove(name); }

std::string Shared::repair(int number, std::optional<Mac> bmc_mac) {
  return command({}, [&](JobGuard& guard) { repair_unit(guard, {number, bmc_mac}); });
}

}  // namespace gcipu::simulation
