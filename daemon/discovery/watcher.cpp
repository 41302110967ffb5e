#include "daemon/discovery/watcher.hpp"

#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "common/containers.hpp"
#include "common/serial.hpp"
#include "daemon/discovery/bmc_client.hpp"
#include "daemon/discovery/gateway_metrics.hpp"
#include "daemon/discovery/until_called.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto booting_interval = 400ms;
constexpr auto attentive_interval = 3s;
/// ARP shows that a part has gone, so this only finds a service that has stopped by itself.
constexpr auto settled_interval = 12s;
constexpr auto longest_boot = 10min;
constexpr auto metrics_interval = 60s;

}  // namespace

Watcher::Watcher(ProbeContext& context, const Mac& mac, ProbeTarget target)
    : context_(context),
      mac_(mac),
      target_(std::move(target)),
      pause_(context.loop),
      stirred_(Clock::now()),
      login_failed_at_(Clock::now()),
      power_deadline_(context.loop) {}

std::shared_ptr<Watcher> Watcher::start(ProbeContext& context, const Mac& mac, ProbeTarget target) {
  auto watcher = std::make_shared<Watcher>(context, mac, std::move(target));
  boost::asio::co_spawn(context.loop.context(), run(watcher), [](const std::exception_ptr& bug) {
    if (bug) std::rethrow_exception(bug);
  });
  return watcher;
}

bool Watcher::retarget(const ProbeTarget* target) {
  if (target != nullptr && *target == target_) return true;
  stopped_ = target == nullptr || target->address != target_.address;
  if (!stopped_) {
    // A BMC with a new certificate may also have new firmware.
    wants_inventory_ = wants_inventory_ || target->login != target_.login ||
                       (target->pinned_certificate != target_.pinned_certificate &&
                        !target_.pinned_certificate.empty());
    target_ = *target;
  }
  wake();
  return !stopped_;
}

void Watcher::read_again() {
  wants_inventory_ = asked_meanwhile_ = true;
  fruitless_reads_ = 0;
  stirred_ = Clock::now();
  wake();
}

void Watcher::wake() {
  woken_ = true;
  if (Device* known = find_value(context_.store.state.devices, mac_)) known->awaits_check = true;
  end_pause();
}

void Watcher::end_pause() {
  if (resume_) context_.loop.post(std::exchange(resume_, nullptr));
}

Device& Watcher::device() const {
  Device* device = stopped_ ? nullptr : find_value(context_.store.state.devices, mac_);
  if (device == nullptr) throw Stopped();
  return *device;
}

Task<> Watcher::run(std::shared_ptr<Watcher> self) {
  try {
    while (true) {
      if (std::exchange(self->woken_, false)) self->checked_fully_ = self->read_at_ = long_ago;
      const Device before = self->device();
      const bool was_asked = self->power_request_ != nullptr;
      co_await self->check();
      self->device().awaits_check = self->woken_;
      if (was_asked && !self->woken_) self->end_power_request(self->why_not_powered());
      if (self->device() != before) self->context_.changed();
      if (!self->woken_) co_await self->pause();
    }
  } catch (const Stopped&) {
    self->end_power_request(Error("the BMC has stopped answering", "see `gcctl status`"));
  }
}

Task<> Watcher::pause() {
  const Device& known = device();
  const bool unsettled =
      known.state != PartState::up || misses_ > 0 || Clock::now() < power_changing_until_ ||
      (known.role == Role::gateway && wants_metrics() && checked_fully_ == long_ago);
  const bool hurry =
      unsettled && known.foreign_maker.empty() && Clock::now() - stirred_ < longest_boot;
  const bool awaits_news = unsettled || target_.may_repin || target_.wants_power ||
                           known.power == "off" ||
                           (wants_inventory_ && known.login == LoginState::ok) ||
                           !known.trouble.empty() || Clock::now() < next_login_at_;
  const Duration calm = awaits_news ? attentive_interval : settled_interval;
  pause_.after(hurry ? booting_interval : calm, [this] { end_pause(); });
  return until_called([this](Callback resume) { resume_ = std::move(resume); });
}

Task<> Watcher::check() {
  // A BMC that opened port 8080 before 443 would otherwise be a gateway for good.
  const bool unproven = device().role == Role::gateway && device().cable.empty() &&
                        device().serial.empty() && Clock::now() - checked_fully_ > metrics_interval;
  if (device().role == Role::unknown || unproven) co_await identify();
  if (device().role == Role::bmc) co_await check_bmc();
  if (device().role == Role::gateway) co_await check_gateway();
}

Task<bool> Watcher::is_open(uint16_t port) const {
  return accepts_connections(context_.loop, {{target_.address, port}, target_.link});
}

/// One missed connection is not yet a restart.
void Watcher::note_service(bool answers) {
  misses_ = answers ? 0 : misses_ + 1;
  if (misses_ < 2 || device().state != PartState::up) return;
  device().state = PartState::booting;
  read_again();
}

Task<> Watcher::identify() {
  BmcClient client(context_.loop, target_.address, target_.link);
  bool may_be_bmc = false;
  try {
    if (co_await client.read_root()) {
      if (!is_foreign(client)) take_role(Role::bmc);
      co_return;
    }
  } catch (const Error&) {
    may_be_bmc = client.http().has_connected();
  }
  bool is_gateway = co_await is_open(gateway_metrics_port);
  if (!is_gateway && !may_be_bmc) is_gateway = co_await is_open(gateway_agent_port);
  if (is_gateway) take_role(Role::gateway);
}

void Watcher::take_role(Role role) {
  if (device().role == role) return;
  device().role = role;
  device().admitted = false;
  device().state = PartState::booting;
  context_.log.emit({Level::info, "identified",
                     fmt::format("{} at {} is a {}", mac_, target_.address, noun_for(role)),
                     target_.link, mac_, target_.address});
  context_.assess_now();
}

Task<> Watcher::check_gateway() {
  bool answers = co_await is_open(gateway_metrics_port);
  if (answers && wants_metrics() && Clock::now() - checked_fully_ > metrics_interval) {
    co_await read_metrics();
  }
  if (!answers) answers = co_await is_open(gateway_agent_port);
  note_service(answers);
  if (answers) device().state = PartState::up;
}

Task<> Watcher::read_metrics() {
  constexpr int quick_retries = 20;
  std::vector<std::string> labels;
  try {
    const HttpResponse response =
        co_await read_gateway_metrics(context_.loop, target_.address, target_.link);
    labels = serial_labels(response.body);
  } catch (const Error&) {
    labels.clear();
  }
  // An exporter can answer before it has read the serial.
  if (labels.empty() && ++fruitless_reads_ < quick_retries) co_return;
  device().labels = std::move(labels);
  wants_inventory_ = false;
  checked_fully_ = Clock::now();
}

}  // namespace gcipu
