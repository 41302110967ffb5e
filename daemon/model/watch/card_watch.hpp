#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Follows the host's PCIe IPUs. The state remembers each, so that one is missed after a reboot.
class CardWatch : public Piece {
 public:
  CardWatch(const Piece& piece, std::map<std::string, std::string>& known)
      : Piece(piece), known_(known) {}

  void take(std::vector<FoundCard> cards);
  /// Adds the cards and their warnings to a report. Without a pod, they also decide its state.
  void assess(Report& report) const;
  /// Throws Error unless that card is missing.
  Event forget(const std::string& address);

 private:
  std::map<std::string, std::string>& known_;
  /// It is not set before the first look at the host.
  std::optional<std::vector<FoundCard>> found_;
};

}  // namespace gcipu
