#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::io {

struct Row {
  /// Where it starts in the file, counted from 1.
  std::size_t line;
  /// Without their quotes and the spaces around them.
  std::vector<std::string_view> cells;
};

struct Cells {
  char separator;
  /// Blank lines too.
  std::vector<Row> rows;
};

/// Removes a byte-order mark, converts UTF-16, and ends every line with a line feed alone.
std::string plain_text(std::string_view file);

/// Splits plain text at its commas, semicolons or tabs. The cells point into `text`.
Cells split_cells(std::string_view text);

}  // namespace tercet::io
