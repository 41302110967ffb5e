#include "ctl/host/import/dhcpd_syntax.hpp"

#include <charconv>

#include "common/base/containers.hpp"
#include "common/text/text.hpp"

namespace gcipu::dhcpd {
namespace {

constexpr size_t max_words = 2048;

/// Removes what follows a backslash from `text`, and returns the byte that it stands for.
char take_escape(std::string_view& text) {
  const bool is_hex = text.starts_with('x');
  const std::string_view digits = text.substr(is_hex ? 1 : 0, is_hex ? 2 : 3);
  unsigned value = 0;
  const char* end =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, is_hex ? 16 : 8).ptr;
  if (end != digits.data()) {
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    return static_cast<char>(value);
  }
  const char letter = text.front();
  text.remove_prefix(1);
  const size_t known = std::string_view("trnb").find(letter);
  return known == std::string_view::npos ? letter : "\t\r\n\b"[known];
}

bool defines_option(const Statement& statement) {
  return statement.starts("option") && statement.has(2, "code");
}

std::optional<int64_t> number_in(const std::string& word) {
  const std::string text = lower_case(word);
  if (text == "true" || text == "on") return 1;
  if (text == "false" || text == "off") return 0;
  char* end = nullptr;
  const int64_t number = std::strtoll(text.c_str(), &end, 0);
  return text.empty() || *end != 0 ? std::nullopt : std::optional(number);
}

}  // namespace

bool Statement::has(size_t index, std::string_view keyword) const {
  return index < words.size() && !words[index].is_quoted &&
         words[index].text.size() == keyword.size() && lower_case(words[index].text) == keyword;
}

std::optional<OptionValue> Statement::bytes(size_t index) const {
  const std::string text = word(index);
  if (index < words.size() && words[index].is_quoted) return OptionValue(text.begin(), text.end());
  return parse_hex_bytes(text);
}

Statement StatementReader::next() {
  Statement statement{line_};
  while (!rest_.empty() && statement.end == 0) {
    if (statement.words.empty()) statement.line.number = line_.number;
    require_room(statement.line, statement.words.size(), "words in a statement", max_words);
    const char first = rest_.front();
    if (first == '#') {
      take(rest_.find('\n'));
    } else if (first == '"') {
      statement.words.push_back({take_string(), true});
    } else if (first == '=') {
      statement.words.push_back({std::string(take(1))});
    } else if (const size_t length = rest_.find_first_of(" \t\n\f\v,;{}#\"="); length > 0) {
      statement.words.push_back({std::string(take(length))});
    } else if (take(1).find_first_of(";{}") == 0) {
      // The braces of a record's definition open no block.
      if (first == ';' || !defines_option(statement)) statement.end = first;
    }
  }
  // A key for dynamic DNS must not reach a terminal or a log.
  statement.line.text = statement.starts("secret")
                            ? "secret"
                            : excerpt(join(transformed(statement.words, &Word::text), " "));
  const bool is_cut_off = statement.end == 0 && may_be_torn_;
  if (statement.end != ';' && statement.end != '{' && !statement.words.empty() && !is_cut_off)
    statement.line.fail("this statement does not end with a semicolon", "add one");
  return statement;
}

std::string_view StatementReader::take(size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  line_.number += static_cast<int>(std::ranges::count(taken, '\n'));
  return taken;
}

std::string StatementReader::take_string() {
  std::string value;
  std::string_view inside = rest_.substr(1);
  while (!inside.empty() && inside.front() != '"') {
    const char letter = inside.front();
    inside.remove_prefix(1);
    value += letter == '\\' && !inside.empty() ? take_escape(inside) : letter;
  }
  if (inside.empty() && !may_be_torn_) line_.fail("a quotation starts here, and is never closed");
  take(rest_.size() - inside.size() + 1);
  return value;
}

void OptionReader::define(const Statement& statement) {
  static const std::map<std::string, char> letters{
      {"boolean", '1'},    {"8", '1'},    {"16", '2'},     {"32", '4'},
      {"ip-address", 'I'}, {"text", 't'}, {"string", 't'}, {"domain-list", 'D'}};
  constexpr std::array fillers{"=", "of", "signed", "unsigned", "integer", "compressed"};
  require_room(statement.line, defined_.size(), "definitions");
  const int64_t code = parse_integer(statement.word(3)).value_or(0);
  Definition definition{static_cast<int>(std::clamp<int64_t>(code, 0, UINT8_MAX))};
  bool repeats = false;
  bool is_known = true;
  for (size_t i = 4; i < statement.words.size(); ++i) {
    const std::string word = lower_case(statement.word(i));
    if (letters.contains(word)) {
      definition.format += letters.at(word);
    } else if (word == "array" && definition.format.empty()) {
      repeats = true;
    } else if (!contains(fillers, word)) {
      is_known = false;
    }
  }
  if (!is_known) definition.format.clear();
  if (repeats && !definition.format.empty()) definition.format += '*';
  defined_[lower_case(statement.word(1))] = definition;
}

