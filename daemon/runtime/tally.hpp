#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

namespace gcipu {

/// Counts how much of something scarce each user or address holds, so that when it runs out, the
/// one who holds most gives way.
class Tally {
 public:
  /// Add the connections oldest first.
  void add(uint64_t connection, uint32_t holder, size_t amount = 1) {
    holdings_.try_emplace(holder, Holding{connection}).first->second.amount += amount;
    total_ += amount;
  }

  size_t total() const { return total_; }
  size_t of(uint32_t holder) const {
    return holdings_.contains(holder) ? holdings_.at(holder).amount : 0;
  }

  /// The oldest connection of the one who holds most. The tally must not be empty.
  uint64_t first_to_go() const { return largest().oldest; }

  /// The connection that gives its place to a newcomer, unless the newcomer has its share already.
  std::optional<uint64_t> gives_way_to(uint32_t newcomer) const {
    if (of(newcomer) > 0 && largest().amount <= of(newcomer) + 1) return std::nullopt;
    return first_to_go();
  }

 private:
  struct Holding {
    uint64_t oldest;
    size_t amount = 0;
  };

  const Holding& largest() const {
    const auto rank = [](auto& entry) {
      return std::pair(entry.second.amount, UINT64_MAX - entry.second.oldest);
    };
    return std::ranges::max_element(holdings_, {}, rank)->second;
  }

  std::map<uint32_t, Holding> holdings_;
  size_t total_ = 0;
};

}  // namespace gcipu
