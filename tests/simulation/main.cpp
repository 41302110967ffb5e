// `simulate STEPS SEED` puts one pod after another through chaos, each with the next seed.
// `simulate scale` measures large pods.
#include <cstdio>

#include "tests/simulation/chaos.hpp"
#include "tests/simulation/scale.hpp"

int main(int argc, char** argv) try {
  using namespace gcipu::simulation;
  constexpr uint64_t steps_per_pod = 20000;
  if (argc == 2 && argv[1] == std::string_view("scale")) {
    measure_scale();
    return 0;
  }
  if (argc != 3) throw std::invalid_argument("usage: simulate STEPS SEED");
  const uint64_t wanted = std::stoull(argv[1]);
  auto seed = static_cast<uint32_t>(std::stoul(argv[2]));

  uint64_t steps = 0;
  uint64_t faults = 0;
  uint64_t cross_checks = 0;
  gcipu::Duration simulated{};
  const auto began = std::chrono::steady_clock::now();
  for (; steps < wanted; ++seed) {
    Chaos chaos(seed);
    const gcipu::Time start = chaos.world.timeline.now();
    try {
      chaos.run(steps_per_pod);
    } catch (const std::exception& error) {
      for (const auto& event : chaos.world.daemon.log)
        fmt::print("{:>18}  {}\n", event.name, event.message);
      fmt::print("\nAt step {}: {}\nReplay it with: ./dev simulate 1 {}\n",
                 chaos.world.daemon.steps, error.what(), seed);
      return 1;
    }
    steps += chaos.world.daemon.steps;
    faults += chaos.faults;
    cross_checks += chaos.world.daemon.cross_checks;
    simulated += chaos.world.timeline.now() - start;
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  fmt::print(
      "{} steps, {} faults and {} simulated hours in {:.1f} s: {:.1f} million steps a minute\n",
      steps, faults, simulated / 1h, took.count(),
      static_cast<double>(steps) / took.count() * 60 / 1e6);
  fmt::print("{} assessments of a few units gave the same as a whole one\n", cross_checks);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate: %s\n", error.what());
  return 2;
}
