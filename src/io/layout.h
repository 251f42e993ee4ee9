#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "io/cells.h"
#include "io/table_options.h"

namespace tercet::io {

/// A table's lines, sorted into header, data and the rest.
struct Layout {
  char separator;
  /// As wide as the rows. An index may have an empty name.
  std::optional<Row> header;
  /// At least one, and all of one width.
  std::vector<Row> rows;
  /// Those before it are an empty margin.
  std::size_t first_column = 0;
  /// Titles and empty rows, but not blank lines.
  std::vector<std::size_t> skipped_lines;
};

/// It points into `text`. Where a line could be either a header or data, it refuses.
Layout find_layout(std::string_view text, const TableOptions& options);

}  // namespace tercet::io
