#pragma once

#include <deque>

#include "daemon/clients/probe_runner.hpp"
#include "daemon/forward/relay_thread.hpp"
#include "daemon/history/history.hpp"
#include "daemon/model/model.hpp"
#include "daemon/net/kernel_watcher.hpp"
#include "daemon/net/link_sockets.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/store/store.hpp"

namespace gcipu {

/// Runs the Model in the real world. It hands the Model each input with the time, and each effect
/// to the adapter that carries it out. It has no rule of its own.
class Driver {
 public:
  /// Whoever submitted a command, and waits for its answer.
  struct Caller {
    std::string user;
    Time asked;
    std::function<bool()> has_left;
    std::function<void(const effect::Answer&)> answer;
  };

  /// Locks and loads the state. It changes nothing on the host before begin().
  Driver(Loop& loop, Log& log, Paths paths) : loop_(loop), log_(log), paths_(std::move(paths)) {}
  void begin(Settings settings);
  /// Calls back once the loop may stop.
  void finish(Callback done) { probes_.finish(std::move(done)); }

  void submit(Input input);
  void submit(input::Command::Action action, Caller caller);
  /// Reads the settings, the credentials and the kernel's state, for a reload.
  /// A `draft` stands in for the text of the settings' file.
  input::Configuration read_configuration(const std::optional<std::string>& draft = {});

  /// Returns the Model. Its report shows every command, and in a small pod all else too.
  const Model& model();
  const RelayThread& relay() const { return relay_; }
  History& history() { return history_; }
  Recorder& recorder() { return probes_.recorder(); }

  /// Each is called after the pod has been assessed.
  std::vector<std::function<void(const Model&)>> listeners;

 private:
  bool has_left(RequestId id) const { return !callers_.contains(id) || callers_.at(id).has_left(); }
  void carry_out(const Effect& effect);
  void start(const Event& event) { log_.emit(event); }
  void start(const effect::NoteCopied& note) { history_.start(note); }
  void start(const effect::AddUsage& addition) { history_.start(addition); }
  void start(const effect::Assessed& assessed);
  void start(const effect::Answer& done) { callers_.extract(done.request).mapped().answer(done); }

  Loop& loop_;
  Log& log_;
  Paths paths_;
  StateFolder folder_{paths_.state_dir};
  Model model_{paths_, std::move(folder_.state), std::random_device()()};

  std::deque<Input> inputs_;
  bool is_busy_ = false;
  bool has_new_report_ = false;
  bool has_new_layout_ = false;
  Timer alarm_{loop_};
  Time alarm_at_ = Time::max();
  std::map<RequestId, Caller> callers_;
  RequestId last_request_ = 0;

  Submit submit_ = [this](Input input) { submit(std::move(input)); };
  Store store_{loop_, submit_, folder_, model_.state()};
  History history_{loop_, submit_, folder_.path};
  KernelWatcher kernel_{loop_, submit_};
  LinkSockets sockets_{loop_, submit_};
  ProbeRunner probes_{loop_, submit_, [this](RequestId request) { return has_left(request); }};
  RelayThread relay_{loop_, submit_};
};

}  // namespace gcipu
