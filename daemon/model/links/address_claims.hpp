#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// On a switched pod's shared networks, another server may have the address that we are to add.
/// This asks first, by the ARP probes of RFC 5227.
class AddressClaims : public Piece {
 public:
  explicit AddressClaims(const Piece& piece) : Piece(piece) {}

  /// Starts to probe for the addresses that a review wants added, and forgets any others.
  void follow(const LinkReview& review);
  /// Returns false for an address that is another's, or has yet to prove free.
  bool allows(const LinkChange& change) const;
  /// The addresses of a link that may not be used yet.
  std::vector<Prefix> withheld_on(const std::string& link) const;
  /// Whether the probes on a link have yet to tell.
  bool is_asking(const std::string& link) const;

  void receive(const input::FrameReceived& frame);
  /// Returns whether an address has proved free.
  bool run_deadlines();
  /// Asks again for the addresses that were found to be another server's.
  void start_afresh();
  Warnings warnings() const;

 private:
  using Key = std::pair<std::string, Prefix>;
  struct Claim {
    KernelLink nic;
    /// The probes that have been sent since the last answer.
    int unanswered = 0;
    std::optional<Mac> holder;
    Deadline next_probe;
  };

  bool has_found_a_server() const;

  std::map<Key, Claim> claims_;
  /// These were on our links, or have proved free. One that another program removes is put back.
  std::set<Key> ours_;
};

}  // namespace gcipu
