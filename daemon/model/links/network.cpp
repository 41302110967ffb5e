#include "daemon/model/links/network.hpp"

#include "common/api/warning_table.hpp"
#include "common/host/link_use.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// By then a machine that was unplugged asks by broadcast, and needs no old address of ours.
constexpr auto wait_for_the_silent = dhcp::pod_times.rebind + std::chrono::minutes(1);

/// A new slice that the host routes elsewhere would leave its link refused.
void refuse_overlap(const WantedLinks& links, const Plan& plan, const KernelView& kernel) {
  std::set<int> ours;
  for (const auto& [name, nic] : match_nics(links, kernel)) {
    if (links.hardware.contains(name)) ours.insert(nic->index);
  }
  for (const LinkPlan& link : plan.links) {
    const KernelLink* nic = kernel.find(link.name);
    if (nic != nullptr && plan.is_switched()) ours.insert(nic->index);
  }
  for (const LinkPlan& link : plan.links) {
    const LinkPlan* before = links.plan.find(link.name);
    const KernelLink* nic = kernel.find(link.name);
    for (const Prefix& slice : link.addresses) {
      if (before != nullptr && contains(before->addresses, slice)) continue;
      if (nic != nullptr && contains(nic->addresses, slice)) continue;
      if (const auto route = find_overlap(slice, ours, kernel)) {
        throw Error(ErrorKind::bad_settings, fmt::format("{} overlaps {}", slice.network(), *route),
                    "set a \"subnet\", or \"slices\", that this host does not route");
      }
    }
  }
}

/// Whether a client still sends its renewals to `old`, or has yet to leave its slice.
bool depends_on(const dhcp::Binding& binding, const Prefix& old, const LinkPlan& link) {
  if (!old.contains(binding.address)) return false;
  return std::ranges::none_of(link.addresses, [&](const Prefix& slice) {
    return slice.contains_host(binding.address) && slice.address == binding.server;
  });
}

dhcp::Policy policy_for(const LinkPlan& link, const State& state, const Settings& settings) {
  dhcp::Policy policy{.slices = link.addresses, .mtu = link.mtu};
  for (const RetiringAddress& old : state.links.retiring)
    (old.link == link.name ? policy.retiring : policy.excluded).push_back(old.address);
  if (link.role == LinkRole::rdma) return policy;

  // While a change of subnet is pending, the settings name servers that machines cannot reach.
  for (const Ipv4 server : settings.ntp_servers) {
    const auto reaches = [&](const Prefix& slice) { return slice.contains(server); };
    if (std::ranges::any_of(link.addresses, reaches)) policy.ntp_servers.push_back(server);
  }
  for (const auto& [mac, device] : state.devices) {
    if (device.role) policy.identified.insert(mac);
  }
  const auto parts = std::ranges::count_if(
      state.devices, [](const auto& entry) { return entry.second.trust.admitted; });
  const auto lacking = std::max<ptrdiff_t>(2 * std::ssize(state.units) - parts, 0);
  policy.lacks_parts = [lacking, &devices = state.devices] {
    return lacking > 0 || std::ranges::any_of(devices, [](const auto& entry) {
             return entry.second.trust.admitted && entry.second.is_down();
           });
  };
  // Two more are kept for a machine that is to replace another.
  policy.spare = static_cast<size_t>(lacking) + 2;
  return policy;
}

}  // namespace

void Network::start() {
  rnic_finder_ = fabric_of(state_).make_finder(*this, writable_.devices, segments_);
  moving_since_ = now();
  agenda_.set(tick_, std::chrono::seconds(1));
}

void Network::check(const Plan& plan, const Renames& renames, const KernelView& kernel) const {
  // At a start the link is refused instead, so that the rest of the pod is served.
  if (keeper_.links().empty() || plan.role == HostRole::observer) return;
  State renamed{.links = state_.links};
  rename_links(renamed, renames);
  refuse_overlap(renamed.links, plan, kernel);
}

void Network::adopt(const Plan& plan, const Renames& renames) {
  const bool is_new_fabric = plan.fabric != state_.links.plan.fabric;
  if (is_new_fabric || plan.role != state_.links.plan.role) segments_.clear();
  std::erase_if(segments_, [&](const auto& entry) {
    const LinkPlan* link = plan.find(entry.first);
    return link == nullptr || link->role != state_.links.plan.find(entry.first)->role ||
           renames.contains(entry.first);
  });
  if (plan != state_.links.plan) moving_since_ = now();
  rename_links(writable_, renames);
  adopt_plan(writable_, plan);
  keeper_.start_afresh();
  if (is_new_fabric)
    rnic_finder_ = fabric_of(state_).make_finder(*this, writable_.devices, segments_);
}

void Network::follow_plan(const input::KernelRead& read) {
  follow_kernel(read);
  // That reading had all of the host's routes, and the next has only those that concern the plan.
  keeper_.read_soon();
}

void Network::follow_kernel(const input::KernelRead& read) {
  keeper_.reconcile(read);
  update();
  outbox_.changed();
}

