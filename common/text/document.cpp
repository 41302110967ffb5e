#include "common/text/document.hpp"

#include <net/if.h>

#include <algorithm>
#include <cmath>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"
#include "common/files/files.hpp"
#include "common/settings/settings.hpp"
#include "common/text/json.hpp"
#include "common/text/json_scan.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

std::string key_of(std::string_view typed) { return lower_case(trim(typed)); }

/// The parser's reason without its "last read" excerpt, which may hold a password.
std::string syntax_cause(std::string_view reason, std::string_view rest) {
  if (rest.starts_with("\xe2\x80\x9c") || rest.starts_with("\xe2\x80\x9d") ||
      rest.starts_with('\'')) {
    return "JSON needs plain double quotes (\") here";
  }
  if (const size_t dash = reason.find(" - "); dash != std::string_view::npos)
    reason.remove_prefix(dash + 3);
  reason = reason.substr(0, reason.find("; last read"));
  if (reason.starts_with("invalid literal")) return "a word here needs double quotes around it";
  if (reason.starts_with("unexpected string literal; expected '}'") ||
      reason.starts_with("unexpected string literal; expected ']'")) {
    return "a comma is missing before this string";
  }
  if (reason.find("UTF-8") != std::string_view::npos) return "this text is not UTF-8";
  return printable(reason);
}

Json tidy(const Json& value, bool keys_are_names) {
  if (!value.is_object()) return value;
  Json tidied = Json::object();
  for (const auto& [typed, item] : entries_of(value)) {
    const std::string key = keys_are_names ? std::string(trim(typed)) : key_of(typed);
    if (!item.is_null()) tidied[key] = tidy(item, key == "slices");
  }
  return tidied;
}

}  // namespace

Document::Document(std::string name, std::string_view bytes, Content content)
    : name_(std::move(name)), text_(to_plain_utf8(bytes)), secret_(content == Content::secret) {
  const auto refuse = [this](const std::optional<TextFault>& fault) {
    if (!fault) return;
    throw Error(ErrorKind::bad_settings, fmt::format("{}: {}", place(fault->offset), fault->cause),
                "correct the file");
  };
  refuse(blank_typed_extras(text_));
  refuse(check_json_limits(text_));
  if (trim(text_).empty()) refuse(TextFault{0, "the file is empty"});
  try {
    // The second parser is slower, and says what is wrong.
    auto parsed = parse_json(text_);
    json_ = std::make_shared<Json>(parsed ? std::move(*parsed) : Json::parse(text_));
  } catch (const Json::parse_error& error) {
    const size_t offset = std::min(error.byte - 1, text_.size());
    refuse(TextFault{offset, syntax_cause(error.what(), std::string_view(text_).substr(offset))});
  } catch (const Json::exception&) {
    refuse(TextFault{0, "a number in this file is too large"});
  }
  refuse(find_repeated_key(text_));
}

Value Document::root() const { return {*this, *json_, ""}; }

Json Document::tidied() const { return tidy(*json_, false); }

std::string Document::place(size_t offset) const {
  const auto before = std::string_view(text_).substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}:{}", name_, std::ranges::count(before, '\n') + 1,
                     offset - line_start + 1);
}

std::string Document::place_of(const std::string& path) const {
  const auto positions = find_json_positions(text_);
  const size_t* offset = find_value(positions, lower_case(path));
  const std::string where = offset != nullptr ? place(*offset) : name_;
  return path.empty() ? where : fmt::format("{}: {}", where, printable(path));
}

void Value::fail(const std::string& cause, const std::string& fix) const {
  throw Error(ErrorKind::bad_settings, fmt::format("{}: {}", document_->place_of(path_), cause),
              fix.empty() ? "correct the file" : fix);
}

void Value::expected(std::string_view what) const {
  if (document_->secret_) fail(fmt::format("expected {}", what));
  fail(fmt::format("expected {}, not {}", what, printable(to_text(*json_), 60)));
}

