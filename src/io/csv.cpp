#include "io/csv.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "base/dtype.h"
#include "base/require.h"
#include "io/cells.h"
#include "io/layout.h"
#include "io/other_formats.h"
#include "io/selection.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

/// The cells that an input takes.
struct Table {
  Layout layout;
  Selection selection;

  /// Gives `visit` each cell, its line and its column.
  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    for (const Row& row : layout.rows) {
      for (const std::size_t place : selection.places) visit(row.cells[place], row.line, place + 1);
    }
  }
};

char find_decimal_mark(const Table& table) {
  DecimalMark mark(table.layout.separator);
  table.for_each_cell(std::bind_front(&DecimalMark::add, &mark));
  return mark.find();
}

template <class T>
T parse_cell(std::string_view cell, char decimal_mark) {
  require(!cell.empty(), "is empty; fill it in, or remove its row");
  require(decimal_mark == '.' || cell.find('.') == std::string_view::npos || !is_number(cell),
          "has a point, but the decimal mark is a comma; remove any thousands separator");
  const std::string text = respelled(cell, decimal_mark);
  if constexpr (std::is_integral_v<T>) {
    const std::size_t point = text.find('.');
    const bool zeros_follow = text.find_first_not_of('0', point + 1) == std::string::npos;
    if (const auto exact = parse_all<T>(zeros_follow ? text.substr(0, point) : text)) return *exact;
  }
  const std::optional<double> value = parse_all<double>(text);
  require(value.has_value(), "is not a number");
  require(std::isfinite(*value), "is NaN or infinite");
  if constexpr (std::is_integral_v<T>) {
    require(std::fabs(*value) < 0x1p53 && *value == std::trunc(*value) &&
                (std::is_signed_v<T> || *value >= 0),
            "is not a whole number in the range of {}", name_of(dtype_of<T>()));
  }
  return static_cast<T>(*value);
}

std::string mend_for_text(std::string_view cell, const Layout& layout, std::size_t line,
                          const TableOptions& options) {
  const bool has_only_marks =
      cell.find_first_not_of("0123456789+-.,' \u00a0\u202f") == std::string_view::npos;
  if (has_only_marks && cell.find_first_of(digits) <= 1 && cell.back() != '-' && !is_date(cell))
    return "; save it with one decimal mark, and no thousands separator";
  if (!layout.header && !options.has_header && line == layout.rows[0].line)
    return "; if that line is a header, add :header to the file's name";
  std::string rule = "; a table holds plain numbers, under at most one line of names";
  if (!layout.header || !options.names().empty() || layout.rows[0].cells.size() == 1) return rule;
  return fmt::format("{}, and {} leaves out other columns", rule, options.columns.option);
}

template <class T>
Array parse_cells(const Table& table, const TableOptions& options) {
  const char decimal_mark = options.decimal_mark ? *options.decimal_mark : find_decimal_mark(table);
  std::vector<T> values;
  table.for_each_cell([&](std::string_view cell, std::size_t line, std::size_t column) {
    try {
      const bool is_missing =
          options.columns.encoding != Encoding::none && (cell.empty() || is_missing_marker(cell));
      values.push_back(is_missing ? std::numeric_limits<T>::quiet_NaN()
                                  : parse_cell<T>(cell, decimal_mark));
    } catch (const Error& error) {
      const bool is_text = !cell.empty() && !is_number(cell);
      refuse("line {}, column {} {}{}", line, column, error.what(),
             is_text ? mend_for_text(cell, table.layout, line, options) : "");
    }
  });
  return Array({std::ssize(table.layout.rows), std::ssize(table.selection.places)}, values);
}

Array parse_texts(const Table& table, const TableOptions& /*options*/) {
  std::vector<std::string> texts;
  table.for_each_cell([&](std::string_view cell, std::size_t line, std::size_t column) {
    try {
      texts.push_back(composed_text_of(cell));
    } catch (const Error& error) {
      refuse("line {}, column {} {}", line, column, error.what());
    }
  });
  return array_of_texts({std::ssize(table.layout.rows), std::ssize(table.selection.places)}, texts);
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

Loaded parse_table(std::string_view file, DType dtype, const TableOptions& options) {
  refuse_other_formats(file);
  const std::string text = plain_text(file);
  Table table{find_layout(text, options), {}};
  table.selection = select_columns(table.layout, options);
  const auto parse = options.columns.encoding == Encoding::text ? parse_texts
                     : is_floating(dtype) || options.columns.encoding != Encoding::none
                         ? parse_cells<double>
                     : dtype == DType::uint64 ? parse_cells<std::uint64_t>
                                              : parse_cells<std::int64_t>;
  return {parse(table, options), table.selection.names, table.selection.remark};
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
