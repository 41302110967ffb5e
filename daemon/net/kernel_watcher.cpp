#include "daemon/net/kernel_watcher.hpp"

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "common/host/exposure.hpp"

namespace gcipu {
namespace {

/// CPU time shows what reading the routes costs. Wall time would also count the host's other load.
Duration cpu_time_of_thread() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

input::KernelRead with_firewall(KernelView kernel) {
  const bool allows_routing = firewall_allows_routing(kernel);
  return {std::move(kernel), allows_routing};
}

}  // namespace

KernelWatcher::KernelWatcher(Loop& loop, Submit submit) : loop_(loop), submit_(std::move(submit)) {
  event_watch_.whenever_readable([this] {
    if (events_.take(ranges_)) read_soon();
  });
  periodic_.every(std::chrono::minutes(1), [this] { read_soon(); });
}

input::KernelRead KernelWatcher::read_all() {
  ++round_;
  return with_firewall(netlink_.dump());
}

void KernelWatcher::start(const effect::ReadKernel& effect) {
  ranges_ = effect.ranges;
  read_soon();
}

void KernelWatcher::read_soon() {
  constexpr auto settle_time = std::chrono::milliseconds(10);
  has_news_ = true;
  // However many events come, reading routes takes no more than 4% of a core.
  const Duration pause = std::max<Duration>(settle_time, 25 * time_to_read_routes_);
  if (!soon_.is_set() && !is_reading_routes_) soon_.after(pause, [this] { read_routes_aside(); });
}

/// A host may have very many routes, so they are read on another thread.
void KernelWatcher::read_routes_aside() {
  has_news_ = false;
  is_reading_routes_ = true;
  const auto result = std::make_shared<std::pair<KernelRoutes, Duration>>();
  const auto read = [result, ranges = ranges_] {
    const Duration start = cpu_time_of_thread();
    result->first = Netlink::dump_routes(ranges);
    result->second = cpu_time_of_thread() - start;
  };
  route_reader_.submit(read, [this, result, round = round_](const std::optional<Error>& failure) {
    is_reading_routes_ = false;
    time_to_read_routes_ = result->second;
    if (failure) {
      submit_(input::KernelRead{.failure = failure});
    } else if (round == round_) {
      submit_(read_links(result->first));
    }
    if (has_news_ || round != round_) read_soon();
  });
}

input::KernelRead KernelWatcher::read_links(const KernelRoutes& routes) try {
  return with_firewall(netlink_.dump_with(routes));
} catch (const Error& error) {
  return {.failure = error};
}

void KernelWatcher::start(const LinkChange& change) {
  input::LinkChanged result{change};
  try {
    perform(change);
  } catch (const Error& error) {
    result.failure = error;
  }
  submit_(std::move(result));
}

/// A driver may ask its card's firmware for each counter, so they are read on the other thread.
void KernelWatcher::start(const effect::SurveyHost& survey) {
  const auto read = [survey] {
    input::HostSurveyed found{{}, !names_in(partition_folder).empty(), read_cards()};
    if (!names_in(notifiers_folder).empty())
      found.notifier_failures =
          printable(peek(fmt::format("{}/{}", notify_state_dir, notifier_failures_name)), 600);
    for (const std::string& link : survey.rdma_links)
      found.rdma_errors[link] = rdma_errors_of(link);
    return found;
  };
  route_reader_.compute(read, submit_);
}

void KernelWatcher::perform(const LinkChange& change) {
  switch (change.kind) {
    case LinkChange::Kind::set_mtu:
      return netlink_.set_mtu(change.index, change.mtu);
    case LinkChange::Kind::add_address:
      return netlink_.add_address(change.index, change.address);
    case LinkChange::Kind::set_up:
      return netlink_.set_up(change.index);
    case LinkChange::Kind::remove_address:
      return netlink_.remove_address(change.index, change.address);
  }
}

}  // namespace gcipu