void Network::note_failures(const input::LinksFailed& links) {
  failures_ = links.failures;
  update();
  outbox_.changed();
}

void Network::discover() {
  rnic_finder_->start_afresh();
  keeper_.read_soon();
}

void Network::update() {
  effect::ServeLinks wanted;
  for (const LinkStatus& link : keeper_.links()) {
    if (link.is_ours())
      wanted.links[link.plan.name] = {link.nic.index, link.nic.name, !settings_.is_observer()};
  }
  outbox_.emit(std::move(wanted));
  for (const LinkStatus& link : keeper_.links()) serve(link);
  for (EarlyRequest& request : std::exchange(early_requests_, {})) {
    request.frame.payload = request.payload;
    receive(request.frame);
  }
  review_retiring();
  rnic_finder_->review();
}

void Network::serve(const LinkStatus& link) {
  const std::string& name = link.plan.name;
  auto policy = policy_for(link.plan, state_, settings_);
  policy.withheld = keeper_.claims().withheld_on(name);
  Segment* segment = find_value(segments_, name);
  // Without an address of ours on the link, no machine there could be reached.
  const bool has_address = segment != nullptr || policy.withheld.size() < policy.slices.size();
  const bool can_serve = link.is_ours() && !failures_.contains(name) && has_address;
  fabric_of(state_).fill_policy(state_, settings_, link.plan.role, policy);
  if (can_serve && segment != nullptr && segment->link().nic.index == link.nic.index)
    return segment->update(link.nic, std::move(policy));
  segments_.erase(name);
  if (!can_serve) return;
  auto pool = fabric_of(state_).make_pool(settings_, link.plan.role, writable_.bindings[name]);
  pool->policy = std::move(policy);
  segments_.try_emplace(name, *this, link, std::move(pool), writable_.swept, dhcp_);
}

void Network::receive(const input::FrameReceived& frame) {
  constexpr size_t max_early_requests = 4096;
  AddressClaims& claims = keeper_.claims();
  if (frame.protocol == Protocol::arp) {
    claims.receive(frame);
  } else if (!claims.withheld_on(frame.link).empty()) {
    if (claims.is_asking(frame.link) && early_requests_.size() < max_early_requests)
      early_requests_.push_back({frame, {frame.payload.begin(), frame.payload.end()}});
    return;
  }
  Segment* segment = find_value(segments_, frame.link);
  if (segment == nullptr) return;
  if (frame.protocol == Protocol::dhcp) return segment->dhcp().receive(frame);
  if (const auto answer = segment->arp().receive(frame))
    rnic_finder_->note_answer(frame.link, *answer);
}

void Network::note_unsent(const input::ReplyNotSent& reply) {
  --dhcp_.counters.sent[reply.type];
  ++dhcp_.counters.dropped[dhcp::Drop::send_failed];
}

void Network::send_saved_replies() {
  for (auto& [name, segment] : segments_) segment.dhcp().send_saved_replies();
}

void Network::run_deadlines() {
  keeper_.run_deadlines();
  if (agenda_.is_due(tick_)) {
    agenda_.set(tick_, std::chrono::seconds(1));
    for (auto& [name, segment] : segments_) segment.tick();
    review_retiring();
  }
  for (auto& [name, segment] : segments_) segment.run_deadlines();
  rnic_finder_->run_deadlines();
}

std::vector<Ipv4> Network::dependants_of(const RetiringAddress& old, bool with_the_silent) const {
  const LinkPlan* link = state_.links.plan.find(old.link);
  if (link == nullptr) return {};
  std::vector<Ipv4> addresses;
  for (const auto& [mac, binding] : writable_.bindings[old.link]) {
    if (depends_on(binding, old.address, *link) &&
        (is_alive(old.link, mac) || (with_the_silent && binding.has_lease()))) {
      addresses.push_back(binding.address);
    }
  }
  std::ranges::sort(addresses);
  return addresses;
}

bool Network::waits_for_the_silent() const { return now() - moving_since_ < wait_for_the_silent; }

void Network::review_retiring() {
  for (RetiringAddress& old : writable_.links.retiring) {
    if (!dependants_of(old, /*with_the_silent=*/false).empty()) moving_since_ = now();
    const bool needed = !dependants_of(old, waits_for_the_silent()).empty();
    if (std::exchange(old.needed, needed) != needed) keeper_.read_soon();
  }
}

bool Network::can_judge_silence() const {
  const Segment* segment = find_value(segments_, management().plan.name);
  return segment != nullptr && segment->link().nic.carrier &&
         now() - segment->plugged_at() > dhcp::silence_limit;
}

bool Network::is_alive(const std::string& link, const Mac& mac) const {
  const Segment* segment = find_value(segments_, link);
  return segment != nullptr && segment->arp().is_alive(mac);
}

std::optional<api::DhcpRequest> Network::last_request_of(const Mac& mac, Time time) const {
  for (const auto& [link, segment] : segments_) {
    if (auto request = segment.dhcp().last_request_of(mac, time)) return request;
  }
  return std::nullopt;
}

