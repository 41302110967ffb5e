#include "daemon/service/network.hpp"

#include <algorithm>
#include <utility>

#include "common/host/link_use.hpp"
#include "common/text.hpp"
#include "daemon/service/replan.hpp"

namespace gcipu {
namespace {

/// By then a machine that was unplugged asks by broadcast, and needs no old address of ours.
constexpr auto wait_for_the_silent = dhcp::pod_times.rebind + std::chrono::minutes(1);

/// RFC 2131 section 4.4.5: a client that has missed T2 waits half of the lease that it has left.
constexpr const char* moving_fix =
    "each moves when it next renews, usually within two minutes; restart any that does not, since "
    "it may wait for days if it uses BusyBox, or if the host has been away for five minutes";

/// A new slice that the host routes elsewhere would leave its link refused.
void refuse_overlap(const State& state, const Plan& plan, const KernelView& kernel) {
  std::set<int> ours;
  for (const auto& [name, device] : match_devices(state.links, kernel)) {
    if (state.links.hardware.contains(name)) ours.insert(device->index);
  }
  for (const LinkPlan& link : plan.links) {
    const LinkPlan* before = state.links.plan.find(link.name);
    const KernelLink* device = kernel.find(link.name);
    for (const Prefix& slice : link.addresses) {
      if (before != nullptr && contains(before->addresses, slice)) continue;
      if (device != nullptr && contains(device->addresses, slice)) continue;
      if (const auto route = find_overlap(slice, ours, kernel)) {
        throw Error(ErrorKind::bad_settings, fmt::format("{} overlaps {}", slice.network(), *route),
                    "set a \"subnet\", or \"slices\", that this host does not route");
      }
    }
  }
}

}  // namespace

Network::Network(Loop& loop, Log& log, Store& store, const Settings& settings,
                 const Callback& changed)
    : context_{loop, log, store, changed},
      state_(store.state),
      settings_(settings),
      keeper_(loop, log, state_,
              [this] {
                update();
                context_.changed();
              }),
      cable_finder_(context_, segments_),
      tick_(loop) {
  tick_.every(std::chrono::seconds(1), [this] { tick(); });
}

std::vector<std::string> Network::replan(const Settings& settings, bool allow_disruption) {
  const KernelView& kernel = keeper_.look();
  State next = state_;
  auto pending = gcipu::replan(next, settings, kernel, allow_disruption);
  if (!keeper_.links().empty()) refuse_overlap(state_, next.links.plan, kernel);
  if (next.links.plan != state_.links.plan) {
    // A segment refers to its link's bindings, so those that go on must keep them in place.
    std::erase_if(segments_, [&](const auto& entry) {
      const auto& [name, segment] = entry;
      const LinkPlan* link = next.links.plan.find(name);
      return link == nullptr || link->role != state_.links.plan.find(name)->role ||
             next.links.hardware[name] != state_.links.hardware[name];
    });
    moving_since_ = Clock::now();
  }
  auto bindings = std::move(state_.bindings);
  std::erase_if(bindings, [&](const auto& entry) { return !segments_.contains(entry.first); });
  bindings.merge(next.bindings);
  state_ = std::move(next);
  state_.bindings = std::move(bindings);
  if (keeper_.links().empty()) moving_since_ = Clock::now();
  keeper_.start_afresh();
  return pending;
}

void Network::update() {
  socket_failures_.clear();
  for (const LinkStatus& link : keeper_.links()) serve(link);
  review_retiring();
}

void Network::serve(const LinkStatus& link) {
  const std::string& name = link.plan.name;
  const auto* segment = find_value(segments_, name);
  auto policy = policy_for(link.plan, settings_, state_);
  if (link.is_ours() && segment != nullptr && (*segment)->device().index == link.device.index) {
    return (*segment)->update(link.device, std::move(policy));
  }
  segments_.erase(name);
  if (!link.is_ours()) return;
  try {
    auto fresh = std::make_unique<Segment>(context_, name, link.device, std::move(policy));
    segments_[name] = std::move(fresh);
  } catch (const Error& error) {
    socket_failures_.push_back(
        {"link-change-failed", name, fmt::format("{} is not served: {}", name, error.what()),
         error.fix().empty() ? "run `gcctl reload` to try again" : error.fix()});
  }
}

std::vector<Ipv4> Network::dependants_of(const RetiringAddress& old) const {
  const LinkPlan* link = state_.links.plan.find(old.link);
  if (link == nullptr) return {};
  const bool wait_for_all = Clock::now() - moving_since_ < wait_for_the_silent;
  std::vector<Ipv4> addresses;
  for (const auto& [mac, binding] : state_.bindings[old.link]) {
    if (depends_on(binding, old.address, *link) &&
        (is_alive(old.link, mac) || (wait_for_all && binding.has_lease()))) {
      addresses.push_back(binding.address);
    }
  }
  std::ranges::sort(addresses);
  return addresses;
}

std::vector<std::string> Network::yet_to_move() const {
  std::vector<std::string> addresses;
  for (const RetiringAddress& old : state_.links.retiring) {
    for (const Ipv4 address : dependants_of(old)) addresses.push_back(address.str());
  }
  return addresses;
}

void Network::review_retiring() {
  for (RetiringAddress& old : state_.links.retiring) {
    for (const auto& [mac, binding] : state_.bindings[old.link]) {
      const LinkPlan* link = state_.links.plan.find(old.link);
      const bool is_behind = link != nullptr && depends_on(binding, old.address, *link);
      if (is_behind && is_alive(old.link, mac)) moving_since_ = Clock::now();
    }
    const bool needed = !dependants_of(old).empty();
    if (std::exchange(old.needed, needed) != needed) keeper_.reconcile_soon();
  }
}

void Network::tick() {
  const Time now = Clock::now();
  for (const auto& [name, segment] : segments_) segment->tick(now);
  review_retiring();
}

void Network::send_saved() {
  for (const auto& [name, segment] : segments_) segment->send_saved();
}

bool Network::can_judge_silence() const {
  const auto* segment = find_value(segments_, management().plan.name);
  return segment != nullptr && (*segment)->device().carrier &&
         Clock::now() - (*segment)->plugged_at() > dhcp::silence_limit;
}

bool Network::is_alive(const std::string& link, const Mac& mac) const {
  const auto* segment = find_value(segments_, link);
  return segment != nullptr && (*segment)->presence().is_alive(mac);
}

bool Network::is_contested(const std::string& link, Ipv4 address) const {
  const auto* segment = find_value(segments_, link);
  return segment != nullptr && (*segment)->presence().conflicts().contains(address);
}

std::map<std::string, Cable> Network::cables() const {
  std::map<std::string, Cable> cables;
  for (const LinkStatus& link : keeper_.links()) {
    if (link.plan.role != LinkRole::rdma) continue;
    Cable& cable = cables[link.plan.name];
    cable = {link.shown_name(), link.is_ours(), link.state == LinkState::up};
    for (const auto& [mac, binding] : state_.bindings[link.plan.name]) {
      const PartState if_silent =
          cable.carrier && binding.is_arriving(Clock::now()) ? PartState::booting : PartState::down;
      cable.rnic = {mac, binding.address, is_alive(link.plan.name, mac) ? PartState::up : if_silent,
                    is_contested(link.plan.name, binding.address)};
    }
  }
  return cables;
}

Warnings Network::warnings() const {
  Warnings warnings = keeper_.warnings();
  append(warnings, socket_failures_);
  if (management().state == LinkState::no_carrier) {
    warnings.push_back(
        {"no-carrier", management().plan.name,
         fmt::format("{}, the management link, has no carrier", management().shown_name()),
         "check that its cable is in the top machine, and that the machine has power"});
  }
  for (const auto& [name, segment] : segments_) append(warnings, segment->warnings());
  if (const auto waiting = yet_to_move(); !waiting.empty()) {
    warnings.push_back({"machines-moving", "",
                        "the host keeps its old addresses until these have moved: " + join(waiting),
                        moving_fix});
  }
  for (const auto& [mac, binding] : state_.bindings[management().plan.name]) {
    const Unit* unit = unit_with(state_.roster, mac);
    if (unit == nullptr || !binding.next || !is_alive(management().plan.name, mac)) continue;
    warnings.push_back({"machines-moving", mac.str(),
                        fmt::format("a part of unit {}, {}, has yet to move from {} to {}",
                                    unit->number, mac, binding.address, *binding.next),
                        moving_fix});
  }
  return warnings;
}

}  // namespace gcipu
