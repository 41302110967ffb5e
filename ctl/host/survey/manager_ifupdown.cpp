#include <fnmatch.h>
#include <glob.h>
#include <regex.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <set>
#include <sstream>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/host/survey/manager_parts.hpp"

// This file reads the format that interfaces(5) describes, with what ifupdown2, bridge-utils,
// ifenslave, vlan and Open vSwitch add to it.
namespace gcipu::ifupdown {
namespace {

Words paths_matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  Words paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

Words files_in_folders(const std::string& pattern) {
  return filtered(paths_matching(pattern + "/*"), [](const std::string& path) {
    return std::ranges::all_of(path.substr(path.rfind('/') + 1), [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '-';
    });
  });
}

bool fits_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// Only the start of the name must fit, as in ifupdown2, whose expressions are Python's.
bool fits_regex(const std::string& pattern, const std::string& name) {
  const std::string posix = "^(" + boost::replace_all_copy(pattern, "\\d", "[0-9]") + ")";
  regex_t compiled{};
  if (regcomp(&compiled, posix.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) return false;
  const bool fits = regexec(&compiled, name.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return fits;
}

/// Whether `word` is the name. In ifupdown2 it may hold ranges, as swp[1-12] does, or a variable.
bool spells(std::string_view word, std::string_view name) {
  const size_t open = word.find('[');
  const size_t close = word.find(']', open);
  if (const size_t variable = word.find("${"); variable < open)
    return variable > 0 && name.starts_with(word.substr(0, variable));
  if (close == std::string_view::npos) return word == name;
  if (!name.starts_with(word.substr(0, open))) return false;
  const Words ends = split(word.substr(open + 1, close - open - 1), '-');
  const size_t after = std::min(name.find_first_not_of("0123456789", open), name.size());
  const auto number = parse_integer(name.substr(open, after - open));
  return number && parse_integer(ends.front()) <= number && number <= parse_integer(ends.back()) &&
         spells(word.substr(close + 1), name.substr(after));
}

/// After the word "glob", swp1-12 means swp[1-12].
std::string with_brackets(std::string word) {
  const size_t dash = word.rfind('-');
  if (dash == std::string::npos || dash == 0 || word.find('[') != std::string::npos) return word;
  word.insert(std::min(word.find_first_not_of("0123456789", dash + 1), word.size()), "]");
  return word.insert(word.find_last_not_of("0123456789", dash - 1) + 1, "[");
}

struct Stanza {
  std::string file;
  Words opening;
  std::vector<Words> options;

  bool has_option(std::initializer_list<std::string_view> keys) const {
    return std::ranges::any_of(options, [&](const Words& one) { return contains(keys, one[0]); });
  }

  /// Some installers list every port as manual, which leaves it as it is.
  bool does_nothing() const {
    return opening.size() == 4 && opening[3] == "manual" &&
           std::ranges::all_of(options, [](const Words& one) { return one[0] == "mtu"; });
  }
};

class Interfaces {
 public:
  Interfaces(Claims& claims, const KernelView& kernel) : claims_(claims), kernel_(kernel) {
    for (const KernelLink& link : kernel.links) names_[link.name] = names_of(link);
  }

  void read(const std::string& file) {
    std::error_code missing;
    if (!seen_.insert(std::filesystem::canonical(file, missing)).second) return;
    std::istringstream text(peek(file) + "\n\n");
    std::string whole;
    for (std::string line; std::getline(text, line);) {
      if (whole.empty() && trim(line).starts_with('#')) continue;
      if (line.ends_with('\r')) line.pop_back();
      whole += line;
      if (whole.ends_with('\\')) {
        whole.pop_back();
        continue;
      }
      std::erase_if(whole, [](char c) { return c == '"' || c == '\''; });
      if (Words words = words_in(std::exchange(whole, "")); words.size() >= 2)
        read_line(file, std::move(words));
    }
  }

  void add_claims() {
    for (const Stanza& stanza : stanzas_) {
      if (stanza.opening[0] == "iface" && !stanza.does_nothing())
        in_use_[stanza.opening[1]] |= is_port(stanza);
    }
    for (const Stanza& stanza : stanzas_) {
      const std::string& kind = stanza.opening[0];
      if (kind == "iface") {
        add_iface(stanza);
        continue;
      }
      for (size_t i = 1; i < stanza.opening.size(); ++i) add_selection(stanza, stanza.opening[i]);
    }
  }

 private:
  static bool is_port(const Stanza& stanza) {
    return stanza.has_option({"bond-master", "ovs-bridge", "bridge-access"});
  }

  void read_line(const std::string& file, Words words) {
    const std::string kind = words[0];
    if (kind == "source" || kind == "source-directory") {
      for (size_t i = 1; i < words.size(); ++i) {
        const std::string pattern = std::filesystem::path(file).parent_path() / words[i];
        for (const auto& more :
             kind == "source" ? paths_matching(pattern) : files_in_folders(pattern))
          read(more);
      }
    } else if (contains(std::array{"iface", "auto", "mapping", "rename"}, kind) ||
               kind.starts_with("allow-")) {
      stanzas_.push_back({file, std::move(words)});
    } else if (!stanzas_.empty()) {
      std::ranges::replace(words[0], '_', '-');
      stanzas_.back().options.push_back(std::move(words));
    }
  }

  template <typename Fits>
  void claim_where(Fits fits, const std::string& use, bool is_exclusive) {
    for (const auto& [link, names] : names_) {
      if (std::ranges::any_of(names, fits) && claimed_.emplace(link, is_exclusive).second)
        claims_[link].push_back({"ifupdown", use, is_exclusive});
    }
  }

  /// A name such as eno1.7 or eno1:0 is that of a VLAN or an alias, which needs its link too.
  void claim_parent(const std::string& word, const std::string& file) {
    const size_t end = word.find_first_of(".:");
    if (end == std::string::npos) return;
    claim_where([&](auto& name) { return spells(word.substr(0, end), name); },
                "has a VLAN or an alias in " + printable(file), false);
  }

  void claim(const std::string& word, const std::string& file, const std::string& how,
             bool is_exclusive) {
    claim_where([&](auto& name) { return spells(word, name); },
                fmt::format("{} in {}", how, printable(file)), is_exclusive);
    claim_parent(word, file);
  }

  void add_ports(const Words& option, const Stanza& stanza) {
    const std::string how = "is a port of " + printable(stanza.opening[1]);
    const std::string use = fmt::format("{} in {}", how, printable(stanza.file));
    std::string mode;
    for (size_t i = 1; i < option.size(); ++i) {
      const std::string& word = option[i];
      if (word == "regex" || word == "glob" || word == "noregex" || word == "noglob") {
        mode = word;
      } else if (word == "all" || mode == "regex") {
        const std::string pattern = word == "all" ? "eth|en|em[0-9]|p[0-9]" : word;
        claim_where([&](auto& name) { return fits_regex(pattern, name); }, use, true);
      } else {
        claim(mode == "glob" ? with_brackets(word) : word, stanza.file, how, true);
      }
    }
  }

  void add_iface(const Stanza& stanza) {
    constexpr std::array ports{"bridge-ports", "bond-slaves", "bond-ports",    "slaves",
                               "ovs-ports",    "ovs-bonds",   "mstpctl-ports", "batman-ifaces"};
    constexpr std::array parents{"vlan-raw-device", "vxlan-physdev", "ppp-physdev",
                                 "tunnel-physdev",  "tunnel-dev",    "bond-primary"};
    constexpr std::array hooks{"pre-up", "up", "post-up"};
    constexpr std::array tools{"ip",       "brctl",    "ifenslave", "ovs-vsctl", "vconfig",
                               "teamdctl", "ifconfig", "ifup",      "dhclient"};
    const std::string& name = stanza.opening[1];
    if (stanza.does_nothing()) {
      claim_parent(name, stanza.file);
    } else {
      claim(name, stanza.file, "is configured", is_port(stanza));
    }
    for (const Words& option : stanza.options) {
      if (contains(ports, option[0])) add_ports(option, stanza);
      const bool changes_links =
          contains(hooks, option[0]) && std::ranges::any_of(option, [&](const std::string& word) {
            return contains(tools, word.substr(word.rfind('/') + 1));
          });
      if (!changes_links && !contains(parents, option[0])) continue;
      for (const std::string& word : option)
        claim(word.substr(0, word.find(';')), stanza.file, "is used by " + printable(name), false);
    }
  }

  /// The links that a word such as /eth*, mac/70:69:*/2 or eno1 stands for.
  Words links_chosen_by(const std::string& word) const {
    const Words parts = split(word, '/');
    Words chosen;
    for (const KernelLink& link : kernel_.links) {
      const auto fits = [&](const std::string& name) {
        if (parts.size() == 1) return spells(word, name);
        if (parts[0].empty() || parts[0] == "name") return fits_glob(parts[1], name);
        if (parts[0] == "mac") return fits_glob(lower_case(parts[1]), link.mac.str());
        return fits_glob(parts[1], peek(fmt::format("/sys/class/net/{}/{}", link.name, parts[0])));
      };
      if (std::ranges::any_of(names_.at(link.name), fits)) chosen.push_back(link.name);
    }
    const int64_t place = parts.size() > 2 ? parse_integer(parts[2]).value_or(0) : 0;
    if (place <= 0) return chosen;
    return place <= std::ssize(chosen) ? Words{chosen[static_cast<size_t>(place - 1)]} : Words();
  }

  /// One word of an auto, allow-, rename or mapping line.
  void add_selection(const Stanza& stanza, const std::string& word) {
    const std::string& kind = stanza.opening[0];
    const std::string in_file = " in " + printable(stanza.file);
    if (kind == "mapping")
      return claim_where([&](auto& name) { return fits_glob(word, name); }, "is mapped" + in_file,
                         false);
    const Words sides = split(word, '=');
    if (sides.size() == 1) return claim_parent(word, stanza.file);
    const bool renames = kind == "rename";
    const bool* is_a_port = find_value(in_use_, sides[1]);
    const auto maps_it = [&](const Stanza& other) {
      return other.opening[0] == "mapping" && fits_glob(other.opening[1], sides[1]);
    };
    if (!renames && is_a_port == nullptr && std::ranges::none_of(stanzas_, maps_it)) return;
    const Words chosen = filtered(links_chosen_by(sides[0]), [&](const std::string& name) {
      return !renames || name != sides[1];
    });
    claim_where([&](auto& name) { return contains(chosen, name); },
                (renames ? "is renamed to " : "is configured as ") + printable(sides[1]) + in_file,
                renames || (is_a_port != nullptr && *is_a_port));
  }

  Claims& claims_;
  const KernelView& kernel_;
  std::map<std::string, Words> names_;
  std::set<std::string> seen_;
  std::vector<Stanza> stanzas_;
  /// Each iface that does something, and whether it makes its link a port of another.
  std::map<std::string, bool> in_use_;
  std::set<std::pair<std::string, bool>> claimed_;
};

}  // namespace

void add_claims(Claims& claims, const KernelView& kernel, const std::string& file) {
  Interfaces interfaces(claims, kernel);
  interfaces.read(file);
  interfaces.add_claims();
}

}  // namespace gcipu::ifupdown
