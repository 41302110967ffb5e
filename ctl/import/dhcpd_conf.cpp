// Reads the files of ISC dhcpd, as dhcpd.conf(5) describes them.

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/import/inventory.hpp"

namespace gcipu {
namespace {

constexpr int max_depth = 32;

/// The words up to a `;`, a `{` or a `}`.
struct Statement {
  SourceLine line;
  std::vector<std::string> words;
  /// This is 0 at the end of the file.
  char end = 0;

  std::string word(size_t index) const { return index < words.size() ? words[index] : ""; }
  bool starts(std::string_view first, std::string_view second = "") const {
    return lower_case(word(0)) == first && (second.empty() || lower_case(word(1)) == second);
  }
};

class StatementReader {
 public:
  StatementReader(std::string path, std::string_view text)
      : line_{std::move(path), 1}, rest_(text) {}

  Statement next() {
    Statement statement{line_};
    while (!rest_.empty() && statement.end == 0) {
      if (statement.words.empty()) statement.line = line_;
      const char first = rest_.front();
      if (first == '#') {
        take(rest_.find('\n'));
      } else if (first == '"') {
        statement.words.push_back(take_string());
      } else if (const size_t length = rest_.find_first_of(" \t\n\f,;{}#\""); length > 0) {
        statement.words.push_back(take(length));
      } else if (take(1).find_first_of(";{}") == 0) {
        statement.end = first;
      }
    }
    // A key for dynamic DNS must not reach a terminal or a log.
    statement.line.text = statement.starts("secret") ? "secret" : join(statement.words, " ");
    if (statement.end != ';' && statement.end != '{' && !statement.words.empty())
      statement.line.fail("this statement does not end with a semicolon", "add one");
    return statement;
  }

 private:
  std::string take(size_t length) {
    std::string taken(rest_.substr(0, length));
    rest_.remove_prefix(taken.size());
    line_.number += static_cast<int>(std::ranges::count(taken, '\n'));
    return taken;
  }

  std::string take_string() {
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) line_.fail("a quotation starts here, and is never closed");
    return take(end + 1).substr(1, end - 1);
  }

  SourceLine line_;
  std::string_view rest_;
};

/// What the statements directly inside one pair of braces have said.
struct Block {
  Statement opening;
  int depth = 0;
  std::optional<Mac> mac;
  std::vector<Ipv4> addresses;
  std::optional<Located<int>> mtu;
};

class DhcpdReader {
 public:
  explicit DhcpdReader(Sources& sources) : sources_(sources) {}

  Inventory run(const std::string& path, const std::string& text) && {
    Block whole;
    read_file(path, text, whole);
    // A host gets its subnet's options, wherever it is declared.
    for (FixedLease& lease : found_.leases) {
      for (const auto& [subnet, mtu] : subnet_mtus_) {
        if (!lease.mtu && subnet.contains(lease.address)) lease.mtu = mtu;
      }
      if (!lease.mtu) lease.mtu = whole.mtu;
    }
    return std::move(found_);
  }

 private:
  void read_file(const std::string& path, const std::string& text, Block& block) {
    StatementReader reader(path, text);
    const Statement last = read_statements(reader, block);
    if (last.end == '}') last.line.fail("this } closes nothing", "remove it, or add its {");
  }

  /// Returns the statement that ends the block or the file.
  Statement read_statements(StatementReader& reader, Block& block) {
    while (true) {
      Statement statement = reader.next();
      if (statement.end == '}' || statement.end == 0) return statement;
      if (statement.end == '{') {
        read_block(reader, {std::move(statement), block.depth + 1});
      } else if (!statement.words.empty()) {
        read_statement(statement, block);
      }
    }
  }

  void read_block(StatementReader& reader, Block block) {
    const Statement& opening = block.opening;
    if (block.depth > max_depth)
      opening.line.fail(fmt::format("the limit is {} levels", max_depth));
    const size_t first_lease = found_.leases.size();
    if (read_statements(reader, block).end != '}')
      opening.line.fail("the { here is never closed", "add its }");

    if (opening.starts("subnet")) {
      found_.subnets.push_back(read_subnet(opening.line, opening.word(1), opening.word(3)));
      if (block.mtu) subnet_mtus_.emplace_back(found_.subnets.back().value, *block.mtu);
      return;
    }
    if (opening.starts("host")) {
      add_host(block);
    } else if (!opening.starts("group") && !opening.starts("shared-network") &&
               !opening.starts("pool")) {
      found_.unused.push_back(
          {opening.line, "the daemon has no such setting", opening.starts("subnet6")});
    }
    for (size_t i = first_lease; i < found_.leases.size(); ++i) {
      if (!found_.leases[i].mtu) found_.leases[i].mtu = block.mtu;
    }
  }

  void add_host(const Block& host) {
    const SourceLine& line = host.opening.line;
    if (host.mac && host.addresses.size() == 1)
      return found_.leases.push_back({{host.opening.word(1), *host.mac, host.addresses[0]}, line});
    const char* reason = "it has several addresses";
    if (host.addresses.empty()) reason = "it has no fixed address";
    if (!host.mac) reason = "it has no MAC";
    found_.unused.push_back({line, reason, !host.addresses.empty()});
  }

  void read_statement(const Statement& statement, Block& block) {
    const SourceLine& line = statement.line;
    const std::vector<std::string>& words = statement.words;
    const auto is_keyword = [](auto& word) {
      return word == "hardware" || word == "fixed-address";
    };
    if (std::any_of(words.begin() + 1, words.end(), is_keyword) && block.opening.starts("host"))
      line.fail("this statement does not end with a semicolon", "add one");

    if (statement.starts("include")) {
      if (++block.depth > max_depth) line.fail(fmt::format("the limit is {} levels", max_depth));
      const std::string path = path_beside(line, statement.word(1));
      read_file(path, sources_.text_of(path, &line), block);
      --block.depth;
    } else if (statement.starts("hardware", "ethernet") && block.opening.starts("host")) {
      block.mac = read_server_mac(line, statement.word(2));
    } else if (statement.starts("fixed-address") && block.opening.starts("host")) {
      append(block.addresses, read_addresses(statement, 1, /*gives_address=*/true));
    } else if (statement.starts("range")) {
      const size_t first = statement.starts("range", "dynamic-bootp") ? 2 : 1;
      found_.ranges.push_back(read_range(line, statement.word(first), words.back()));
    } else if (statement.starts("option", "interface-mtu")) {
      block.mtu = found_.mtus.emplace_back(read_mtu(line, statement.word(2)));
    } else if (statement.starts("option", "ntp-servers")) {
      for (const Ipv4 server : read_addresses(statement, 2, /*gives_address=*/false))
        found_.ntp_servers.push_back({line, server});
    } else {
      found_.unused.push_back({line, "the daemon has no such setting"});
    }
  }

  std::vector<Ipv4> read_addresses(const Statement& statement, size_t first, bool gives_address) {
    std::vector<Ipv4> addresses;
    for (size_t i = first; i < statement.words.size(); ++i) {
      const std::string& word = statement.words[i];
      if (word.find_first_not_of("0123456789.") == std::string::npos) {
        addresses.push_back(read_address(statement.line, word));
      } else {
        found_.unused.push_back({statement.line, "it gives a name, not an address", gives_address});
      }
    }
    return addresses;
  }

  Sources& sources_;
  Inventory found_;
  std::vector<std::pair<Prefix, Located<int>>> subnet_mtus_;
};

}  // namespace

Inventory read_dhcpd_conf(const std::string& path, const std::string& text, Sources& sources) {
  return DhcpdReader(sources).run(path, text);
}

}  // namespace gcipu
