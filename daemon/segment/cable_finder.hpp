#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/segment/segment.hpp"

namespace gcipu {

using Segments = std::map<std::string, std::unique_ptr<Segment>>;

/// Learns which gateway is on which RDMA cable. Linux answers ARP for any of its addresses on any
/// of its ports, so a gateway answers for its management address on its own cable alone.
class CableFinder {
 public:
  CableFinder(SegmentContext& context, const Segments& segments)
      : context_(context), segments_(segments), next_round_(context.loop) {}

  /// Call when links or devices have changed.
  void review();
  void start_afresh();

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
  void note_answer(const std::string& link, Ipv4 address, const Mac& answerer);

  SegmentContext& context_;
  const Segments& segments_;
  std::map<std::string, Proof> proofs_;
  Questions open_;
  Timer next_round_;
};

}  // namespace gcipu
