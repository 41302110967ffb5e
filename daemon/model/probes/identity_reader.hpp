#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Notes what a device shows of itself, and says when that is to be read again: a BMC's certificate
/// and inventory, or a gateway's metrics.
class IdentityReader : public Piece {
 public:
  IdentityReader(const Piece& piece, const ProbeRef& probe, Device& device)
      : Piece(piece), probe_(probe), device_(device) {}

  void ask() { is_wanted_ = was_asked_meanwhile_ = true; }
  bool is_wanted() const { return is_wanted_; }
  /// A reading was asked for after this visit began, so the visit may have missed the cause.
  bool was_asked_meanwhile() const { return was_asked_meanwhile_; }
  /// How long ago a gateway's metrics were read, or a BMC was visited.
  Duration age() const { return now() - read_at_; }
  void make_due() { read_at_ = long_ago; }
  void forget_failures() { fruitless_reads_ = 0; }

  // For a gateway.
  /// A BMC that opened port 8080 before 443 would otherwise be a gateway for good.
  bool doubts_role() const;
  bool wants_metrics() const;
  bool awaits_metrics() const { return wants_metrics() && read_at_ == long_ago; }
  void take_labels(const std::vector<std::string>& labels);

  // For a BMC.
  /// A PDU or a server's own BMC serves Redfish too. Returns whether this is such a one.
  bool take_maker(const std::string& maker, bool is_pinned);
  void take_certificate(const std::string& presented);
  bool wants_visit() const;
  void begin_visit();
  void take_inventory(const input::InventoryRead& found);
  void note_failure(const std::string& trouble);

 private:
  const ProbeRef& probe_;
  Device& device_;
  Identity& identity_ = device_.identity;
  bool is_wanted_ = true;
  bool was_asked_meanwhile_ = false;
  Time read_at_ = long_ago;
  int fruitless_reads_ = 0;
  Time twin_seen_at_ = now();
};

}  // namespace gcipu
