#pragma once

#include "common/files/peek.hpp"
#include "ctl/ops/job_guard.hpp"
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
  void pause(Duration time) override { timeline_.pass(std::max(time, Duration())); }
  void in_parallel(size_t count, const std::function<void(size_t)>& work, int fan_out) override;
  std::shared_ptr<void> repeat(Duration interval, std::function<void()> work) override;

 private:
  Timeline& timeline_;
};

/// Answers the commands of the machine profile. It gives out the lowest IPUs that are free.
struct SimulatedController {
  struct Partition {
    std::vector<int> ipus;
    std::string state = "ACTIVE";
  };

  World& world;
  std::map<std::string, Partition> partitions;
  /// The commands that were not only questions.
  Words changes;
  bool is_stuck = false;
  /// This is called after each of those changes.
  std::function<void()> on_change = [] {};

  void make(const std::string& name, size_t size);
  Finished run(const std::string& command);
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
  explicit Administered(int count = 4, api::FabricKind fabric = api::FabricKind::direct);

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

}  // namespace gcipu::simulation
