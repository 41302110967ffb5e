#pragma once

#include <cstdio>
#include <string_view>

#include "common/base/error.hpp"

namespace gcipu {

inline constexpr size_t line_width = 80;

enum class Tone { plain, strong, faint, good, caution, bad };

/// Whether `stream` is a terminal that takes escape codes.
bool is_terminal(FILE* stream);

/// Colours `text`, but only if `stream` is a terminal and NO_COLOR is not set.
std::string paint(std::string_view text, Tone tone, FILE* stream = stdout);

/// Breaks at spaces, but never inside `a command`, so that one can be copied whole. The first line
/// starts with `lead`, and the rest are indented to match.
std::string wrap(std::string_view lead, std::string_view text);

/// Prints the cause and the fix on standard error.
void print_error(std::string_view program, const Error& error);

}  // namespace gcipu