bool Network::is_contested(const std::string& link, Ipv4 address) const {
  const Segment* segment = find_value(segments_, link);
  return segment != nullptr && segment->arp().conflicts().contains(address);
}

void Network::note_presence() {
  const std::string& name = management().plan.name;
  const dhcp::Bindings& bindings = writable_.bindings[name];
  // A fixed host is no device, and so is never probed.
  std::set<Mac> hosts;
  for (const FixedHost& host : settings_.hosts) hosts.insert(host.mac);
  std::erase_if(writable_.devices, [&](const auto& entry) {
    return !bindings.contains(entry.first) || hosts.contains(entry.first);
  });
  for (const auto& [mac, binding] : bindings) {
    if (!binding.is_offer() && !hosts.contains(mac))
      note_device(mac, binding, writable_.devices[mac]);
  }

  writable_.rnics.clear();
  for (const LinkStatus& link : keeper_.links()) {
    if (link.plan.role != LinkRole::rdma) continue;
    for (const auto& [mac, binding] : writable_.bindings[link.plan.name]) {
      if (!hosts.contains(mac))
        writable_.rnics.push_back({mac, link.plan.name, rnic_presence(link, mac, binding)});
    }
  }
  std::ranges::stable_sort(writable_.rnics, {}, &Rnic::mac);
}

void Network::follow_parts(const Unit& unit) {
  for (const auto& part : {unit.bmc, unit.gateway}) {
    if (device_of(part, state_.devices) == nullptr) continue;
    Device& device = writable_.devices.at(part->mac);
    if (const dhcp::Binding* binding = find_value(writable_.management_bindings(), part->mac))
      note_device(part->mac, *binding, device);
    rnic_finder_->follow(part->mac, device);
  }
  const Rnic* rnic = state_.rnic_of(unit);
  if (rnic == nullptr) return;
  if (const dhcp::Binding* binding = find_value(writable_.bindings[unit.link], rnic->mac)) {
    writable_.rnics.at(static_cast<size_t>(rnic - state_.rnics.data())).presence =
        rnic_presence(keeper_.links().back(), rnic->mac, *binding);
  }
}

void Network::note_device(const Mac& mac, const dhcp::Binding& binding, Device& device) const {
  const std::string& link = management().plan.name;
  PartState state = device.presence.state;
  if (!is_alive(link, mac)) {
    state = PartState::down;
    // Neither of these is known of a part that does not answer.
    device.reading.power.reset();
    device.login.state = LoginState::untried;
  } else if (device.is_down() || device.presence.address != binding.address) {
    state = PartState::booting;
  }
  device.presence = {binding.address, state, is_contested(link, binding.address)};
}

Presence Network::rnic_presence(const LinkStatus& link, const Mac& mac,
                                const dhcp::Binding& binding) const {
  const bool is_arriving = link.state == LinkState::up && binding.is_arriving(now());
  const PartState if_silent = is_arriving ? PartState::booting : PartState::down;
  return {binding.address, is_alive(link.plan.name, mac) ? PartState::up : if_silent,
          is_contested(link.plan.name, binding.address)};
}

bool Network::is_anything_moving() const {
  const auto moves = [](const auto& entry) { return entry.second.next.has_value(); };
  return !state_.links.retiring.empty() ||
         std::ranges::any_of(state_.bindings, [&](const auto& link) {
           return std::ranges::any_of(link.second, moves);
         });
}

Warnings Network::moving_parts() const {
  Warnings warnings;
  std::vector<int> units;
  for (const Unit& unit : state_.units) {
    for (const auto& [role, name] : enumerators<Role>) {
      const std::optional<Part>& part = unit.part(role);
      const std::string& link = role == Role::rnic ? unit.link : management().plan.name;
      if (!part || !is_alive(link, part->mac)) continue;
      const dhcp::Binding* binding = find_value(state_.bindings.at(link), part->mac);
      if (binding == nullptr || !binding->next) continue;
      warnings.push_back(warn.part_moving({.mac = part->mac}, unit.number, part->mac,
                                          binding->address, *binding->next));
      if (units.empty() || units.back() != unit.number) units.push_back(unit.number);
    }
  }
  // A whole rack moves when it is first given its slots.
  constexpr size_t most_listed = 4;
  if (units.size() <= most_listed) return warnings;
  return {warn.units_moving({.number = 1}, as_ranges(units))};
}

Warnings Network::warnings() const {
  Warnings warnings = keeper_.warnings();
  for (const auto& [link, error] : failures_) {
    const std::string fix = error.fix().empty() ? "run `gcctl reload` to try again" : error.fix();
    warnings.push_back(warn.link_not_served({link}, link, error.what(), fix));
  }
  for (const auto& [link, segment] : segments_) append(warnings, segment.warnings());

  std::vector<std::string> waiting;
  for (const RetiringAddress& old : state_.links.retiring) {
    for (const Ipv4 address : dependants_of(old, waits_for_the_silent()))
      waiting.push_back(address.str());
  }
  if (!waiting.empty()) warnings.push_back(warn.machines_moving({}, join(waiting)));
  append(warnings, moving_parts());
  return warnings;
}

}  // namespace gcipu
