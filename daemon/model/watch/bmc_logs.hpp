#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Copies each entry of each BMC's event log to our own log, once. An entry is known by its whole
/// content, since a cleared log uses its ids again, and a BMC's clock can jump either way.
class BmcLogs : public Piece {
 public:
  explicit BmcLogs(const Piece& piece) : Piece(piece) {}

  void start(const input::HistoryOpened& history);
  /// A password that was typed as a user's name may be in an entry, and is left out.
  void copy(const Mac& bmc, const input::HealthRead& read, const Credentials& credentials);

 private:
  /// Nothing is copied until the disk has said what earlier runs copied.
  std::optional<std::map<Mac, Fingerprints>> copied_;
  /// The copied entries that each BMC's last read did not show.
  std::map<Mac, Fingerprints> missed_;
  /// How many more entries the whole pod may copy this minute, beyond each read's own share.
  size_t spare_ = 0;
  Time next_minute_ = long_ago;
};

}  // namespace gcipu
