#include "tests/scenarios/admin.hpp"

#include <numeric>

#include "ctl/vipu/partitions.hpp"
#include "daemon/model/watch/verdict.hpp"

namespace gcipu::simulation {

Json SimulatedClient::send(const api::Method& method, const Json& parameters) {
  const auto is = [&]<typename M>(M& request) {
    decode(parameters, request);
    return method.name == std::string_view(api::method_of<M>.name);
  };
  const Model& model = world_.daemon.model();
  if (api::GetStatus request; is(request)) return encode(world_.status());
  if (api::ListHostKeys request; is(request)) return Json::object();
  if (api::GetImpact request; is(request)) {
    return encode(api::GetImpact::Reply{
        impact_of(world_.status(), {request.units.begin(), request.units.end()})});
  }
  if (api::GetUnit request; is(request)) {
    const api::Unit& unit = world_.unit(std::stoi(request.unit));
    return encode(api::UnitDetails{
        .unit = unit, .power = model.state().devices.at(mac_of(unit.bmc).value()).reading.power});
  }
  if (api::Reload request; is(request)) {
    const std::string message = world_.reload(request.allow_disruption == true);
    return encode(api::Reload::Reply{message, model.pending()});
  }
  if (api::SetPower request; is(request)) return encode(api::Done{world_.run(request)});
  if (api::HoldUnits request; is(request)) return encode(api::Done{world_.run(request)});
  if (api::ReplaceUnit request; is(request)) return encode(api::Done{world_.run(request)});
  if (api::RecordPartitions request; is(request)) return encode(api::Done{world_.run(request)});
  throw std::logic_error(fmt::format("{} is not simulated", method.name));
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

void SimulatedController::make(const std::string& name, size_t size) {
  std::vector<int> ipus(size);
  const auto is_taken = [&](int ipu) {
    return std::ranges::any_of(partitions,
                               [&](auto& one) { return contains(one.second.ipus, ipu); });
  };
  for (std::iota(ipus.begin(), ipus.end(), 0); std::ranges::any_of(ipus, is_taken);)
    std::iota(ipus.begin(), ipus.end(), ipus.back() + 1);
  partitions[name] = {ipus};
}

Finished SimulatedController::run(const std::string& command) {
  if (is_stuck) return {.status = 1, .err = "timed out"};
  if (command.starts_with("systemctl show"))
    return {.out = "Id=c\nActiveState=active\nExecStart=vipu-server\n\nId=a\nExecStart=virm\n"};
  Words words = words_in(command);
  words.resize(8);
  const std::string verb = words[1] + " " + words[2];
  const std::string& name = words[3];
  std::string out;
  if (verb == "list clusters") {
    out = "Cluster | Size\nda-cluster | 0\n";
  } else if (verb == "list agents") {
    out = "Agent | Host\n";
    for (const api::Unit& unit : world.status().units)
      out += fmt::format("ag{} | {}\n", unit.unit, address_of(unit.gateway).value());
  } else if (verb == "list partitions") {
    out = "Partition | Cluster | Size | State\n";
    for (const auto& [its_name, partition] : partitions)
      out += fmt::format("{} | da-cluster | {} | {}\n", its_name, partition.ipus.size(),
                         partition.state);
  } else if (verb == "get partition") {
    Json devices = Json::array();
    for (const int ipu : partitions.at(name).ipus)
      devices.push_back(
          {{"ip", world.unit(ipu / 4 + 1).rnic.address.value()}, {"device_id", ipu % 4}});
    out = to_text({{"devices", devices}});
  } else if (words[1] != "--help") {
    changes.push_back(verb + " " + name);
    if (verb == "create partition") make(name, std::stoul(split(words[6], '=').back()));
    if (verb == "delete partition") partitions.erase(name);
    if (verb == "test cluster") out = "Type | Passed | Summary\nLinks | 4/4 | fine\n";
    on_change();
  }
  return {.out = out};
}

Administered::Administered(int count, api::FabricKind fabric) : Scenario(count, fabric) {
  if (fabric == api::FabricKind::switched)
    daemon.configure_racks({{"units", labels({"bmc_mac", "gateway_mac"})}});
  boot();
  REQUIRE(becomes_right());
  run_folder.put(std::string("control") + partitions_lock_suffix, "");
  site = {
      std::make_shared<SimulatedClient>(*this, run_folder.path + "/control"),
      [] { return Credentials(); }, &clock,
      [this](Remote&, const std::string& line, auto, const auto&) { return controller.run(line); },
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

}  // namespace gcipu::simulation
