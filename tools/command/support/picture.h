#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tercet::command {

enum class Ink { characters, colour };

/// Colour if standard output is a terminal and NO_COLOR is not set.
Ink ink_for_standard_output();

/// Draws a grey picture with an even number of rows, two rows to a line of `width` columns.
std::vector<std::string> draw(std::span<const std::uint8_t> pixels, int width, Ink ink);

}  // namespace tercet::command
