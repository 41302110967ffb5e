// Writes each tool's manual page and shell completions from its declaration, at build time.

#include <iostream>

#include "common/text/text.hpp"
#include "ctl/cmd/gcctl/verbs.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/cmd/setup/verbs.hpp"

namespace gcipu {
namespace {

/// One paragraph of the manual for each option that is not hidden.
std::string option_entries(const Verb& verb) {
  std::string text;
  for (const Option& option : verb.options) {
    if (option.help.empty()) continue;
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", join(split(option.name(), ',')),
                        option.value_name(), option.help);
  }
  return text;
}

std::string manual_sections(const Tool& tool) {
  std::string text = option_entries(tool.verbs.front());
  if (!text.empty()) text = ".SH OPTIONS\n" + text;
  text += ".SH VERBS\n";
  for (const Verb& verb : tool.verbs) {
    if (!verb.run) continue;
    std::string usage = verb.path;
    for (const Option& option : verb.options) {
      if (option.is_positional())
        usage += option.is_required() ? " " + option.usage : fmt::format(" [{}...]", option.usage);
    }
    text += fmt::format(".SS {}\n{}.\n{}", usage, verb.help, option_entries(verb));
  }
  // To roff, a plain dash is a hyphen, which cannot be pasted into a shell.
  return join(split(text, '-'), "\\-");
}

/// Copies the page's prose from standard input, and puts the verbs in place of the line .VERBS.
void print_manual(const Tool& tool) {
  for (std::string line; std::getline(std::cin, line);)
    fmt::print("{}", line == ".VERBS" ? manual_sections(tool) : line + "\n");
}

/// Shell code that sets `offers` from `verb`, the words so far that are not options, and from
/// `current`. `with_help` writes each offer as WORD:HELP, as zsh takes it.
std::string set_offers(const Tool& tool, bool with_help) {
  const auto offer = [&](const std::string& word, const std::string& help) {
    return shell_word(with_help ? word + ":" + help : word);
  };
  const auto options_of = [&](const Verb& verb) {
    Words offers;
    for (const Option& option : verb.options) {
      if (option.is_positional() || option.help.empty()) continue;
      for (const auto& name : split(option.name(), ',')) offers.push_back(offer(name, option.help));
    }
    return offers;
  };
  std::string text = "  case $verb in\n";
  for (const Verb& verb : tool.verbs) {
    Words offers = verb.path.empty() ? Words() : options_of(verb);
    for (const Verb* below : tool.verbs_in(verb.path))
      offers.push_back(offer(below->name(), below->help));
    const std::string more = verb.run ? fmt::format(" | '{} '*", verb.path) : "";
    text += fmt::format("    '{}'{}) offers=({}) ;;\n", verb.path, more, join(offers, " "));
  }
  Words everywhere = options_of(tool.verbs.front());
  everywhere.push_back(offer("--help", "Show help"));
  return text + "  esac\n  [[ $current != -* ]] || offers+=(" + join(everywhere, " ") + ")\n";
}

/// A pattern that matches each option whose value is a path.
std::string path_options(const Tool& tool) {
  Words names;
  for (const Verb& verb : tool.verbs) {
    for (const Option& option : verb.options) {
      if (contains(Words{"DIR", "FILE", "PATH"}, option.value_name()))
        names.push_back(option.name());
    }
  }
  return fmt::format("^({})$", join(names, "|"));
}

void print_bash(const Tool& tool) {
  fmt::print(R"(# bash completion for {0}
_{0}() {{
  local verb='' offers=() i current=${{COMP_WORDS[COMP_CWORD]}} takes_path='{1}'
  [[ ! ${{COMP_WORDS[COMP_CWORD - 1]}} =~ $takes_path ]] || return 0
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -* || ${{COMP_WORDS[i - 1]}} =~ $takes_path ]] ||
      verb+="${{verb:+ }}${{COMP_WORDS[i]}}"
  done
{2}  mapfile -t COMPREPLY < <(compgen -W "${{offers[*]}}" -- "$current")
}}
# Where nothing else fits, bash offers the names of files.
complete -o default -F _{0} {0}
)",
             tool.name, path_options(tool), set_offers(tool, /*with_help=*/false));
}

void print_zsh(const Tool& tool) {
  fmt::print(R"(#compdef {0}
  local verb='' i current=$words[CURRENT] takes_path='{1}'
  local -a offers
  if [[ $words[CURRENT-1] =~ $takes_path ]]; then
    _files
    return
  fi
  for ((i = 2; i < CURRENT; i++)); do
    [[ $words[i] == -* || $words[i-1] =~ $takes_path ]] || verb+="${{verb:+ }}$words[i]"
  done
{2}  _describe {0} offers || _files
)",
             tool.name, path_options(tool), set_offers(tool, /*with_help=*/true));
}

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) {
  using namespace gcipu;
  const std::map<std::string, void (*)(const Tool&)> printers{
      {"man", print_manual}, {"bash", print_bash}, {"zsh", print_zsh}};
  for (const Tool& tool : {gcctl({}, {}), rack_tool(), direct_attach_setup()}) {
    if (argc != 3 || tool.name != argv[1] || !printers.contains(argv[2])) continue;
    printers.at(argv[2])(tool);
    return 0;
  }
  std::fputs("Usage: write-reference TOOL man|bash|zsh\n", stderr);
  return 2;
}
