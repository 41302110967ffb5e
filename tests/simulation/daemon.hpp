#pragma once

#include "common/text/json.hpp"
#include "daemon/model/model.hpp"
#include "daemon/store/journal.hpp"
#include "tests/simulation/probes.hpp"

namespace gcipu::simulation {

/// What outlives the daemon's process, in the real file format.
struct Disk {
  std::string state;
  std::string backup;
  std::string journal;
  std::string seal;
  std::map<Mac, Fingerprints> copied_entries;
  /// While this is set, every write fails with it.
  std::string failure;
  Duration write_time = 5ms;
  size_t bytes_written = 0;

  /// Throws Error if the state or its journal is damaged.
  State load(Time now) const;
  void write(const SavePlanner::Write& write);
};

struct Work {
  Duration in_all{};
  /// The steps in which the pod was assessed, and the saving.
  Duration on_changes{};
};

/// The real Model, with simulated adapters in place of the Driver's.
class Daemon {
 public:
  using Answer = std::variant<std::string, Error>;

  Daemon(Timeline& timeline, Pod& pod);

  /// These stand for the files, and take effect at a start or a reload.
  Settings settings;
  Credentials credentials;
  Disk disk;
  /// What a look at the host finds.
  input::HostSurveyed host;
  std::vector<Event> log;
  /// A step is one input to the Model. This is called with its effects, before they are carried
  /// out.
  std::function<void(const Effects&)> on_step = [](const Effects&) {};
  uint64_t steps = 0;
  /// While this is set, it gets the real time that the Model and the store's planner take.
  Work* work = nullptr;
  /// Whether some assessments of a few units are compared with a whole one.
  bool is_cross_checked = true;
  uint64_t cross_checks = 0;

  /// Sets `settings` to the least that a switched pod needs, with these keys added.
  void configure_racks(const Json& changes = Json::object());

  void start();
  /// Saves the state first, as after SIGTERM.
  void stop();
  void kill();

  /// Submits a command. Its answer appears in `answers`, unless the daemon dies first.
  RequestId send(input::Command::Action action);
  std::map<RequestId, Answer> answers;
  input::Configuration configuration() const;

  const Model& model() const { return *model_; }

 private:
  void submit(Input input);
  Effects step(const Input& input);
  void write_state();
  void read_kernel_soon();

  // In cross_check.cpp. It throws std::logic_error at a difference.
  void cross_check();
  void check_journal() const;

  void carry_out(const Event& event) { log.push_back(event); }
  void carry_out(const LinkChange& change);
  void carry_out(const effect::Assessed& assessed) { is_check_due_ = !assessed.is_whole; }
  void carry_out(const effect::AddUsage& /*addition*/) {}
  void carry_out(const effect::SaveState& save);
  void carry_out(const effect::Answer& answer);
  void carry_out(const effect::ReadKernel& /*read*/) { read_kernel_soon(); }
  void carry_out(const effect::ServeLinks& serve) { served_ = serve.links; }
  void carry_out(const effect::SendFrame& frame);
  void carry_out(const effect::SurveyHost& /*survey*/) { submit(host); }
  void carry_out(const effect::NoteCopied& note) { disk.copied_entries[note.bmc] = note.entries; }
  void carry_out(const auto& probe) { probes_->start(probe); }
  bool serves(const std::string& link) const;

  Timeline& timeline_;
  Pod& pod_;
  Timers timers_;
  Timers alarm_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Probes> probes_;
  std::map<std::string, effect::ServeLinks::Nic> served_;
  std::deque<Input> inputs_;
  Time alarm_at_;
  RequestId last_request_ = 0;
  SavePlanner planner_;
  /// What the disk will hold once the write that is under way has ended.
  Disk planned_;
  uint64_t partial_assessments_ = 0;
  /// This chance is not the timeline's, so that a check changes no seed's story.
  std::minstd_rand check_chance_;
  bool is_check_due_ = false;
  bool is_checking_ = false;
  uint64_t revision_ = 0;
  bool is_writing_ = false;
  bool is_reading_kernel_ = false;
};

}  // namespace gcipu::simulation
