#include "daemon/model/links/rnic_finder.hpp"

namespace gcipu {
namespace {

class SwitchFinder final : public RnicFinder {
 public:
  using RnicFinder::RnicFinder;

  void review() override {
    const Segment* segment = rdma_segment();
    if (segment == nullptr || std::exchange(plugged_at_, segment->plugged_at()) != plugged_at_)
      questions_.clear();
    if (segment == nullptr) return;
    std::erase_if(questions_, [&](const auto& entry) { return !devices_.contains(entry.first); });
    for (const auto& [mac, device] : devices_) follow(mac, device);
  }

  void follow(const Mac& mac, const Device& device) override {
    const bool can_answer = device.role == Role::gateway && !device.is_down();
    // A machine that has been away may come back with another card.
    const Question* earlier = find_value(questions_, mac);
    if (earlier != nullptr && can_answer && earlier->address == device.presence.address) return;
    questions_.erase(mac);
    if (!can_answer || rdma_segment() == nullptr) return;
    questions_[mac] = {device.presence.address, now()};
    agenda_.set(next_round_, {});
  }

  void start_afresh() override {
    questions_.clear();
    review();
  }

  void note_answer(const std::string& /*link*/, const Arp& answer) override {
    auto* asked = find_where(questions_, [&](const auto& entry) {
      return entry.second.address == answer.sender && !entry.second.is_answered;
    });
    // An answer from a management port means that the two networks are joined.
    if (asked == nullptr || !devices_.contains(asked->first) ||
        devices_.contains(answer.sender_mac))
      return;
    asked->second.is_answered = true;
    Identity& identity = devices_.at(asked->first).identity;
    if (identity.rnic == answer.sender_mac && !identity.is_silent_on_rdma) return;
    for (auto& [mac, device] : devices_) {
      if (device.identity.rnic == answer.sender_mac) device.identity.rnic.reset();
    }
    identity.rnic = answer.sender_mac;
    identity.is_silent_on_rdma = false;
    outbox_.changed();
  }

  void run_deadlines() override {
    const Segment* segment = agenda_.is_due(next_round_) ? rdma_segment() : nullptr;
    if (segment == nullptr) return;
    Time next = Time::max();
    for (auto& [mac, question] : questions_) {
      if (question.is_answered) continue;
      if (question.ask_at <= now()) ask(*segment, mac, question);
      next = std::min(next, question.ask_at);
    }
    if (next != Time::max()) agenda_.set(next_round_, next - now());
  }

 private:
  struct Question {
    Ipv4 address;
    Time first_asked;
    Time ask_at = long_ago;
    bool is_answered = false;
  };

  const Segment* rdma_segment() const {
    const Segment* segment = find_value(segments_, state_.links.plan.links.back().name);
    return segment != nullptr && segment->link().nic.carrier ? segment : nullptr;
  }

  void ask(const Segment& segment, const Mac& mac, Question& question) {
    using namespace std::chrono_literals;
    // An RNIC may come up some seconds after its gateway.
    constexpr auto patience = 20s;
    const Duration waited = now() - question.first_asked;
    segment.arp().probe(question.address);
    question.ask_at = now() + std::clamp<Duration>(waited, 100ms, 5s);
    Device* gateway = find_value(devices_, mac);
    if (waited >= patience && gateway != nullptr && gateway->is_up() &&
        !std::exchange(gateway->identity.is_silent_on_rdma, true))
      outbox_.changed();
  }

  std::map<Mac, Question> questions_;
  Time plugged_at_;
  Deadline next_round_;
};

}  // namespace

std::unique_ptr<RnicFinder> make_switch_finder(const Piece& piece, Devices& devices,
                                               Segments& segments) {
  return std::make_unique<SwitchFinder>(piece, devices, segments);
}

}  // namespace gcipu
