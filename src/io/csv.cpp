#include "io/csv.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/dtype.h"
#include "base/require.h"
#include "io/cells.h"

namespace tercet::io {
namespace {

constexpr std::string_view digits = "0123456789";

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

/// The cell as `from_chars` wants it.
std::string respelled(std::string_view cell, char decimal_mark) {
  constexpr std::string_view minus_sign = "\xe2\x88\x92";
  std::string text = lower_case(cell);
  if (text == "true" || text == "false") return text == "true" ? "1" : "0";
  if (text.starts_with(minus_sign)) text.replace(0, minus_sign.size(), "-");
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  std::ranges::replace(text, decimal_mark, '.');
  return text;
}

template <class T>
std::optional<T> parse_all(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool is_number(std::string_view cell) {
  return parse_all<double>(respelled(cell, ',')).has_value();
}

/// False for what tools write in place of a missing number, and for a mistyped number.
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

bool is_empty(const Row& row) { return std::ranges::all_of(row.cells, &std::string_view::empty); }

/// Removes empty rows around the table and blank lines inside it, and a separator that ends every
/// line. In a single column a blank line is a missing value, so there it stays, to be refused.
void remove_margins(std::vector<Row>& rows) {
  while (!rows.empty() && is_empty(rows.back())) rows.pop_back();
  rows.erase(rows.begin(), std::ranges::find_if_not(rows, is_empty));
  require(!rows.empty(), "it is empty");
  if (rows.back().cells.size() > 1) {
    std::erase_if(rows, [](const Row& row) { return row.cells.size() == 1 && is_empty(row); });
  }
  const auto ends_empty = [](const Row& row) {
    return row.cells.size() > 1 && row.cells.back().empty();
  };
  while (std::ranges::all_of(rows, ends_empty)) {
    for (Row& row : rows) row.cells.pop_back();
  }
}

template <class Visit>
void for_each_cell(const std::vector<Row>& rows, const Visit& visit) {
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) visit(row.cells[i], row.line, i + 1);
  }
}

/// pandas heads unnamed columns 0, 1, 2. Above fractions, that is as likely as a row of data.
bool has_numbered_columns(const std::vector<Row>& rows) {
  const std::vector<std::string_view>& first = rows.front().cells;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (first[column] != std::to_string(column)) return false;
  }
  bool fractions = false;
  for_each_cell(rows, [&](std::string_view cell, std::size_t, std::size_t) {
    fractions |= cell.find_first_of(".,") != std::string_view::npos;
  });
  return first.size() >= 3 && fractions;
}

void remove_header(std::vector<Row>& rows) {
  const Row& first = rows.front();
  require(!has_numbered_columns(rows),
          "line {} could be a header of column numbers, or data; remove it, or put a header of "
          "names above it",
          first.line);
  if (std::ranges::any_of(first.cells, is_number) || std::ranges::none_of(first.cells, is_name)) {
    return;
  }
  const auto unnamed = std::ranges::find_if(first.cells, &std::string_view::empty);
  require(unnamed == first.cells.end(),
          "line {} has no name for column {}; remove any title and any column of row labels, and "
          "name every column or none",
          first.line, unnamed - first.cells.begin() + 1);
  rows.erase(rows.begin());
  require(!rows.empty(), "it has a header and no numbers");
}

/// True for 1,234 and -12,345, where `mark` may just as well separate thousands.
bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.find_first_of("+-") == 0) cell.remove_prefix(1);
  const std::size_t at = cell.find_first_not_of(digits);
  return at >= 1 && at <= 3 && cell[0] != '0' && cell[at] == mark && cell.size() == at + 4 &&
         cell.find_first_not_of(digits, at + 1) == std::string_view::npos;
}

