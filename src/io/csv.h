#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/table_options.h"
#include "tercet/array.h"

namespace tercet::io {

/// What a file gave.
struct Loaded {
  Array values;
  /// The names of the columns that were taken, if it is a table that has some.
  Names columns = {};
  /// One line for the user on what was skipped or assumed, or nothing.
  std::string remark = {};
};

/// The numbers of a table's chosen columns, as [rows, columns]. They are float64 for a floating
/// `dtype`, and otherwise exact: uint64 if that is `dtype`, or else int64. Texts have a further
/// axis. An error may quote the header. Of any other cell it gives the line and the column, and
/// never the contents.
Loaded parse_table(std::string_view file, DType dtype, const TableOptions& options = {});

/// The elements in `rows` lines, with enough digits to be read back exactly.
std::string format_table(const Array& array, std::int64_t rows, char separator);

}  // namespace tercet::io
