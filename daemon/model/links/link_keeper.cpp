#include "daemon/model/links/link_keeper.hpp"

#include "common/api/warning_table.hpp"
#include "common/host/exposure.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto retry_interval = 500ms;

/// It grows from half a second to 32, so that a fight with another network manager stays quiet.
Duration backoff(int attempts) {
  return attempts < 2 ? 0ms : retry_interval * (1 << std::min(attempts - 2, 6));
}

}  // namespace

void LinkKeeper::read_soon() {
  effect::ReadKernel read;
  for (const LinkPlan& link : wanted_.plan.links) append(read.ranges, link.addresses);
  outbox_.emit(std::move(read));
}

void LinkKeeper::run_deadlines() {
  if (agenda_.is_due(retry_)) read_soon();
  if (claims_.run_deadlines()) read_soon();
}

void LinkKeeper::start_afresh() {
  attempts_.clear();
  removals_.clear();
  claims_.start_afresh();
}

void LinkKeeper::reconcile(const input::KernelRead& read) {
  if (read.failure) {
    read_failure_ = read.failure->what();
    return agenda_.set(retry_, 200ms);
  }
  read_failure_.clear();
  kernel_ = read.kernel;
  firewall_allows_routing_ = read.firewall_allows_routing;
  review();
  note_removed_addresses();
  claims_.follow(review_);
  // Each change makes the kernel raise an event, and so leads to another reading.
  for (const LinkChange& change : review_.changes) {
    if (claims_.allows(change)) attempt(change);
  }
  forget_what_has_gone();
}

void LinkKeeper::review() {
  std::set<Ipv4> serving;
  for (const auto& [link, bindings] : state_.bindings) {
    for (const auto& [mac, binding] : bindings) {
      if (binding.kept) serving.insert(binding.server);
    }
  }
  review_ = review_links(wanted_, serving, kernel_);
  for (const LinkStatus& link : review_.links) {
    // A VLAN or a bond borrows its MAC, so only its name says which it is.
    const bool is_stacked = link.nic.lower_index != 0 || link.nic.hardware.driver == "bonding";
    if (link.is_ours())
      wanted_.hardware[link.plan.name] = is_stacked ? Hardware() : link.nic.hardware;
  }
}

void LinkKeeper::note_removed_addresses() {
  for (const LinkChange& change : review_.changes) {
    if (change.kind == LinkChange::Kind::add_address &&
        present_.contains({change.index, change.address}))
      removals_[change.link] = now();
  }
  present_.clear();
  for (const LinkStatus& link : review_.links) {
    for (const Prefix& address : link.nic.addresses) present_.emplace(link.nic.index, address);
  }
}

void LinkKeeper::attempt(const LinkChange& change) {
  Attempts& attempts = attempts_[{change.index, change.describe()}];
  if (now() - attempts.last < backoff(attempts.count)) return agenda_.set(retry_, retry_interval);
  attempts.last = now();
  ++attempts.count;
  // The kernel takes any secondary address along, and that is no other program's doing.
  if (change.kind == LinkChange::Kind::remove_address) present_.clear();
  outbox_.emit(change);
}

void LinkKeeper::note_result(const input::LinkChanged& result) {
  const LinkChange& change = result.change;
  attempts_[{change.index, change.describe()}].failure = result.failure;
  outbox_.changed();
  if (result.failure) return agenda_.set(retry_, retry_interval);
  outbox_.log({Level::info, "link-changed", change.describe(), change.link});
}

void LinkKeeper::forget_what_has_gone() {
  constexpr auto memory = 5min;
  std::erase_if(attempts_, [&](const auto& entry) { return now() - entry.second.last > memory; });
  std::erase_if(removals_, [&](const auto& entry) { return now() - entry.second > memory; });
  const auto nics = match_nics(wanted_, kernel_);
  std::erase_if(wanted_.retiring, [&](const RetiringAddress& old) {
    const auto* nic = find_value(nics, old.link);
    if (!wanted_.hardware.contains(old.link)) return true;
    return !old.needed && (nic == nullptr || !contains((*nic)->addresses, old.address));
  });
  std::erase_if(wanted_.hardware, [&](const auto& entry) {
    return wanted_.plan.find(entry.first) == nullptr &&
           std::ranges::count(wanted_.retiring, entry.first, &RetiringAddress::link) == 0;
  });
}

Warnings LinkKeeper::warnings() const {
  Warnings warnings = review_.warnings;
  append(warnings, claims_.warnings());
  if (!read_failure_.empty()) warnings.push_back(warn.links_unreadable({}, read_failure_));
  for (const LinkChange& change : review_.changes) {
    const Attempts* attempts = find_value(attempts_, std::pair{change.index, change.describe()});
    if (attempts == nullptr || !attempts->failure) continue;
    const Error& error = *attempts->failure;
    const char* usual_fix = change.kind == LinkChange::Kind::set_mtu
                                ? "set an \"rdma_mtu\" that `ip -d link` shows the NIC to allow"
                                : "it is tried again; `dmesg` may say why the kernel refuses";
    warnings.push_back(warn.link_change_failed({change.link}, change.describe(), error.what(),
                                               error.fix().empty() ? usual_fix : error.fix()));
  }
  for (const auto& [link, when] : removals_) warnings.push_back(warn.address_removed({link}, link));
  if (!firewall_allows_routing_) return warnings;
  std::set<int> ours;
  for (const LinkStatus& link : review_.links) ours.insert(link.nic.index);
  if (const auto exposure = find_exposure(kernel_, ours)) warnings.push_back(*exposure);
  return warnings;
}

}  // namespace gcipu
