#include "tests/simulation/daemon.hpp"

namespace gcipu::simulation {

State Disk::load(Time now) const {
  State stored = parse_state("state.json", state, now);
  if (journal.empty() && seal.empty()) return stored;
  const std::string damage = replay_journal(stored, state, journal, now, seal);
  if (!damage.empty()) throw Error(damage);
  return stored;
}

void Disk::write(const SavePlanner::Write& write) {
  bytes_written += write.text.size();
  if (write.kind == SavePlanner::Write::Kind::add_to_journal) {
    journal += write.text;
    seal = write.seal;
  }
  if (write.kind != SavePlanner::Write::Kind::replace_state) return;
  state = backup = write.text;
  journal.clear();
  seal.clear();
}

Daemon::Daemon(Timeline& timeline, Pod& pod)
    : settings{.mgmt = management_link, .allow_port_forwarding = true},
      credentials{.shared = {.bmc = Login{default_bmc_user, bmc_password}}},
      timeline_(timeline),
      pod_(pod),
      timers_(timeline),
      alarm_(timeline) {
  for (int position = 1; position <= pod.count(); ++position)
    settings.rnic.push_back(pod.machine(position).rdma_link);
  if (pod.is_switched()) configure_racks();
  pod.on_kernel_change = [this] { read_kernel_soon(); };
  pod.on_frame = [this](const std::string& link, const Frame& frame) {
    if (serves(link) && (frame.protocol == Protocol::arp || served_.at(link).with_dhcp))
      submit(input::FrameReceived{link, frame.protocol, frame.from, frame.payload});
  };
}

void Daemon::configure_racks(const Json& changes) {
  Json keys{{"fabric", "switched"},
            {"count", pod_.count()},
            {"mgmt", management_link},
            {"rnic", shared_rdma_link},
            {"allow_port_forwarding", true}};
  keys.update(changes);
  settings = settings_from(keys);
}

void Daemon::start() {
  State state{.salt = "salt"};
  std::string damage;
  const bool has_journal = !disk.journal.empty() || !disk.seal.empty();
  try {
    if (!disk.state.empty()) state = parse_state("state.json", disk.state, timeline_.now());
    if (has_journal)
      damage = replay_journal(state, disk.state, disk.journal, timeline_.now(), disk.seal);
  } catch (const Error& error) {
    damage = error.what();
    disk.state = disk.backup;
    state = parse_state("state.json.bak", disk.backup, timeline_.now());
    replay_journal(state, std::nullopt, disk.journal, timeline_.now());
  }
  planned_ = disk;
  planner_ = SavePlanner(has_journal ? "" : disk.state);
  model_ = std::make_unique<Model>(Paths{"settings.json", "credentials.json"}, std::move(state),
                                   timeline_.below(1 << 30));
  probes_ =
      std::make_unique<Probes>(timeline_, pod_, [this](Input found) { submit(std::move(found)); });
  submit(input::Start{configuration(), damage});
  submit(input::HistoryOpened{disk.copied_entries});
}

void Daemon::stop() {
  if (disk.failure.empty())
    disk.write(SavePlanner(disk.journal.empty() ? disk.state : "").next(model_->state()));
  kill();
}

void Daemon::kill() {
  timers_.cancel();
  alarm_.cancel();
  model_.reset();
  probes_.reset();
  planner_ = SavePlanner();
  served_.clear();
  alarm_at_ = {};
  is_writing_ = is_reading_kernel_ = false;
}

input::Configuration Daemon::configuration() const {
  return {.settings = settings, .credentials = credentials, .host = {pod_.kernel()}};
}

RequestId Daemon::send(input::Command::Action action) {
  submit(input::Command{++last_request_, "admin", timeline_.now(), std::move(action)});
  return last_request_;
}

Effects Daemon::step(const Input& input) {
  if (work == nullptr) return model_->handle(input, timeline_.moment());
  const Time start = Clock::now();
  Effects effects = model_->handle(input, timeline_.moment());
  const Duration taken = Clock::now() - start;
  work->in_all += taken;
  const auto assesses = [](const Effect& one) {
    return std::holds_alternative<effect::Assessed>(one);
  };
  if (std::ranges::any_of(effects, assesses) || std::holds_alternative<input::StateSaved>(input))
    work->on_changes += taken;
  return effects;
}

void Daemon::submit(Input input) {
  inputs_.push_back(std::move(input));
  if (inputs_.size() > 1) return;
  for (; !inputs_.empty(); inputs_.pop_front()) {
    const Effects effects = step(inputs_.front());
    ++steps;
    on_step(effects);
    for (const Effect& effect : effects)
      std::visit([this](const auto& one) { this->carry_out(one); }, effect);
  }
  if (std::exchange(is_check_due_, false) && is_cross_checked && !is_checking_) cross_check();
  if (std::exchange(alarm_at_, model_->wake_at()) == model_->wake_at()) return;
  alarm_.cancel();
  alarm_.after(alarm_at_ - timeline_.now(), [this] { submit(input::TimePassed{}); });
}

void Daemon::carry_out(const LinkChange& change) {
  submit(input::LinkChanged{change, pod_.change_link(change)});
}

void Daemon::read_kernel_soon() {
  if (!model_ || std::exchange(is_reading_kernel_, true)) return;
  timers_.after(10ms, [this] {
    is_reading_kernel_ = false;
    submit(input::KernelRead{pod_.kernel()});
  });
}

void Daemon::carry_out(const effect::SaveState& save) {
  revision_ = save.revision;
  planner_.note(save);
  if (!std::exchange(is_writing_, true)) timers_.after(0s, [this] { write_state(); });
}

void Daemon::write_state() {
  const Time start = Clock::now();
  const auto write = planner_.next(model_->state());
  if (const Duration taken = Clock::now() - start; work != nullptr) {
    work->in_all += taken;
    work->on_changes += taken;
  }
  planned_.write(write);
  const bool is_new = write.kind != SavePlanner::Write::Kind::nothing;
  timers_.after(is_new ? disk.write_time : 0s, [this, write, is_new, revision = revision_] {
    const std::string failure = is_new ? disk.failure : "";
    if (failure.empty()) disk.write(write);
    if (!failure.empty()) planner_ = SavePlanner();
    is_writing_ = !failure.empty() || revision != revision_;
    if (is_writing_) timers_.after(failure.empty() ? 0s : 2s, [this] { write_state(); });
    submit(input::StateSaved{revision, failure});
  });
}

void Daemon::carry_out(const effect::Answer& answer) {
  if (!answers.emplace(answer.request, answer.outcome).second)
    throw std::logic_error("a command was answered twice");
}

void Daemon::carry_out(const effect::SendFrame& frame) {
  if (serves(frame.link))
    pod_.send_from_host(frame.link, {frame.protocol, {}, frame.to, frame.payload});
}

/// A socket belongs to a link's index, so it is dead once that link has been made anew.
bool Daemon::serves(const std::string& link) const {
  const auto* nic = find_value(served_, link);
  return nic != nullptr && pod_.kernel().find(nic->index) != nullptr;
}

}  // namespace gcipu::simulation
