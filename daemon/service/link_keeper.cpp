#include "daemon/service/link_keeper.hpp"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "common/host/exposure.hpp"
#include "daemon/service/replan.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;
using Kind = LinkChange::Kind;

constexpr auto settle_time = 10ms;
constexpr auto memory = 5min;

/// From half a second up to 32, so that a fight with another network manager stays quiet.
Duration backoff(int repeats) {
  return repeats < 2 ? 0ms : 500ms * (1 << std::min(repeats - 2, 6));
}

/// Not the wall clock, by which a busy host would seem to have many routes.
Duration cpu_time_of_thread() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

LinkKeeper::LinkKeeper(Loop& loop, Log& log, State& state, Callback changed)
    : log_(log),
      state_(state),
      changed_(std::move(changed)),
      event_watch_(loop, Fd(fcntl(events_.fd(), F_DUPFD_CLOEXEC, 0))),
      soon_(loop),
      retry_(loop),
      periodic_(loop),
      route_reader_(loop) {
  event_watch_.whenever_readable([this] {
    if (events_.take(watched_ranges())) reconcile_soon();
  });
  periodic_.every(1min, [this] { reconcile_soon(); });
}

const KernelView& LinkKeeper::look() { return kernel_ = netlink_.dump(); }

std::vector<Prefix> LinkKeeper::watched_ranges() const {
  std::vector<Prefix> ranges;
  for (const LinkPlan& link : state_.links.plan.links) append(ranges, link.addresses);
  return ranges;
}

void LinkKeeper::reconcile_soon() {
  has_news_ = true;
  // However many events come, reading routes takes no more than 4% of a core.
  const Duration pause = std::max<Duration>(settle_time, 25 * time_to_read_routes_);
  if (!soon_.is_set() && !is_reading_routes_) soon_.after(pause, [this] { read_routes_aside(); });
}

void LinkKeeper::read_routes_aside() {
  has_news_ = false;
  is_reading_routes_ = true;
  const auto result = std::make_shared<std::pair<KernelRoutes, Duration>>();
  const auto read = [result, ranges = watched_ranges()] {
    const Duration start = cpu_time_of_thread();
    result->first = Netlink::dump_routes(ranges);
    result->second = cpu_time_of_thread() - start;
  };
  route_reader_.submit(read, [this, result, round = round_](const std::optional<Error>& failure) {
    is_reading_routes_ = false;
    time_to_read_routes_ = result->second;
    if (round == round_)
      reconcile_with([&] { return failure ? throw Error(*failure) : result->first; });
    if (has_news_) reconcile_soon();
  });
}

void LinkKeeper::start_afresh() {
  history_.clear();
  robbed_.clear();
}

void LinkKeeper::reconcile() {
  reconcile_with([this] { return Netlink::dump_routes(watched_ranges()); });
}

void LinkKeeper::reconcile_with(const std::function<KernelRoutes()>& read_routes) {
  ++round_;
  try {
    kernel_ = netlink_.dump_with(read_routes());
    read_failure_.clear();
  } catch (const Error& error) {
    read_failure_ = error.what();
    retry_.after(200ms, [this] { reconcile_soon(); });
  }
  review();
  if (read_failure_.empty()) {
    note_removed_addresses();
    // Each change raises an event, and so another round.
    std::erase_if(review_.changes, [this](const LinkChange& change) { return apply(change); });
    if (!review_.changes.empty()) retry_.after(500ms, [this] { reconcile_soon(); });
    forget_what_has_gone();
  }
  changed_();
}

void LinkKeeper::review() {
  review_ = review_links(state_.links, serving_addresses(state_), kernel_);
  for (const LinkStatus& link : review_.links) {
    if (link.is_ours()) state_.links.hardware[link.plan.name] = link.device.hardware;
  }
  std::set<int> ours;
  for (const LinkStatus& link : review_.links) ours.insert(link.device.index);
  exposure_ = find_exposure(kernel_, ours);
}

void LinkKeeper::note_removed_addresses() {
  for (const LinkChange& change : review_.changes) {
    if (change.kind == Kind::add_address && present_.contains({change.index, change.address})) {
      robbed_[change.link] = Clock::now();
    }
  }
  present_.clear();
  for (const LinkStatus& link : review_.links) {
    for (const Prefix& address : link.device.addresses)
      present_.emplace(link.device.index, address);
  }
}

bool LinkKeeper::apply(const LinkChange& change) {
  History& history = history_[{change.index, change.describe()}];
  const Time now = Clock::now();
  if (now - history.tried < backoff(history.repeats)) return false;
  history.tried = now;
  ++history.repeats;
  try {
    perform(change);
  } catch (const Error& error) {
    history.failure = error;
    return false;
  }
  history.failure.reset();
  log_.emit({Level::info, "link-changed", change.describe(), change.link});
  return true;
}

void LinkKeeper::perform(const LinkChange& change) {
  switch (change.kind) {
    case Kind::set_mtu:
      return netlink_.set_mtu(change.index, change.mtu);
    case Kind::add_address:
      return netlink_.add_address(change.index, change.address);
    case Kind::set_up:
      return netlink_.set_up(change.index);
    case Kind::remove_address:
      // The kernel takes any secondary address along, and that is no one else's doing.
      present_.clear();
      return netlink_.remove_address(change.index, change.address);
  }
}

void LinkKeeper::forget_what_has_gone() {
  const Time now = Clock::now();
  std::erase_if(history_, [&](const auto& entry) { return now - entry.second.tried > memory; });
  std::erase_if(robbed_, [&](const auto& entry) { return now - entry.second > memory; });

  const auto devices = match_devices(state_.links, kernel_);
  std::erase_if(state_.links.retiring, [&](const RetiringAddress& old) {
    const auto* device = find_value(devices, old.link);
    if (!state_.links.hardware.contains(old.link)) return true;
    return !old.needed && (device == nullptr || !contains((*device)->addresses, old.address));
  });
  std::erase_if(state_.links.hardware, [&](const auto& entry) {
    return state_.links.plan.find(entry.first) == nullptr &&
           std::ranges::count(state_.links.retiring, entry.first, &RetiringAddress::link) == 0;
  });
}

Warnings LinkKeeper::warnings() const {
  Warnings warnings = review_.warnings;
  if (!read_failure_.empty()) {
    warnings.push_back({"link-change-failed", "", "cannot read the host's links: " + read_failure_,
                        "it is tried again; if this lasts, restart the service"});
  }
  for (const LinkChange& change : review_.changes) {
    const History* history = find_value(history_, std::pair{change.index, change.describe()});
    if (history == nullptr || !history->failure) continue;
    const Error& error = *history->failure;
    const char* usual_fix = change.kind == Kind::set_mtu
                                ? "set an \"rdma_mtu\" that `ip -d link` shows the NIC to allow"
                                : "it is tried again; `dmesg` may say why the kernel refuses";
    warnings.push_back({"link-change-failed", change.link,
                        fmt::format("cannot {}: {}", change.describe(), error.what()),
                        error.fix().empty() ? usual_fix : error.fix()});
  }
  for (const auto& [link, when] : robbed_) {
    warnings.push_back(
        {"address-removed", link,
         fmt::format("another program removed our address from {}; it is put back", link),
         "run `direct-attach-setup install`, which marks the link as unmanaged, then `gcctl "
         "reload`"});
  }
  if (exposure_) warnings.push_back(*exposure_);
  return warnings;
}

}  // namespace gcipu
