#include "io/spelling.h"

#include <algorithm>
#include <array>

#include "base/letters.h"

namespace tercet::io {

std::string respelled(std::string_view cell, char decimal_mark) {
  constexpr std::string_view minus_sign = "\xe2\x88\x92";
  std::string text = lower_case(cell);
  if (text == "true" || text == "false") return text == "true" ? "1" : "0";
  if (text.starts_with(minus_sign)) text.replace(0, minus_sign.size(), "-");
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  std::ranges::replace(text, decimal_mark, '.');
  return text;
}

bool is_number(std::string_view cell) {
  return parse_all<double>(respelled(cell, ',')).has_value();
}

bool is_name(std::string_view cell) {
  constexpr std::array<std::string_view, 7> missing{"na",  "n/a",     "null", "none",
                                                    "nil", "missing", "<na>"};
  const std::string text = lower_case(cell);
  if (std::ranges::find(missing, text) != missing.end()) return false;
  if (text == "#n/a" || (text.starts_with('#') && text.ends_with('!'))) return false;
  const auto letter = std::ranges::find_if(text, [](char character) {
    return (character >= 'a' && character <= 'z') || (character & 0x80) != 0;
  });
  const auto digit = std::ranges::find_first_of(text, digits);
  return letter < digit;
}

}  // namespace tercet::io
