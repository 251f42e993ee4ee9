#include "io/csv.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/dtype.h"
#include "base/require.h"
#include "io/cells.h"
#include "io/headings.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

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
  return Array({std::ssize(table.rows), std::ssize(values) / std::ssize(table.rows)}, values);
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

Array parse_table(std::string_view file, DType dtype, const Fits& fits) {
  const std::string text = plain_text(file);
  Cells table = split_cells(text);
  remove_headings(table.rows, fits);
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