/// Between commas it is a point. Elsewhere, some number must show which it is.
char find_decimal_mark(const Cells& table) {
  if (table.separator == ',') return '.';
  char mark = 0;
  bool certain = false;
  std::string first_use;
  for_each_cell(table.rows, [&](std::string_view cell, std::size_t line, std::size_t column) {
    const std::size_t at = cell.find_first_of(".,");
    if (at == std::string_view::npos || !is_number(cell)) return;
    if (mark == 0) {
      mark = cell[at];
      first_use = fmt::format("line {}, column {}", line, column);
    }
    require(cell[at] == mark,
            "line {}, column {} and {} differ in their decimal mark; write a point in every "
            "number, and no thousands separator",
            line, column, first_use);
    certain |= !may_group_thousands(cell, mark) || (mark == '.' && table.separator == '\t');
  });
  require(mark == 0 || certain,
          "{}: the '{}' could mark decimals or thousands; save the table with commas between "
          "cells, a point for decimals, and no thousands separator",
          first_use, mark);
  return mark == 0 ? '.' : mark;
}

template <class T>
T parse_cell(std::string_view cell, char decimal_mark) {
  require(!cell.empty(), "is empty; fill it in, or remove its row");
  const std::string text = respelled(cell, decimal_mark);
  if constexpr (std::is_integral_v<T>) {
    const std::size_t point = text.find('.');
    const bool zeros_follow = text.find_first_not_of('0', point + 1) == std::string::npos;
    if (const auto exact = parse_all<T>(zeros_follow ? text.substr(0, point) : text)) return *exact;
  }
  const std::optional<double> value = parse_all<double>(text);
  require(value.has_value(),
          "is not a number; a table holds plain numbers, under at most one line of names");
  require(std::isfinite(*value), "is NaN or infinite");
  if constexpr (std::is_integral_v<T>) {
    require(std::fabs(*value) < 0x1p53 && *value == std::trunc(*value) &&
                (std::is_signed_v<T> || *value >= 0),
            "is not a whole number in the range of {}", name_of(dtype_of<T>()));
  }
  return static_cast<T>(*value);
}

template <class T>
Array parse_cells(const Cells& table) {
  const char decimal_mark = find_decimal_mark(table);
  std::vector<T> values;
  for_each_cell(table.rows, [&](std::string_view cell, std::size_t line, std::size_t column) {
    try {
      values.push_back(parse_cell<T>(cell, decimal_mark));
    } catch (const Error& error) {
      refuse("line {}, column {} {}", line, column, error.what());
    }
  });
  return Array({std::ssize(table.rows), std::ssize(table.rows.front().cells)}, values);
}

template <class T>
std::string format_rows(const Array& array, std::int64_t rows, char separator) {
  std::string text;
  std::int64_t written = 0;
  const std::int64_t columns = rows == 0 ? 0 : array.size() / rows;
  for (const T value : array.to_vector<T>()) {
    const std::string number = fmt::format("{}", value);
    text += number;
    const bool looks_whole = number.find_first_not_of(digits, 1) == std::string::npos;
    if (std::is_floating_point_v<T> && looks_whole) text += ".0";
    text += ++written % std::max<std::int64_t>(columns, 1) == 0 ? '\n' : separator;
  }
  return text;
}

}  // namespace

Array parse_table(std::string_view file, DType dtype) {
  const std::string text = plain_text(file);
  Cells table = split_cells(text);
  remove_margins(table.rows);
  const std::size_t first_line = table.rows.front().line;
  const std::size_t columns = table.rows.front().cells.size();
  for (const Row& row : table.rows) {
    require(row.cells.size() == columns,
            "lines {} and {} have {} and {} cells; every line needs the same number, so remove any "
            "title or note",
            first_line, row.line, columns, row.cells.size());
  }
  remove_header(table.rows);
  if (is_floating(dtype)) return parse_cells<double>(table);
  return dtype == DType::uint64 ? parse_cells<std::uint64_t>(table)
                                : parse_cells<std::int64_t>(table);
}

std::string format_table(const Array& array, std::int64_t rows, char separator) {
  switch (array.dtype()) {
    case DType::float64:
      return format_rows<double>(array, rows, separator);
    case DType::float32:
    case DType::float16:
      return format_rows<float>(array, rows, separator);
    case DType::uint64:
      return format_rows<std::uint64_t>(array, rows, separator);
    default:
      return format_rows<std::int64_t>(array, rows, separator);
  }
}

}  // namespace tercet::io
