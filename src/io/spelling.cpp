#include "io/spelling.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/require.h"
#include "base/text.h"

namespace tercet::io {
namespace {

/// In UTF-8, currency signs, dashes and full-width digits start with C2, E2 or EF.
bool starts_letter(unsigned char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte > 0xc2 && byte != 0xe2 && byte != 0xef);
}

/// True for 1,234 and -12,345, where `mark` may just as well separate thousands.
bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.find_first_of("+-") == 0) cell.remove_prefix(1);
  const std::size_t at = cell.find_first_not_of(digits);
  return at >= 1 && at <= 3 && cell[0] != '0' && cell[at] == mark && cell.size() == at + 4 &&
         cell.find_first_not_of(digits, at + 1) == std::string_view::npos;
}

}  // namespace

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

bool is_missing_marker(std::string_view cell) {
  constexpr std::array<std::string_view, 10> markers{"na",   "n/a",  "n.a.", "nan",  "nat",
                                                     "null", "none", "<na>", "#n/a", "\\n"};
  return cell.size() <= 4 && std::ranges::count(markers, lower_case(cell)) > 0;
}

bool is_date(std::string_view cell) {
  std::vector<std::size_t> lengths;
  for (std::size_t at = 0; lengths.size() < 3;) {
    const std::size_t end = std::min(cell.find_first_not_of(digits, at), cell.size());
    lengths.push_back(end - at);
    if (end == at || cell.find_first_of("-/.", end) != end) break;
    at = end + 1;
  }
  if (lengths.size() == 2) return lengths[0] == 4 && lengths[1] == 2 && cell[4] != '.';
  return lengths.size() == 3 && lengths[1] <= 2 && lengths[2] > 0;
}

bool has_letters(std::string_view cell) {
  constexpr std::array<std::string_view, 8> missing{"na",   "n/a", "n.a.",    "null",
                                                    "none", "nil", "missing", "<na>"};
  const std::string text = lower_case(cell);
  if (std::ranges::find(missing, text) != missing.end() || is_number(cell)) return false;
  const bool is_error =
      text == "#n/a" || (text.starts_with('#') && (text.ends_with('!') || text.ends_with('?')));
  return !is_error && std::ranges::any_of(text, starts_letter);
}

bool is_name(std::string_view cell) {
  if (!has_letters(cell)) return is_date(cell);
  constexpr int more_than_a_unit = 4;
  return std::ranges::find_if(cell, starts_letter) < std::ranges::find_first_of(cell, digits) ||
         std::ranges::count_if(cell, starts_letter) >= more_than_a_unit;
}

void DecimalMark::add(std::string_view cell, std::size_t line, std::size_t column) {
  const std::size_t at = cell.find_first_of(".,");
  if (at == std::string_view::npos || (is_certain_ && cell[at] == mark_) || !is_number(cell))
    return;
  if (mark_ == 0) {
    mark_ = cell[at];
    first_use_ = fmt::format("line {}, column {}", line, column);
  }
  require(cell[at] == mark_,
          "line {}, column {} and {} differ in their decimal mark; write a point in every "
          "number, and no thousands separator",
          line, column, first_use_);
  is_certain_ |= !may_group_thousands(cell, mark_) || (mark_ == '.' && separator_ != ';');
}

char DecimalMark::find() const {
  require(mark_ == 0 || is_certain_,
          "{}: the '{}' could mark decimals or thousands; add :decimal-{} to the file's name, or "
          "save it with no thousands separator",
          first_use_, mark_, mark_ == ',' ? "comma" : "point");
  return mark_ == 0 ? '.' : mark_;
}

}  // namespace tercet::io