std::optional<OptionReader::Definition> OptionReader::find(const std::string& name) const {
  if (const Definition* known = find_value(defined_, name)) return *known;
  if (const OptionKind* kind = option_named(name.starts_with("dhcp.") ? name.substr(5) : name))
    return Definition{kind->code, std::string(kind->format)};
  const int64_t code = name.starts_with("unknown-") ? parse_integer(name.substr(8)).value_or(0) : 0;
  if (code < 1 || code >= UINT8_MAX) return std::nullopt;
  return Definition{static_cast<int>(code), "t"};
}

std::vector<Ipv4> OptionReader::addresses_of(const SourceLine& line, const std::string& word) {
  if (word.find_first_not_of("0123456789.") != std::string::npos)
    return sources_.resolve(line, word);
  return {read_address(line, word)};
}

std::vector<Ipv4> OptionReader::addresses(const Statement& statement, size_t first) {
  std::vector<Ipv4> all;
  for (size_t i = first; i < statement.words.size(); ++i)
    append(all, addresses_of(statement.line, statement.word(i)));
  return all;
}

bool OptionReader::put_field(OptionValue& value, char kind, const Statement& statement,
                             size_t index) {
  const std::string word = statement.word(index);
  if (kind == 'D') return put_domain(value, word);
  if (kind == 'I') {
    const std::vector<Ipv4> all = addresses_of(statement.line, word);
    if (all.empty())
      found_.pass_over(statement.line, printable(word) + " has no address, so dhcpd sends none");
    append(value, value_of(all));
  } else if (kind == 't') {
    const auto bytes = statement.bytes(index);
    // A name needs no quotes.
    append(value, bytes && (statement.words[index].is_quoted || word.find(':') != std::string::npos)
                      ? *bytes
                      : OptionValue(word.begin(), word.end()));
  } else if (const auto number = number_in(word)) {
    put_number(value, *number, static_cast<size_t>(kind - '0'));
  } else {
    statement.line.fail(fmt::format("\"{}\" is not a number", printable(word)));
  }
  return true;
}

std::optional<OptionValue> OptionReader::encode(const Statement& statement, size_t first,
                                                std::string format) {
  // What follows an = is an expression, and we work out none but a constant.
  if (statement.has(first, "="))
    return statement.words.size() == first + 2 ? statement.bytes(first + 1) : std::nullopt;
  const bool repeats = format == "D" || format.ends_with('*');
  if (format.ends_with('*')) format.pop_back();
  const size_t count = statement.words.size() - first;
  if (format.empty() || (repeats ? count % format.size() != 0 : count != format.size()))
    return std::nullopt;
  OptionValue value;
  for (size_t i = 0; i < count; ++i) {
    if (!put_field(value, format[i % format.size()], statement, first + i)) return std::nullopt;
  }
  return value;
}

bool OptionReader::read(const Statement& statement, LeaseOptions& options) {
  const SourceLine& line = statement.line;
  if (defines_option(statement) || statement.starts("option", "space")) {
    if (defines_option(statement)) define(statement);
    found_.pass_over(line, "it only defines an option");
    return true;
  }
  const std::string verb = lower_case(statement.word(0));
  const bool is_field = contains(std::array{"filename", "next-server", "server-name"}, verb);
  const bool sets = verb == "option" || verb == "supersede" || verb == "send";
  if (!is_field && !sets && !contains(std::array{"default", "append", "prepend"}, verb))
    return false;
  if (statement.words.size() < 2) line.fail("this statement lacks its value");

  std::string name = is_field ? verb : lower_case(statement.word(1));
  // The leases file writes a parameter as an option of the space "server".
  if (name.starts_with("server.") && option_named(name.substr(7)) != nullptr) name.erase(0, 7);
  const std::string space = name.substr(0, name.find('.') + 1);
  const auto definition = find(name);
  const bool is_in_space = !space.empty() && space != "dhcp.";
  if (contains(std::array{"server.", "dhcp6.", "agent.", "fqdn."}, space) ||
      (!is_in_space && definition && is_protocol_option(definition->code))) {
    found_.pass_over(line, "the daemon has no such setting");
    return true;
  }
  const auto value = definition && !is_in_space && (is_field || sets)
                         ? encode(statement, is_field ? 1 : 2, definition->format)
                         : std::nullopt;
  if (!value) {
    found_.pass_over(line, "we cannot work out this option's value", Loss::forbids_takeover);
    return true;
  }
  options[definition->code] = *value;
  if (const std::string fault = fault_in({{definition->code, *value}});
      !value->empty() && !fault.empty())
    line.fail(fault);
  require_room(line, options.size() - 1, "options in a scope", max_lease_options);
  return true;
}

}  // namespace gcipu::dhcpd
