#pragma once

#include <map>
#include <string>

#include "daemon/model/links/segment.hpp"

namespace gcipu {

/// Learns which gateway is on which RDMA cable. Linux answers ARP for any of its addresses on any
/// of its ports, so a gateway answers for its management address on its own cable alone.
class CableFinder {
 public:
  CableFinder(Context& context, Segments& segments) : context_(context), segments_(segments) {}

  /// Call this when links or devices have changed.
  void review();
  void start_afresh();
  void note_answer(const std::string& link, const Arp& answer);
  void run_deadlines();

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

  Context& context_;
  Segments& segments_;
  std::map<std::string, Proof> proofs_;
  Questions open_;
  Deadline next_round_;
  Duration wait_{};
};

}  // namespace gcipu