Value Value::child(std::string_view key, const Json& json) const {
  return {*document_, json, (path_.empty() ? "" : path_ + ".") + std::string(key)};
}

std::vector<std::pair<std::string, Value>> Value::members() const {
  if (!json_->is_object()) expected("an object in { }");
  std::vector<std::pair<std::string, Value>> all;
  for (const auto& [key, item] : entries_of(*json_))
    all.emplace_back(trim(key), child(trim(key), item));
  return all;
}

bool Value::is_object() const { return json_->is_object(); }

std::optional<Value> Value::find(std::string_view key) const {
  if (!json_->is_object()) expected("an object in { }");
  for (const auto& [typed, value] : entries_of(*json_)) {
    if (typed.size() < key.size() || value.is_null()) continue;
    const std::string_view name = trim(typed);
    if (name.size() == key.size() && lower_case(name) == key) return child(name, value);
  }
  return std::nullopt;
}

Value Value::at(std::string_view key) const {
  if (auto value = find(key)) return *value;
  fail(fmt::format("the key \"{}\" is missing", key), fmt::format("add \"{}\"", key));
}

void Value::allow_keys(const std::vector<std::string>& known) const {
  for (const auto& [name, value] : members()) {
    if (!contains(known, key_of(name))) {
      value.fail(fmt::format("unknown key; the nearest is \"{}\"", nearest_word(name, known)),
                 "rename or remove it; the keys here are " + join(known));
    }
  }
}

std::vector<Value> Value::items() const {
  if (!json_->is_array()) return {*this};
  std::vector<Value> all;
  for (const Json& item : *json_)
    all.emplace_back(*document_, item, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

std::vector<Value> Value::items(std::string_view key) const {
  const auto list = find(key);
  return list ? list->items() : std::vector<Value>();
}

std::string Value::exact_text() const {
  if (!json_->is_string()) expected("text in double quotes");
  return json_->get<std::string>();
}

std::string Value::text() const { return std::string(trim(exact_text())); }

int Value::integer(int lowest, int highest) const {
  double number = NAN;
  if (json_->is_number()) {
    number = json_->get<double>();
  } else if (json_->is_string()) {
    if (const auto typed = parse_integer(text())) number = static_cast<double>(*typed);
  }
  if (!(number >= lowest && number <= highest && number == std::floor(number)))
    expected(fmt::format("a whole number from {} to {}", lowest, highest));
  return static_cast<int>(number);
}

bool Value::boolean() const {
  const std::string word = json_->is_string() ? lower_case(text()) : to_text(*json_);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  expected("true or false");
}

template <typename T>
T Value::parsed(std::string_view what) const {
  const auto value = json_->is_string() ? T::parse(text()) : std::nullopt;
  if (!value) expected(what);
  return *value;
}

Ipv4 Value::address() const { return parsed<Ipv4>("an IPv4 address such as \"10.44.44.1\""); }

Prefix Value::prefix() const { return parsed<Prefix>("an IPv4 prefix such as \"10.44.44.0/24\""); }

Endpoint Value::endpoint() const {
  return parsed<Endpoint>("an address and port such as \"127.0.0.1:9744\"");
}

Mac Value::mac() const {
  constexpr std::string_view what = "a unicast MAC such as \"70:69:79:20:01:2a\"";
  const Mac mac = parsed<Mac>(what);
  if (!mac.is_unicast()) expected(what);
  return mac;
}

std::string Value::link_name() const {
  std::string name = json_->is_string() ? text() : "";
  // These are the kernel's rules for the name of an interface.
  if (name.empty() || name.size() >= IFNAMSIZ || name == "." || name == ".." ||
      name.find_first_of("/:, ") != std::string::npos || printable(name) != name)
    expected("one link name of up to 15 characters, as `ip link` shows it");
  return name;
}

std::optional<std::string> read_typed_file(const std::string& path, const std::string& fix) try {
  return read_file(path, max_typed_file_bytes);
} catch (const Error& error) {
  throw Error(ErrorKind::bad_settings, error.what(), fix);
}

}  // namespace gcipu
