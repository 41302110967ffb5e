// Requests for partitions, among faults, repairs and restarts. Each answer is checked against what
// the machines and the controller really have.

#include "ctl/vipu/partitions.hpp"
#include "tests/scenarios/admin.hpp"

namespace gcipu::simulation {
namespace {

class Requests : public Shared {
 public:
  Requests(int count, const Manners& manners, uint32_t seed)
      : Shared(count, manners, api::FabricKind::switched, seed) {
    // A tool cannot be made to wait in the middle of another, so the timer runs between them.
    timer.reset();
  }

  int granted = 0;
  int refused = 0;
  int faults = 0;
  int repairs = 0;
  int restarts = 0;

  void go_on(int requests, size_t requests_per_event) {
    while (granted + refused < requests) {
      timeline.pass(timeline.up_to(2s));
      if (timeline.now() >= next_tending_) {
        tend();
        next_tending_ = timeline.now() + 30s;
      }
      if (timeline.below(requests_per_event) == 0) disturb();
      const int used = status().capacity.usable - status().capacity.free.value();
      if (!jobs_.empty() &&
          std::cmp_less(timeline.below(4 * static_cast<size_t>(pod.count())), used + 8))
        end_job();
      const size_t sizes = std::bit_width(4 * static_cast<size_t>(pod.count()));
      const uint32_t power = timeline.below(sizes);
      request(1 << std::min(power, timeline.below(sizes + 2)));
      clock.forget_waits();
      daemon.log.clear();
      daemon.answers.clear();
      controller.changes.clear();
    }
  }

 private:
  void end_job() {
    std::swap(jobs_.at(timeline.below(jobs_.size())), jobs_.back());
    REQUIRE(controller.partitions.contains(jobs_.back()));
    remove(jobs_.back());
    jobs_.pop_back();
  }

  void disturb() {
    if (timeline.below(8) == 0) {
      ++restarts;
      return restart();
    }
    // Two at most are sick at a time, which is within what sensors may take out.
    if (sick_.size() == 2) return mend(sick_.extract(sick_.begin()).key());
    const int position = 1 + static_cast<int>(timeline.below(static_cast<size_t>(pod.count())));
    if (!sick_.emplace(position, timeline.now()).second) return;
    ++faults;
    Machine& machine = pod.machine(position);
    switch (timeline.below(4)) {
      case 0:
        return machine.unplug();
      case 1:
        return set_heat(position, 100);
      case 2:
        return static_cast<void>(run(api::DisableUnit{position, ""}));
      default:
        run(api::BeginRepair{position});
    }
  }

  void mend(int position) {
    if (outage(position) != "repair") {
      if (!pod.machine(position).is_on) pod.machine(position).plug_in();
      set_heat(position, 55);
      return static_cast<void>(run(api::SetUnitEnabled{position, true}));
    }
    ++repairs;
    // The repair would wait for these, and nothing else runs meanwhile.
    std::erase_if(jobs_, [&](const std::string& job) {
      const std::vector<int>& ipus = controller.partitions.at(job).ipus;
      return ipus.front() / 4 < position && ipus.back() / 4 + 1 >= position &&
             controller.partitions.erase(job) > 0;
    });
    Machine& fresh = pod.replace_machine(position);
    fresh.plug_in();
    timeline.pass(15s);
    REQUIRE(repair(position, fresh.bmc.mac) == "");
  }

  std::set<int> units_out() const {
    std::set<int> out;
    for (const api::Unit& one : status().units) {
      if (one.out_of_service) out.insert(one.unit);
    }
    return out;
  }

  /// This shares no code with the product.
  bool fits(int size, const std::set<int>& out) const {
    std::vector<bool> is_free(4 * static_cast<size_t>(pod.count()));
    for (size_t ipu = 0; ipu < is_free.size(); ++ipu) {
      const int position = static_cast<int>(ipu / 4 + 1);
      is_free[ipu] = !out.contains(position) &&
                     (ipu % 4 > 0 ? is_free[ipu - 1] : controller.can_use(position));
    }
    for (const std::string& job : jobs_) {
      for (const int ipu : controller.partitions.at(job).ipus)
        is_free.at(static_cast<size_t>(ipu)) = false;
    }
    const int step = controller.manners.is_strict ? size : std::min(size, 4);
    for (int first = 0; first + size <= std::ssize(is_free); first += step) {
      if (first % 64 + std::min(size, 64) <= 64 &&
          std::count(is_free.begin() + first, is_free.begin() + first + size, true) == size)
        return true;
    }
    return false;
  }

  void request(int size) {
    const std::string name = fmt::format("job{}", granted + refused);
    const std::set<int> out_before = units_out();
    const bool fitted = fits(size, out_before);
    CAPTURE(name, size, out_before);
    try {
      create(name, size);
    } catch (const Error& refusal) {
      ++refused;
      CAPTURE(refusal.what(), refusal.fix());
      REQUIRE(!(fitted && fits(size, units_out())));
      REQUIRE(!controller.partitions.contains(name));
      return;
    }
    ++granted;
    jobs_.push_back(name);
    const std::set<int> out_after = units_out();
    const auto is_forbidden = [&](int ipu) {
      const int position = ipu / 4 + 1;
      return (out_before.contains(position) && out_after.contains(position)) ||
             (sick_.contains(position) && timeline.now() - sick_.at(position) > 1min);
    };
    REQUIRE(controller.partitions.at(name).state == "ACTIVE");
    REQUIRE(std::ranges::none_of(controller.partitions.at(name).ipus, is_forbidden));
  }

  Words jobs_;
  std::map<int, Time> sick_;
  Time next_tending_;
};

TEST_CASE("no request gets a machine that is out, and none that fits is refused", "[long]") {
  Requests requests(8, GENERATE(from_range(all_manners)), 1);
  requests.go_on(150, 8);
  CHECK((requests.granted > 30 && requests.refused > 10 && requests.faults > 3));
}

TEST_CASE("nor among 100,000 requests, on a Pod64 and on a Pod256", "[.][requests]") {
  const int count = GENERATE(16, 64);
  const uint32_t seed = GENERATE(0U, 1U, 2U, 3U, 4U);
  Requests requests(count, all_manners.at(seed), Catch::rngSeed() + seed);
  requests.go_on(20000, 60);
  fmt::print("Pod{}, controller {}: {} granted, {} refused, {} faults, {} repairs, {} restarts\n",
             4 * count, seed, requests.granted, requests.refused, requests.faults, requests.repairs,
             requests.restarts);
}

}  // namespace
}  // namespace gcipu::simulation
