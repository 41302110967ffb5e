#include "tests/simulation/scale.hpp"

#include <malloc.h>

#include "tests/simulation/world.hpp"

namespace gcipu::simulation {
namespace {

double heap_in_use() {
  const auto info = mallinfo2();
  return static_cast<double>(info.uordblks + info.hblkhd) / (1 << 20);
}

/// Returns the microseconds that the daemon works while `action` runs.
double work_during(World& world, const std::function<void()>& action) {
  Duration work{};
  world.daemon.work = &work;
  action();
  world.daemon.work = nullptr;
  return std::chrono::duration<double, std::micro>(work).count();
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
  const auto show = [&](const char* what, double value, const char* unit) {
    fmt::print("{} machines, simulated: {}\n    {:.4g} {}\n", count, what, value, unit);
  };
  show("power returns, until ready", work_during(world, [&] { bring_up(world); }) / 1e6,
       "s of CPU");

  const uint64_t steps = daemon.steps;
  const double steady = work_during(world, [&] { world.timeline.pass(2min); });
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

  const double changes = work_during(world, [&] {
    for (int turn = 0; turn < turns; ++turn) world.run(api::SetUnitEnabled{1, turn % 2 == 1});
  });
  show("one change, assessed and saved", changes / turns / 1000, "ms");

  const double with_model = heap_in_use();
  daemon.kill();
  show("the model's memory", with_model - heap_in_use(), "MiB");
}

}  // namespace

void measure_scale() {
  for (const int count : {64, 1024}) measure_pod(count);
}

}  // namespace gcipu::simulation
