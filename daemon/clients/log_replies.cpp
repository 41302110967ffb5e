// What a BMC's log entries mean. See health_replies.hpp.
#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/clients/health_replies.hpp"

namespace gcipu {
namespace {

api::Level level_of(const std::string& severity) {
  const std::string word = severity.substr(severity.rfind('.') + 1);
  if (contains(std::array{"Critical", "Error", "Alert", "Emergency"}, word))
    return api::Level::error;
  return word == "Warning" ? api::Level::warning : api::Level::info;
}

/// Redfish requires no message, and an entry of IPMI's kind may have only a code.
std::string message_of(const Json& item) {
  for (const char* key : {"Message", "MessageId"}) {
    if (std::string text = string_member(item, key); !text.empty()) return text;
  }
  if (!item.contains("Created") && !item.contains("Severity") && !item.contains("EntryType"))
    return {};
  std::vector<std::string> words;
  for (const char* key : {"Name", "Description", "SensorType", "EntryCode"})
    words.push_back(string_member(item, key));
  std::erase(words, "");
  return words.empty() ? "an entry with no message" : join(words);
}

void read_entry(const Json& item, std::vector<BmcLogEntry>& entries) {
  constexpr size_t longest_message = 300;
  constexpr double year_9999 = 253402300799;
  const std::string bare = message_of(item);
  if (bare.empty()) return;
  // The older API's message is only a name, and its details are kept apart.
  std::string message = bare;
  for (const Json& detail : member(item, "AdditionalData")) {
    if (detail.is_string() && !detail.get<std::string>().starts_with('_'))
      message += " " + detail.get<std::string>();
  }
  const Json& id = member(item, "Id");
  BmcLogEntry entry{printable(id.is_string() ? id.get<std::string>() : to_text(id)),
                    parse_timestamp(string_member(item, "Created")),
                    level_of(string_member(item, "Severity")), printable(message, longest_message),
                    message == bare ? "" : printable(bare, longest_message)};
  if (const Json& milliseconds = member(item, "Timestamp"); milliseconds.is_number())
    entry.time =
        static_cast<std::time_t>(std::clamp(milliseconds.get<double>() / 1000, 0.0, year_9999));
  entries.push_back(entry);
}

}  // namespace

std::vector<BmcLogEntry> log_entries_in(const Json& page) {
  std::vector<BmcLogEntry> entries;
  for (const char* key : {"Members", "data"}) {
    for (const Json& item : member(page, key)) read_entry(item, entries);
  }
  return entries;
}

std::vector<std::string> log_entry_links_in(const Json& page) {
  std::vector<std::string> links;
  for (const Json& item : member(page, "Members")) {
    if (message_of(item).empty()) links.push_back(link_path(item));
  }
  return links;
}

void sort_log(std::vector<BmcLogEntry>& entries) {
  const auto number = [](const BmcLogEntry& entry) { return parse_integer(entry.id); };
  if (std::ranges::all_of(entries, [&](const auto& entry) { return number(entry).has_value(); })) {
    std::ranges::stable_sort(entries, {}, number);
  } else if (std::ranges::is_sorted(entries, std::greater{}, &BmcLogEntry::time) &&
             entries.front().time != entries.back().time) {
    std::ranges::reverse(entries);
  }
}

}  // namespace gcipu
