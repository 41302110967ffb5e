#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/text/json.hpp"

// The text of state.journal, which the daemon and a backup both read. Its first line has the
// checksum of the state.json that it follows, and each other line has a binding or a change.
namespace gcipu {

std::string journal_heading(std::string_view state_text);

/// A change is a JSON merge patch (RFC 7386) to the state. But in the lists of units, devices,
/// sensors and service records, each entry replaces only the one that has the same first value.
std::string journal_line_of(const Json& change);
/// Returns false if the state or a change has another shape. The state is then of no use.
bool merge_changes(Json& state, const std::vector<Json>& changes);

/// The length and checksum of the journal's acknowledged lines. They are kept in a file beside it,
/// because a journal that has lost its end looks just like one whose last write never ended.
class JournalSeal {
 public:
  void add(std::string_view lines);
  size_t bytes() const { return bytes_; }
  std::string str() const;

 private:
  size_t bytes_ = 0;
  uint32_t remainder_ = 0xffffffff;
};

struct JournalLines {
  /// These are from the whole lines after the first, unless state.json holds them already.
  std::vector<std::string> bindings;
  std::vector<Json> changes;
  /// How an acknowledged line may have been lost, if at all.
  std::string damage;
};

/// Without `state_text`, the state is an older copy, and the lines count whatever they follow.
JournalLines read_journal(std::optional<std::string_view> state_text, std::string_view journal,
                          std::string_view seal = {});

}  // namespace gcipu
