#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::io {

struct Row {
  /// Where it starts in the file, counted from 1.
  std::size_t line;
  /// Without their quotes and the spaces around them.
  std::vector<std::string_view> cells;
  /// A cell that labels the row, and is no number of the table.
  std::optional<std::size_t> id_column = {};
};

struct Cells {
  char separator;
  /// Blank lines too.
  std::vector<Row> rows;
};

/// Gives `visit` each cell, its line and its column.
template <class Visit>
void for_each_cell(const std::vector<Row>& rows, const Visit& visit) {
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (i != row.id_column) visit(row.cells[i], row.line, i + 1);
    }
  }
}

/// Removes a byte-order mark, converts UTF-16, and ends every line with a line feed alone.
std::string plain_text(std::string_view file);

/// Splits plain text at its commas, semicolons or tabs. The cells point into `text`.
Cells split_cells(std::string_view text);

}  // namespace tercet::io
