#pragma once

#include "ctl/host/import/inventory.hpp"

// The statements of ISC dhcpd's files, and the options of dhcp-options(5) in them.
namespace gcipu::dhcpd {

struct Word {
  std::string text;
  bool is_quoted = false;
};

/// The words up to a `;`, a `{` or a `}`, without their commas.
struct Statement {
  SourceLine line;
  std::vector<Word> words;
  /// This is 0 at the end of the file.
  char end = 0;

  std::string word(size_t index) const { return index < words.size() ? words[index].text : ""; }
  bool has(size_t index, std::string_view keyword) const;
  bool starts(std::string_view first, std::string_view second = "") const {
    return has(0, first) && (second.empty() || has(1, second));
  }
  /// The bytes of a word that is a string or is in hexadecimal.
  std::optional<OptionValue> bytes(size_t index) const;
};

class StatementReader {
 public:
  /// A file that is still being written may stop anywhere.
  StatementReader(std::string path, std::string_view text, bool may_be_torn)
      : line_{std::move(path), 1}, rest_(text), may_be_torn_(may_be_torn) {}

  Statement next();
  bool may_be_torn() const { return may_be_torn_; }

 private:
  std::string_view take(size_t length);
  std::string take_string();

  SourceLine line_;
  std::string_view rest_;
  bool may_be_torn_;
};

/// Knows the standard options, and those that the files have defined so far.
class OptionReader {
 public:
  OptionReader(Sources& sources, Inventory& found) : sources_(sources), found_(found) {}

  /// Returns false if the statement is about no option. One that cannot be kept is passed over.
  /// An empty value means that dhcpd sends nothing, whatever an outer scope says.
  bool read(const Statement& statement, LeaseOptions& options);
  /// The addresses that the words from `first` on give or name.
  std::vector<Ipv4> addresses(const Statement& statement, size_t first);

 private:
  struct Definition {
    int code = 0;
    /// As that of an OptionKind. It is empty if we cannot encode the option.
    std::string format;
  };

  void define(const Statement& statement);
  std::optional<Definition> find(const std::string& name) const;
  std::vector<Ipv4> addresses_of(const SourceLine& line, const std::string& word);
  bool put_field(OptionValue& value, char kind, const Statement& statement, size_t index);
  std::optional<OptionValue> encode(const Statement& statement, size_t first, std::string format);

  Sources& sources_;
  Inventory& found_;
  std::map<std::string, Definition> defined_;
};

}  // namespace gcipu::dhcpd
