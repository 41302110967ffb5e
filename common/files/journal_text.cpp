#include "common/files/journal_text.hpp"

#include <fmt/format.h>

#include <boost/crc.hpp>

#include "common/text/json.hpp"
#include "common/text/text.hpp"

namespace gcipu {

std::string journal_heading(std::string_view state_text) {
  boost::crc_32_type sum;
  sum.process_bytes(state_text.data(), state_text.size());
  return fmt::format("{{\"follows\":\"{:08x}\"}}", sum.checksum());
}

void JournalSeal::add(std::string_view lines) {
  boost::crc_32_type sum(remainder_);
  sum.process_bytes(lines.data(), lines.size());
  remainder_ = sum.get_interim_remainder();
  bytes_ += lines.size();
}

std::string JournalSeal::str() const { return fmt::format("{} {:08x}\n", bytes_, remainder_); }

JournalLines read_journal(std::optional<std::string_view> state_text, std::string_view journal,
                          std::string_view seal) {
  // The seal is not synced, so a power cut may leave it blank, or some lines behind.
  const auto sealed_bytes = parse_integer(seal.substr(0, seal.find(' ')));
  JournalLines found{split(journal, '\n')};
  std::vector<std::string>& lines = found.bindings;
  // A write that never ended, and so was never acknowledged, leaves text after the last newline.
  if (lines.back().find('\0') != std::string::npos) found.damage = "it ends in zeros";
  lines.pop_back();
  if (lines.empty() || !member(parse_json(lines.front()).value_or(Json()), "follows").is_string()) {
    found.damage = "its first line is lost";
    return found;
  }
  if (state_text && lines.front() != journal_heading(*state_text)) {
    // The seal goes before state.json is replaced, and the journal goes afterwards.
    if (!sealed_bytes) return {};
    found.damage = "it follows another state.json";
  }
  lines.erase(lines.begin());
  if (sealed_bytes) {
    JournalSeal present;
    present.add(journal.substr(0, static_cast<size_t>(*sealed_bytes)));
    if (present.str() != seal) found.damage = "it is cut short or altered";
  }
  return found;
}

}  // namespace gcipu
