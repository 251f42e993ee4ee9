#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::io {

struct Row {
  /// Where it starts in the file, counted from 1.
  std::size_t line;
  /// Without their quotes and the spaces around them. A quote inside is still doubled.
  std::vector<std::string_view> cells;
  /// Whether its first cell is in quotes, and whether all its later ones are.
  bool starts_quoted = false, goes_on_quoted = true;
};

struct Cells {
  char separator;
  /// Blank lines too.
  std::vector<Row> rows;
};

/// Removes a byte-order mark, converts UTF-16, and ends every line with a line feed alone.
std::string plain_text(std::string_view file);

/// The cells point into `text`.
std::vector<Row> split_at(char separator, std::string_view text, std::size_t first_line = 1);
/// Splits plain text at its commas, semicolons or tabs.
Cells split_cells(std::string_view text);

/// What a cell says, with each doubled quote made single.
std::string text_of(std::string_view cell);

/// The same in Unicode's composed form, so that an accent is one letter on every system. Refuses a
/// cell that is not UTF-8.
std::string composed_text_of(std::string_view cell);
/// A text as a cell. A spreadsheet would run a text that starts like a formula, so such a text
/// gets an apostrophe before it.
std::string cell_of(std::string_view text);

}  // namespace tercet::io
