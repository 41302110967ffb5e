#pragma once

#include "daemon/model/links/address_claims.hpp"

namespace gcipu {

/// Keeps the kernel's links as the plan wants them. It takes the kernel's whole state and asks only
/// for the differences, so it is safe to run at any time. It undoes nothing when the daemon stops.
class LinkKeeper : public Piece {
 public:
  LinkKeeper(const Piece& piece, WantedLinks& wanted) : Piece(piece), wanted_(wanted) {}

  void read_soon();
  void reconcile(const input::KernelRead& read);
  void note_result(const input::LinkChanged& result);
  void run_deadlines();
  /// Forgets which addresses other programs removed, and tries failed changes again at once.
  void start_afresh();

  AddressClaims& claims() { return claims_; }
  const KernelView& kernel() const { return kernel_; }
  const std::vector<LinkStatus>& links() const { return review_.links; }
  Warnings warnings() const;

 private:
  struct Attempts {
    int count = 0;
    Time last = long_ago;
    std::optional<Error> failure;
  };

  void review();
  void note_removed_addresses();
  void attempt(const LinkChange& change);
  void forget_what_has_gone();

  WantedLinks& wanted_;
  KernelView kernel_;
  LinkReview review_;
  AddressClaims claims_{*this};
  bool firewall_allows_routing_ = false;
  std::string read_failure_;
  Deadline retry_;
  /// The key is the link's index and the change in words.
  std::map<std::pair<int, std::string>, Attempts> attempts_;
  /// The addresses that were on our links at the last reading.
  std::set<std::pair<int, Prefix>> present_;
  /// When another program last removed our address from each link.
  std::map<std::string, Time> removals_;
};

}  // namespace gcipu
