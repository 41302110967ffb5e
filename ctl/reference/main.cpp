// Writes gcctl's manual page and its shell completions from the verb table, at build time.

#include <fmt/format.h>

#include <cstdio>

#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/gcctl/verbs.hpp"

namespace gcipu {
namespace {

std::string roff(std::string_view text) { return join(split(text, '-'), "\\-"); }

std::string usage_of(const Argument& argument) {
  if (!argument.name.starts_with('-')) return argument.name;
  return fmt::format("[{}]", trim(argument.name + " " + argument.value_name));
}

void print_manual() {
  fmt::print(R"(.TH GCCTL 1 "" "gc\-ipu\-network {}"
.SH NAME
gcctl \- show and change the network of a Direct Attach IPU\-POD
.SH SYNOPSIS
\fBgcctl\fR [\fB\-\-socket\fR \fIPATH\fR | \fB\-\-bus\fR] [\fB\-\-json\fR] \fIVERB\fR
.SH DESCRIPTION
\fBgcctl\fR talks to \fBgc\-ipu\-networkd\fR(8) over its socket, or with \fB\-\-bus\fR over the
system bus. Anyone may read. Root and the group \fBgc\-ipu\fR may change.
With \fB\-\-json\fR it prints JSON, to which later releases may add keys and values.
.SH VERBS
)",
             product_version());
  for (const Verb& verb : verbs()) {
    if (!verb.run) continue;
    std::string usage;
    std::string details;
    for (const Argument& argument : verb.arguments) {
      usage += " " + usage_of(argument);
      details += fmt::format(".br\n\\fB{}\\fR: {}.\n", argument.name, argument.help);
    }
    fmt::print("{}", roff(fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n{}", verb.path, usage, verb.help,
                                      details)));
  }
  fmt::print("{}", R"(.SH EXIT STATUS
0 done, 1 failed or not ready, 2 bad usage, 3 daemon unreachable, 4 not permitted.
\fBstatus\fR exits with 0 whenever the daemon answered.
.SH ENVIRONMENT
.TP
.B GCCTL_SOCKET
The daemon's socket, if it is not /run/gc\-ipu\-network/control.
.TP
.B NO_COLOR
If it is not empty, nothing is coloured.
.SH SEE ALSO
\fBgc\-ipu\-networkd\fR(8), and the manual in /usr/share/doc/gc\-ipu\-network.
)");
}

/// The words that may follow `path`, each with its help.
std::vector<std::pair<std::string, std::string>> words_after(const std::string& path) {
  std::vector<std::pair<std::string, std::string>> words;
  for (const Verb& verb : verbs()) {
    if (verb.parent() == path) words.emplace_back(verb.name(), verb.help);
    if (verb.path != path) continue;
    for (const Argument& argument : verb.arguments) {
      if (argument.name.starts_with('-')) words.emplace_back(argument.name, argument.help);
    }
  }
  return words;
}

/// A case statement that sets `offers` from `verb`, the words so far that are not options.
std::string offers_by_verb(bool with_help) {
  std::string text = "  case $verb in\n";
  const auto add = [&](const std::string& path, const std::string& pattern) {
    std::vector<std::string> offers;
    for (const auto& [word, help] : words_after(path)) {
      offers.push_back(shell_word(with_help ? fmt::format("{}:{}", word, help) : word));
    }
    text += fmt::format("    {}) offers=({}) ;;\n", pattern, join(offers, " "));
  };
  add("", "''");
  for (const Verb& verb : verbs())
    add(verb.path, fmt::format("' {}'{}", verb.path, verb.run ? "*" : ""));
  return text + "  esac\n";
}

void print_bash() {
  fmt::print(R"(# bash completion for gcctl
_gcctl() {{
  local verb='' offers=() i current=${{COMP_WORDS[COMP_CWORD]}}
  if [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == --socket ]]; then
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
    return
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -* || ${{COMP_WORDS[i - 1]}} == --socket ]] || verb+=" ${{COMP_WORDS[i]}}"
  done
{}  [[ $current != -* ]] || offers+=(--json --socket --bus --help)
  mapfile -t COMPREPLY < <(compgen -W "${{offers[*]}}" -- "$current")
}}
complete -F _gcctl gcctl
)",
             offers_by_verb(false));
}

void print_zsh() {
  fmt::print(R"(#compdef gcctl
  local verb='' i
  local -a offers
  if [[ $words[CURRENT-1] == --socket ]]; then
    _files
    return
  fi
  for ((i = 2; i < CURRENT; i++)); do
    [[ $words[i] == -* || $words[i-1] == --socket ]] || verb+=" $words[i]"
  done
{}  [[ $words[CURRENT] != -* ]] ||
    offers+=('--json:Print JSON' '--socket:Use this socket' '--bus:Use D-Bus' '--help:Show help')
  _describe gcctl offers
)",
             offers_by_verb(true));
}

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) try {
  const std::string_view what = argc == 2 ? argv[1] : "";
  if (what == "man") {
    gcipu::print_manual();
  } else if (what == "bash") {
    gcipu::print_bash();
  } else if (what == "zsh") {
    gcipu::print_zsh();
  } else {
    throw std::invalid_argument("give man, bash or zsh");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
