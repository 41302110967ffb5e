#include "daemon/segment/cable_finder.hpp"

#include <algorithm>

#include "common/containers.hpp"

namespace gcipu {
namespace {

constexpr Duration first_wait = std::chrono::milliseconds(100);
constexpr Duration longest_wait = std::chrono::seconds(5);

}  // namespace

void CableFinder::review() {
  State& state = context_.store.state;
  std::erase_if(proofs_, [&](const auto& entry) {
    const auto& [link, proof] = entry;
    const Device* gateway = find_value(state.devices, proof.gateway);
    return !segments_.contains(link) || segments_.at(link)->plugged_at() != proof.plugged_at ||
           gateway == nullptr || gateway->cable != link || gateway->state == PartState::down;
  });

  Questions open;
  for (const std::string& link : state.links.plan.rdma_links()) {
    const auto* segment = find_value(segments_, link);
    if (segment == nullptr || !(*segment)->device().carrier || proofs_.contains(link)) continue;
    open.cables[link] = (*segment)->plugged_at();
    for (const auto& [mac, binding] : state.bindings[link]) {
      if ((*segment)->presence().is_alive(mac)) ++open.live_rnics;
    }
    (*segment)->presence().on_probe_answer = [this, link](Ipv4 address, const Mac& answerer) {
      note_answer(link, address, answerer);
    };
  }
  for (const auto& [mac, device] : state.devices) {
    const Proof* proof = find_value(proofs_, device.cable);
    if (device.role == Role::gateway && device.state != PartState::down &&
        (proof == nullptr || proof->gateway != mac)) {
      open.gateways[mac] = device.address;
    }
  }
  if (open == open_) return;
  open_ = std::move(open);
  ask(first_wait);
}

void CableFinder::start_afresh() {
  proofs_.clear();
  open_ = {};
  review();
}

void CableFinder::ask(Duration wait) {
  if (open_.cables.empty() || open_.gateways.empty()) return next_round_.cancel();
  for (const auto& [link, plugged_at] : open_.cables) {
    const auto* segment = find_value(segments_, link);
    if (segment == nullptr) continue;
    for (const auto& [mac, address] : open_.gateways) (*segment)->presence().probe(address);
  }
  next_round_.after(wait, [this, wait] { ask(std::min(wait * 2, longest_wait)); });
}

void CableFinder::note_answer(const std::string& link, Ipv4 address, const Mac& answerer) {
  Devices& devices = context_.store.state.devices;
  const auto* asked =
      find_where(open_.gateways, [&](const auto& entry) { return entry.second == address; });
  // An answer from a management port means that this link is cabled into the daisy chain.
  if (asked == nullptr || !devices.contains(asked->first) || devices.contains(answerer) ||
      proofs_.contains(link)) {
    return;
  }
  for (auto& [mac, device] : devices) {
    if (device.cable == link) device.cable.clear();
  }
  devices.at(asked->first).cable = link;
  proofs_[link] = {asked->first, segments_.at(link)->plugged_at()};
  context_.changed();
}

}  // namespace gcipu
