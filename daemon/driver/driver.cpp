#include "daemon/driver/driver.hpp"

#include <sys/stat.h>

namespace gcipu {
namespace {

template <typename Adapter, typename Work>
concept Starts = requires(Adapter adapter, Work work) {
  adapter.start(work);
};

bool all_can_read(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && (info.st_mode & S_IROTH) != 0;
}

}  // namespace

void Driver::begin(Settings settings) {
  input::Configuration configuration{.settings = std::move(settings),
                                     .credentials_are_public = all_can_read(paths_.credentials),
                                     .host = kernel_.read_all()};
  try {
    configuration.credentials = load_credentials(paths_.credentials);
  } catch (const Error& error) {
    configuration.failure = error;
  }
  submit(input::Start{std::move(configuration), folder_.damage});
  history_.begin();
}

input::Configuration Driver::read_configuration(const std::optional<std::string>& draft) {
  input::Configuration configuration{.credentials_are_public = all_can_read(paths_.credentials)};
  try {
    configuration.settings =
        draft ? parse_settings(paths_.settings, *draft) : load_settings(paths_.settings);
    configuration.credentials = load_credentials(paths_.credentials);
    configuration.host = kernel_.read_all();
  } catch (const Error& error) {
    configuration.failure = error;
  }
  return configuration;
}

void Driver::submit(input::Command::Action action, Caller caller) {
  input::Command command{++last_request_, caller.user, caller.asked, std::move(action)};
  callers_.emplace(command.request, std::move(caller));
  submit(std::move(command));
}

void Driver::submit(Input input) {
  // An adapter may report a result while effects are being carried out. That input waits its turn.
  inputs_.push_back(std::move(input));
  if (std::exchange(is_busy_, true)) return;
  for (; !inputs_.empty(); inputs_.pop_front()) {
    for (const Effect& effect : model_.handle(inputs_.front(), {Clock::now(), std::time(nullptr)}))
      carry_out(effect);
  }
  is_busy_ = false;

  if (!alarm_.is_set() || alarm_at_ != model_.wake_at()) {
    alarm_at_ = model_.wake_at();
    alarm_.after(alarm_at_ - Clock::now(), [this] { submit(input::TimePassed{}); });
  }
  if (!std::exchange(has_new_report_, false)) return;
  if (std::exchange(has_new_layout_, false)) store_.publish(model_.report().status);
  for (const auto& listener : listeners) listener(model_);
}

const Model& Driver::model() {
  // Assessing a large pod holds up DHCP, so no reader may bring that on. It is due in a moment.
  constexpr size_t most_units_to_refresh = 64;
  if (model_.state().units.size() <= most_units_to_refresh) submit(input::Refresh{});
  return model_;
}

/// Each effect goes to the one adapter that has a start() for it.
void Driver::carry_out(const Effect& effect) {
  std::visit(
      [this](const auto& work) {
        if constexpr (Starts<Store, decltype(work)>) {
          store_.start(work);
        } else if constexpr (Starts<KernelWatcher, decltype(work)>) {
          kernel_.start(work);
        } else if constexpr (Starts<LinkSockets, decltype(work)>) {
          sockets_.start(work);
        } else if constexpr (Starts<ProbeRunner, decltype(work)>) {
          probes_.start(work);
        } else {
          this->start(work);
        }
      },
      effect);
}

void Driver::start(const effect::Assessed& assessed) {
  if (assessed.is_whole) relay_.apply(model_.report().forwarding);
  has_new_layout_ |= assessed.is_whole;
  has_new_report_ = true;
}

}  // namespace gcipu
