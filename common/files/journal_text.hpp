#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The text of state.journal, which the daemon and a backup both read. Its first line has the
// checksum of the state.json that it follows, and each other line has a binding.
namespace gcipu {

std::string journal_heading(std::string_view state_text);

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
  /// These are the whole lines from the second on, or none if state.json holds them already.
  std::vector<std::string> bindings;
  /// How an acknowledged line may have been lost, if at all.
  std::string damage;
};

/// Without `state_text`, the state is an older copy, and the lines count whatever they follow.
JournalLines read_journal(std::optional<std::string_view> state_text, std::string_view journal,
                          std::string_view seal = {});

}  // namespace gcipu
