#pragma once

#include "common/files/peek.hpp"
#include "ctl/ops/job_guard.hpp"
#include "tests/scenarios/controller.hpp"
#include "tests/scenarios/scenario.hpp"
#include "tests/unit/scratch_folder.hpp"

// What the tools' operations reach, in the simulation.
namespace gcipu::simulation {

class SimulatedClient : public Client {
 public:
  SimulatedClient(World& world, const std::string& path) : Client(path), world_(world) {}
  void watch(const std::function<void(const Json&)>& /*on_event*/) override {}

 private:
  Json send(const api::Method& method, const Json& parameters) override;

  World& world_;
};

class SimulatedClock : public Timekeeper {
 public:
  explicit SimulatedClock(Timeline& timeline) : timeline_(timeline) {}

  Time now() const override { return timeline_.now(); }
  void pause(Duration time) override;
  void in_parallel(size_t count, const std::function<void(size_t)>& work, int fan_out) override;
  void forget_waits() { waited_ = {}; }
  std::shared_ptr<void> repeat(Duration interval, std::function<void()> work) override;

 private:
  Timeline& timeline_;
  Duration waited_{};
};

struct SimulatedSlurm : Scheduler {
  bool is_installed = false;
  bool is_drained = false;
  int drains = 0;
  std::vector<slurm::Job> jobs;

  bool shares_pod() const override { return is_installed; }
  std::shared_ptr<void> drain(Client& /*daemon*/, const std::string& /*task*/) override {
    is_drained = true;
    ++drains;
    return {this, [](SimulatedSlurm* self) { self->is_drained = false; }};
  }
  std::vector<slurm::Job> running_jobs() override { return jobs; }
};

/// It is a terminal only while it has an `answer`.
class ScriptedConsole : public Console {
 public:
  ScriptedConsole() : Console(stderr) {}

  std::function<std::string()> answer;

  bool can_ask() const override { return static_cast<bool>(answer); }
  /// All that was shown, in one line.
  std::string seen() const { return join(words_in(written_), " "); }

 private:
  void write(const std::string& text) const override { written_ += text; }
  std::string read_answer(const std::string& prompt) const override {
    write(prompt);
    return answer();
  }

  mutable std::string written_;
};

/// A ready pod with a cluster, and an admin who has the tools.
struct Administered : Scenario {
  explicit Administered(int count = 4, api::FabricKind fabric = api::FabricKind::direct,
                        uint32_t seed = 1);

  test::ScratchFolder run_folder;
  SimulatedClock clock{timeline};
  SimulatedController controller{*this};
  SimulatedSlurm scheduler;
  ScriptedConsole console;
  /// The RNICs to which this host has a connection.
  std::set<Ipv4> peers;
  Site site;
  /// That of the last command.
  api::Impact impact;

  /// Runs one command of a tool, and returns its error, or nothing.
  std::string command(const Consent& consent, const std::function<void(JobGuard&)>& operation);
  /// Starts a job of Slurm's, which ends after that time.
  void start_job(int id, int ipus, Duration length);
};

/// The same once the installer has left the pod free for sharing.
struct Shared : Administered {
  explicit Shared(int count = 16, const Manners& manners = {},
                  api::FabricKind fabric = api::FabricKind::switched, uint32_t seed = 1);

  std::shared_ptr<void> timer;

  /// Does the timer's work, unless a tool has the lock.
  void tend();
  api::Partition create(const std::string& name, int size);
  void remove(const std::string& name);
  /// Runs `rack_tool repair`, and returns its error, or nothing.
  std::string repair(int number, std::optional<Mac> bmc_mac = {});
  /// The code of the unit's `out_of_service`, or nothing.
  std::string outage(int number) const {
    return unit(number).out_of_service.value_or(api::OutOfService()).code;
  }
  void set_heat(int position, double celsius) {
    pod.machine(position).web.sensors.at(0).value = celsius;
  }
};

}  // namespace gcipu::simulation
