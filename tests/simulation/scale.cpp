#include "tests/simulation/scale.hpp"

#include <malloc.h>

#include "tests/simulation/world.hpp"

namespace gcipu::simulation {
namespace {

double heap_in_use() {
  const auto info = mallinfo2();
  return static_cast<double>(info.uordblks + info.hblkhd) / (1 << 20);
}

Work work_during(World& world, const std::function<void()>& action) {
  Work work;
  world.daemon.work = &work;
  action();
  world.daemon.work = nullptr;
  return work;
}

double in_us(Duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

void wait_for(World& world, const std::function<bool()>& condition) {
  if (!world.until(condition, 5min)) throw Error("a wait timed out: " + world.codes());
}

/// The mean of enough changes to include the folding of the journal into the state.
double cost_of_disabling(World& world) {
  constexpr int turns = 20000;
  const Duration write_time = std::exchange(world.daemon.disk.write_time, 0s);
  const Work work = work_during(world, [&] {
    for (int turn = 0; turn < turns; ++turn) world.run(api::SetUnitEnabled{1, turn % 2 == 1});
  });
  world.daemon.disk.write_time = write_time;
  return in_us(work.in_all) / turns;
}

double cost_of_outage(World& world) {
  constexpr int turns = 5;
  const Work work = work_during(world, [&] {
    for (int unit = 2; unit < 2 + turns; ++unit) {
      world.pod.machine(unit).unplug();
      world.timeline.pass(10s);
      world.pod.machine(unit).plug_in();
      wait_for(world, [&] { return !world.unit(unit).out_of_service; });
    }
  });
  return in_us(work.on_changes) / turns;
}

/// Makes a cluster of the pod, and gives every other machine to a job.
void half_fill(World& world) {
  const auto units = transformed(world.status().units, &api::Unit::unit);
  world.run(api::SetVipuUnits{units});
  api::RecordPartitions record;
  for (const int unit : filtered(units, [](int number) { return number % 2 == 0; }))
    record.partitions.push_back({fmt::format("job{}", unit), 4, "active", "c", {unit}, "someone"});
  world.run(record);
  world.timeline.pass(1s);
}

void bring_up(World& world) {
  world.daemon.configure_racks(
      {{"allow_port_forwarding", false},
       {"units", world.labels({"serial", "bmc_mac", "gateway_mac", "rnic_mac"})}});
  world.boot();
  for (int seconds = 0; !world.is_right(); ++seconds) {
    if (seconds == 600) throw Error("the pod did not come up: " + world.codes());
    world.timeline.pass(1s);
  }
  world.timeline.pass(40s);
}

void measure_pod(int count) {
  World world(count, 1, api::FabricKind::switched);
  Daemon& daemon = world.daemon;
  daemon.is_cross_checked = false;
  const auto show = [&](const char* what, double value, const char* unit) {
    fmt::print("{} machines, simulated: {}\n    {:.4g} {}\n", count, what, value, unit);
  };
  show("power returns, until ready",
       in_us(work_during(world, [&] { bring_up(world); }).in_all) / 1e6, "s of CPU");

  const uint64_t steps = daemon.steps;
  const double steady = in_us(work_during(world, [&] { world.timeline.pass(2min); }).in_all);
  show("one routine event", steady / static_cast<double>(daemon.steps - steps), "us");

  constexpr int turns = 20;
  const size_t written = daemon.disk.bytes_written;
  for (int turn = 0; turn < turns; ++turn) {
    Port& guest = world.pod.add_guest();
    guest.start();
    if (!world.until([&] { return guest.address.has_value(); })) throw Error("no lease came");
  }
  world.timeline.pass(1s);
  show("written for one new lease",
       static_cast<double>(daemon.disk.bytes_written - written) / turns, "bytes");

  show("one change, assessed and saved", cost_of_disabling(world), "us");
  show("a machine dies and returns, assessed and saved", cost_of_outage(world), "us");
  const Work whole = work_during(world, [&] {
    for (int turn = 0; turn < turns; ++turn)
      world.run(api::SetRelease{"2.6.0", fmt::format("/{}", turn)});
  });
  show("one change of the layout, assessed and saved", in_us(whole.in_all) / turns / 1000, "ms");
  half_fill(world);
  show("one change in a cluster that is half full", cost_of_disabling(world), "us");

  const double with_model = heap_in_use();
  daemon.kill();
  show("the model's memory", with_model - heap_in_use(), "MiB");
}

}  // namespace

void measure_scale() {
  for (const int count : {64, 1024}) measure_pod(count);
}

}  // namespace gcipu::simulation
