#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"

// What is public of a table, and tables in the clear.

namespace tercet {

struct TERCET_API ColumnType {
  /// All but `real` and `text` are held as integers: a decimal times 10^`scale`, a date and `days`
  /// as days, a time and a duration as microseconds, and a category as its place in `categories`.
  /// Dates and times count from 1970.
  enum class Kind { boolean, integer, decimal, real, date, time, days, duration, text, category };

  Kind kind = Kind::real;
  bool is_nullable = true;
  /// A comparison with a missing value is missing, as with pandas' NA. Otherwise it is false, as
  /// with NaN.
  bool is_masked = false;
  /// Of the numbers that are held. Narrow bounds make keys cheap.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  int scale = 0;
  /// True of a decimal that was rounded from a real, and is revealed as one.
  bool was_real = false;
  /// The most bytes of a text, in UTF-8.
  int length = 0;
  std::vector<std::string> categories = {};

  /// From text such as "integer(0, 120) not null", "decimal(9, 2)" or "category(north, south)".
  /// docs/tables.md lists them.
  static ColumnType parse(std::string_view text);
  std::string to_string() const;
};

struct Field {
  std::string name;
  ColumnType type;
};

struct Schema {
  std::vector<Field> fields;
  /// How many rows there is room for. Costs follow from it alone.
  std::int64_t capacity = 0;
  /// True if every row is in use, so that their number is public.
  bool is_full = false;
  /// For differential privacy: the column that tells people apart, and the most rows of each.
  std::string person = {};
  std::int64_t most_rows = 1;
};

struct ClearColumn {
  Field field;
  /// int64, float64 for reals, or what `array_of_texts` gives.
  Array values;
  /// A bool for each row.
  Array is_present;
};

using ClearTable = std::vector<ClearColumn>;

/// Reads those columns by their names, from CSV, or through pandas from Parquet or .xlsx.
/// docs/tables.md has the rules. An error gives a line and a column, and never a value.
TERCET_API ClearTable read_table(const std::filesystem::path& path,
                                 const std::vector<Field>& fields);

/// With a header. A text that a spreadsheet would take for a formula gets an apostrophe before it.
TERCET_API std::string to_csv(const ClearTable& table, char separator = ',');

}  // namespace tercet
