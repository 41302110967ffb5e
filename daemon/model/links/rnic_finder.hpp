#pragma once

#include "daemon/model/links/segment.hpp"

namespace gcipu {

/// Learns which RNIC is which gateway's. Linux answers ARP for any of its addresses on any of its
/// ports, so a gateway answers on an RDMA link for its management address, from its RNIC's MAC.
class RnicFinder : public Piece {
 public:
  RnicFinder(const Piece& piece, Devices& devices, Segments& segments)
      : Piece(piece), devices_(devices), segments_(segments) {}
  virtual ~RnicFinder() = default;

  /// Call this when links or devices have changed.
  virtual void review() = 0;
  /// It is enough to call this if only one device has come or gone.
  virtual void follow(const Mac& /*mac*/, const Device& /*device*/) { review(); }
  virtual void start_afresh() = 0;
  virtual void note_answer(const std::string& link, const Arp& answer) = 0;
  virtual void run_deadlines() = 0;

 protected:
  Devices& devices_;
  Segments& segments_;
};

/// For a pod with one cable to each RNIC. It notes the cable on which each gateway answers.
std::unique_ptr<RnicFinder> make_cable_finder(const Piece& piece, Devices& devices,
                                              Segments& segments);

/// For a pod whose RNICs share a switch. It notes the MAC from which each gateway answers.
std::unique_ptr<RnicFinder> make_switch_finder(const Piece& piece, Devices& devices,
                                               Segments& segments);

}  // namespace gcipu
