#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/headings.h"
#include "tercet/array.h"

namespace tercet::io {

/// The numbers of a table, as [rows, columns], without any title, header and column of IDs. They
/// are float64 for a floating `dtype`, and otherwise exact: uint64 if that is `dtype`, or else
/// int64. An error gives a line and a column, and never what a cell holds.
Array parse_table(std::string_view file, DType dtype, const Fits& fits = {});

/// The elements in `rows` lines, with enough digits to be read back exactly.
std::string format_table(const Array& array, std::int64_t rows, char separator);

}  // namespace tercet::io
