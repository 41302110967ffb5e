#include "ctl/base/terminal/style.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// A quoted command counts as one word while it fits on a line.
std::vector<std::string> words_of(std::string_view text, size_t room) {
  std::vector<std::string> words;
  const auto take = [&](const std::string& word) {
    for (std::string& part : word.size() > room ? split(word, ' ') : std::vector{word}) {
      if (!part.empty()) words.push_back(std::move(part));
    }
  };
  std::string word;
  bool quoted = false;
  for (const char c : text) {
    quoted = quoted != (c == '`');
    if (c == ' ' && !quoted) {
      take(std::exchange(word, {}));
    } else {
      word += c;
    }
  }
  take(word);
  return words;
}

}  // namespace

bool is_terminal(FILE* stream) {
  return isatty(fileno(stream)) == 1 && environment("TERM") != "dumb";
}

std::string paint(std::string_view text, Tone tone, FILE* stream) {
  if (tone == Tone::plain || text.empty() || !is_terminal(stream) ||
      !environment("NO_COLOR").empty()) {
    return std::string(text);
  }
  constexpr std::array codes{0, 1, 2, 32, 33, 31};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(tone)), text);
}

std::string wrap(std::string_view lead, std::string_view text) {
  std::string lines(lead);
  size_t column = lead.size();
  for (const std::string& word : words_of(text, line_width - lead.size())) {
    if (column > lead.size()) {
      const bool fits = column + 1 + word.size() <= line_width;
      lines += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    lines += word;
    column += word.size();
  }
  return lines + "\n";
}

void print_error(std::string_view program, const Error& error) {
  std::fflush(stdout);
  // The cause is not wrapped, so that a script can match it.
  std::string text =
      fmt::format("{} {}\n", paint(fmt::format("{}:", program), Tone::bad, stderr), error.what());
  if (!error.fix().empty()) text += wrap("  Fix: ", error.fix());
  // fmt::print would throw if the terminal had gone.
  std::fputs(text.c_str(), stderr);
}

}  // namespace gcipu
