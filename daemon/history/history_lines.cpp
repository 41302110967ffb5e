#include "daemon/history/history_lines.hpp"

#include <boost/container_hash/hash.hpp>
#include <charconv>
#include <unordered_map>

#include "common/text/json_codec.hpp"

namespace gcipu {
namespace {

/// What follows a key. No text can pass for a key, because the quotes in text are escaped.
std::string_view after_key(std::string_view line, std::string_view key) {
  const size_t at = line.find(key);
  return at == std::string_view::npos ? "" : line.substr(at + key.size());
}

int64_t number_after(std::string_view line, std::string_view key) {
  const std::string_view rest = after_key(line, key);
  int64_t number = 0;
  std::from_chars(rest.begin(), rest.end(), number);
  return number;
}

/// The text is still escaped.
std::string_view text_after(std::string_view line, std::string_view key) {
  const std::string_view rest = after_key(line, key);
  size_t end = 0;
  while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2U : 1U;
  return rest.substr(0, end);
}

/// Messages that differ only in a reading, an address or a job's number have the same wording.
std::string wording_of(std::string_view message) {
  std::string wording;
  for (size_t at = 0, end = 0; at < message.size(); at = end + 1) {
    end = std::min(message.find(' ', at), message.size());
    const std::string_view word = message.substr(at, end - at);
    if (word.find_first_of("0123456789") == std::string_view::npos) wording += word;
  }
  return wording;
}

/// A line's source, from the widest to the narrowest. Each shares out its room among those within.
using Sources = std::array<size_t, 6>;

Sources sources_of(std::string_view line) {
  const int64_t unit = number_after(line, R"("unit":)");
  const std::string_view code = text_after(line, R"("code":")");
  const std::string_view message = text_after(line, R"("message":")");
  Sources sources{};
  auto narrow = [&sources, depth = size_t{0}](const auto&... facts) mutable {
    size_t hash = sources.at(depth);
    (boost::hash_combine(hash, facts), ...);
    sources.at(++depth) = hash;
  };
  // What concerns no unit is grouped by its kind. So all strangers are one source, whatever MACs
  // they take, and there is a limit to the number of sources.
  narrow(unit, unit != 0 ? "" : code);
  narrow(text_after(line, R"("serial":")"), text_after(line, R"("user":")"));
  narrow(code, text_after(line, R"("level":")"));
  narrow(wording_of(message));
  narrow(message);
  return sources;
}

}  // namespace

std::string history_line(int64_t id, int64_t run, const api::PastEvent& event) {
  Json line{{"id", id}};
  if (run != 0) line["run"] = run;
  const Json fields = encode(event);
  for (const auto& [key, value] : fields.items()) {
    if (!value.is_null() && (key != "count" || run != 0)) line[key] = value;
  }
  return to_text(line);
}

int64_t id_of_line(std::string_view line) {
  constexpr std::string_view start = R"({"id":)";
  constexpr int64_t highest = int64_t{1} << 53;
  const int64_t id = line.starts_with(start) && line.ends_with('}') ? number_after(line, start) : 0;
  return id > 0 && id < highest ? id : 0;
}

int64_t run_of_line(std::string_view line) {
  constexpr size_t head = 64;
  return number_after(line.substr(0, head), R"("run":)");
}

api::PastEvent glance_at(std::string_view line) {
  const std::string_view serial = text_after(line, R"("serial":")");
  if (serial.find('\\') != std::string_view::npos)
    return decode<api::PastEvent>(parse_json(line).value_or(Json()));
  const auto unit = static_cast<int>(number_after(line, R"("unit":)"));
  return {.time = std::string(text_after(line, R"("time":")")),
          .unit = unit != 0 ? std::optional(unit) : std::nullopt,
          .serial = api::unless_empty(std::string(serial))};
}

void thin_out(HistoryLines& lines, size_t bytes) {
  struct Claim {
    /// How many bytes of its source have a better claim to stay.
    size_t behind;
    int64_t id;
    size_t size;
    Sources sources;
  };
  std::vector<Claim> claims;
  claims.reserve(lines.size());
  for (const auto& [id, line] : lines) claims.push_back({0, id, line.size() + 1, sources_of(line)});
  // Each pass lets the narrower sources take turns, newest line first, within the next wider one.
  for (size_t depth = std::tuple_size_v<Sources>; depth-- > 0;) {
    std::ranges::sort(claims, [](const Claim& a, const Claim& b) {
      return a.behind != b.behind ? a.behind < b.behind : a.id > b.id;
    });
    std::unordered_map<size_t, size_t> taken;
    for (Claim& claim : claims) {
      size_t& so_far = taken[claim.sources.at(depth)];
      claim.behind = so_far;
      so_far += claim.size;
    }
  }
  for (const Claim& claim : claims) {
    if (claim.behind + claim.size > bytes) lines.erase(claim.id);
  }
}

}  // namespace gcipu
