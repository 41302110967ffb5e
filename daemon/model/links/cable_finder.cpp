#include <algorithm>

#include "daemon/model/links/rnic_finder.hpp"

namespace gcipu {
namespace {

constexpr Duration first_wait = std::chrono::milliseconds(100);
constexpr Duration longest_wait = std::chrono::seconds(5);

class CableFinder final : public RnicFinder {
 public:
  using RnicFinder::RnicFinder;

  void review() override;
  void start_afresh() override;
  void note_answer(const std::string& link, const Arp& answer) override;
  void run_deadlines() override;

 private:
  struct Proof {
    Mac gateway;
    Time plugged_at;
  };
  struct Questions {
    std::map<std::string, Time> cables;
    std::map<Mac, Ipv4> gateways;
    /// An RNIC that has just come up is a reason to ask again at once.
    size_t live_rnics = 0;

    bool operator==(const Questions&) const = default;
  };

  void ask(Duration wait);

  std::map<std::string, Proof> proofs_;
  Questions open_;
  Deadline next_round_;
  Duration wait_{};
};

void CableFinder::review() {
  std::erase_if(proofs_, [&](const auto& entry) {
    const auto& [link, proof] = entry;
    const Device* gateway = find_value(devices_, proof.gateway);
    return !segments_.contains(link) || segments_.at(link).plugged_at() != proof.plugged_at ||
           gateway == nullptr || gateway->identity.cable != link || gateway->is_down();
  });

  Questions open;
  for (const std::string& link : state_.links.plan.rdma_links()) {
    const Segment* segment = find_value(segments_, link);
    if (segment == nullptr || !segment->link().nic.carrier || proofs_.contains(link)) continue;
    open.cables[link] = segment->plugged_at();
    for (const auto& [mac, binding] : segment->link().pool->bindings()) {
      if (segment->arp().is_alive(mac)) ++open.live_rnics;
    }
  }
  for (const auto& [mac, device] : devices_) {
    const Proof* proof = find_value(proofs_, device.identity.cable);
    if (device.role == Role::gateway && !device.is_down() &&
        (proof == nullptr || proof->gateway != mac)) {
      open.gateways[mac] = device.presence.address;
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

void CableFinder::run_deadlines() {
  if (agenda_.is_due(next_round_)) ask(std::min(wait_ * 2, longest_wait));
}

void CableFinder::ask(Duration wait) {
  if (open_.cables.empty() || open_.gateways.empty()) return;
  for (const auto& [link, plugged_at] : open_.cables) {
    const Segment* segment = find_value(segments_, link);
    if (segment == nullptr) continue;
    for (const auto& [mac, address] : open_.gateways) segment->arp().probe(address);
  }
  wait_ = wait;
  agenda_.set(next_round_, wait);
}

void CableFinder::note_answer(const std::string& link, const Arp& answer) {
  const auto* asked =
      find_where(open_.gateways, [&](const auto& entry) { return entry.second == answer.sender; });
  // An answer from a management port means that this link is cabled into the daisy chain.
  if (asked == nullptr || !devices_.contains(asked->first) ||
      devices_.contains(answer.sender_mac) || proofs_.contains(link) ||
      !open_.cables.contains(link)) {
    return;
  }
  for (auto& [mac, device] : devices_) {
    if (device.identity.cable == link) device.identity.cable.clear();
  }
  devices_.at(asked->first).identity.cable = link;
  proofs_[link] = {asked->first, segments_.at(link).plugged_at()};
  outbox_.changed();
}

}  // namespace

std::unique_ptr<RnicFinder> make_cable_finder(const Piece& piece, Devices& devices,
                                              Segments& segments) {
  return std::make_unique<CableFinder>(piece, devices, segments);
}

}  // namespace gcipu
