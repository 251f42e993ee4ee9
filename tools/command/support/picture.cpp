#include "support/picture.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "support/console.h"

namespace tercet::command {
namespace {

std::string cell(int upper, int lower, Ink ink) {
  if (ink == Ink::characters) {
    constexpr std::string_view ramp = " .:-=+*#%@";
    return {ramp[(upper + lower) * ramp.size() / 512]};
  }
  const auto grey = [](int pixel) { return 232 + pixel * 24 / 256; };  // the last 24 of 256 colours
  return fmt::format("\033[38;5;{};48;5;{}m\u2580", grey(upper), grey(lower));
}

}  // namespace

Ink ink_for_standard_output() {
  const char* no_colour = std::getenv("NO_COLOR");
  const bool wanted = no_colour == nullptr || *no_colour == '\0';
  return wanted && is_terminal(STDOUT_FILENO) ? Ink::colour : Ink::characters;
}

std::vector<std::string> draw(std::span<const std::uint8_t> pixels, int width, Ink ink) {
  std::vector<std::string> lines;
  const auto row = static_cast<std::size_t>(width);
  for (; !pixels.empty(); pixels = pixels.subspan(2 * row)) {
    std::string& line = lines.emplace_back();
    for (std::size_t x = 0; x < row; ++x) line += cell(pixels[x], pixels[row + x], ink);
    if (ink == Ink::colour) line += "\033[0m";
  }
  return lines;
}

}  // namespace tercet::command
