#include "common/files/journal_text.hpp"

#include <fmt/format.h>

#include <boost/crc.hpp>
#include <map>

#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr std::string_view start_of_change = R"({"change":)";

uint32_t checksum_of(std::string_view text) {
  boost::crc_32_type sum;
  sum.process_bytes(text.data(), text.size());
  return sum.checksum();
}

/// A change cannot be judged by its form as a binding can, so it counts only if its sum is right.
void take_changes(JournalLines& lines) {
  std::erase_if(lines.bindings, [&](const std::string& line) {
    if (!line.starts_with(start_of_change)) return false;
    Json change = member(parse_json(line).value_or(Json()), "change");
    if (journal_line_of(change) == line) {
      lines.changes.push_back(std::move(change));
    } else if (lines.damage.empty()) {
      lines.damage = "a line cannot be read";
    }
    return true;
  });
}

}  // namespace

std::string journal_heading(std::string_view state_text) {
  return fmt::format("{{\"follows\":\"{:08x}\"}}", checksum_of(state_text));
}

std::string journal_line_of(const Json& change) {
  const std::string text = to_text(change);
  return fmt::format("{}{},\"sum\":\"{:08x}\"}}", start_of_change, text, checksum_of(text));
}

bool merge_changes(Json& state, const std::vector<Json>& changes) try {
  std::map<std::string, std::map<Json, Json>> lists;
  const auto take_entries = [&](const Json& source) {
    for (const char* path : {"/units", "/devices", "/story/sensors", "/story/service"}) {
      for (const Json& entry : source.value(Json::json_pointer(path), Json())) {
        if (!entry.empty()) lists[path][entry.front()] = entry;
      }
    }
  };
  take_entries(state);
  for (const Json& change : changes) {
    take_entries(change);
    state.merge_patch(change);
  }
  for (auto& [path, entries] : lists) {
    Json& list = state[Json::json_pointer(path)] = Json::array();
    for (auto& [key, entry] : entries) list.push_back(std::move(entry));
  }
  return true;
} catch (const Json::exception&) {
  return false;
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
    take_changes(found);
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
  take_changes(found);
  return found;
}

}  // namespace gcipu
