#pragma once

#include "daemon/model/fabric.hpp"
#include "daemon/model/links/link_keeper.hpp"
#include "daemon/model/links/replan.hpp"
#include "daemon/model/links/rnic_finder.hpp"

namespace gcipu {

/// The host's side of the pod: its links, and a Segment on each one that we may serve.
class Network : public Piece {
 public:
  Network(const Piece& piece, State& state, uint32_t seed)
      : Piece(piece), writable_(state), dhcp_{.random = std::minstd_rand(seed)} {}

  void start();
  /// Throws Error if the host's routes leave no room for a plan.
  void check(const Plan& plan, const Renames& renames, const KernelView& kernel) const;
  /// Puts a plan in force. follow_plan() must come next.
  void adopt(const Plan& plan, const Renames& renames);
  void follow_plan(const input::KernelRead& read);
  void follow_kernel(const input::KernelRead& read);
  void note_failures(const input::LinksFailed& links);
  void receive(const input::FrameReceived& frame);
  void note_unsent(const input::ReplyNotSent& reply);
  void send_saved_replies();
  void run_deadlines();
  /// Looks again at the links, and at which RNIC is which gateway's.
  void discover();

  /// Keeps one device or RNIC in the state for each binding, with whether it answers.
  void note_presence();
  /// Brings the segments up to date with the links and the state.
  void update();
  /// In a switched pod at rest, this is all that those two would do for one unit.
  void follow_parts(const Unit& unit);
  bool is_anything_moving() const;

  const dhcp::Counters& counters() const { return dhcp_.counters; }
  LinkKeeper& keeper() { return keeper_; }
  const LinkStatus& management() const { return keeper_.links().front(); }
  /// The management link has been up for long enough that silence on it means something.
  bool can_judge_silence() const;
  bool is_alive(const std::string& link, const Mac& mac) const;
  std::optional<api::DhcpRequest> last_request_of(const Mac& mac, Time time) const;
  Warnings warnings() const;

 private:
  /// A DHCP frame that came while we could not yet answer from our own address.
  struct EarlyRequest {
    input::FrameReceived frame;
    wire::Bytes payload;
  };

  void serve(const LinkStatus& link);
  void note_device(const Mac& mac, const dhcp::Binding& binding, Device& device) const;
  Presence rnic_presence(const LinkStatus& link, const Mac& mac,
                         const dhcp::Binding& binding) const;
  bool is_contested(const std::string& link, Ipv4 address) const;
  std::vector<Ipv4> dependants_of(const RetiringAddress& old, bool with_the_silent) const;
  bool waits_for_the_silent() const;
  void review_retiring();
  Warnings moving_parts() const;

  /// A new plan changes the names of links throughout the state.
  State& writable_;
  DhcpCommon dhcp_;
  LinkKeeper keeper_{*this, writable_.links};
  Segments segments_;
  std::unique_ptr<RnicFinder> rnic_finder_;
  std::map<std::string, Error> failures_;
  std::vector<EarlyRequest> early_requests_;
  /// The last change of plan, or sign of life from a machine that has yet to follow it.
  Time moving_since_;
  Deadline tick_;
};

}  // namespace gcipu
